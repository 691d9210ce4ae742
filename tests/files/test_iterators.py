import gzip
import io
import json
import tracemalloc

import pytest

import chatcodec as cc
from chatcodec.declarations import WRITTEN
from chatcodec.framing import split
from tests.files.support import (
    Metered,
    Pipe,
    iterated,
    json_lines,
    lines_of,
    numbered,
    openai_turns,
    recovery_warnings,
    sample,
    stored,
)

HISTORY = numbered(40)
LAYOUTS = {
    "array": cc.dumps(HISTORY, indent=1),
    "envelope": cc.dumps(cc.MessageList(HISTORY, {"a": [1]}), indent=1),
    "lines": lines_of(HISTORY),
}
CONVERSATIONS = [list(openai_turns(count)) for count in (1, 2, 3)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pieces_know_their_place(small_batches, layout):
    data = LAYOUTS[layout]
    pieces = list(split(data[at : at + 13] for at in range(0, len(data), 13))[1])
    assert stored(map(cc.Message.from_json, (piece.data for piece in pieces))) == stored(HISTORY)
    for piece in pieces:
        assert data.startswith(piece.data, piece.offset)
        assert piece.line == data.count(b"\n", 0, piece.offset) + 1


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("source", [io.BytesIO, Pipe, lambda data: Pipe(gzip.compress(data))])
def test_every_layout_streams_from_every_source(small_batches, layout, source):
    assert stored(cc.iter_messages(source(LAYOUTS[layout]))) == stored(HISTORY)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("fault", [b"33", b'"x33" "', b"NaN", b'"\xff"'])
def test_an_error_in_a_late_batch_has_the_place_that_load_gives(small_batches, layout, fault):
    errors = []
    for read in (cc.loads, iterated):
        with pytest.raises(cc.DecodeError) as caught:
            read(LAYOUTS[layout].replace(b'"x33"', fault))
        errors.append(caught.value)
    assert str(errors[0]) == str(errors[1])
    assert "[33]" in errors[0].path


@pytest.mark.parametrize("name", ["h.json", "h.jsonl"])
@pytest.mark.parametrize("format", WRITTEN)
def test_batches_and_tails_read_as_the_whole_does(tmp_path, small_batches, format, name):
    history = cc.MessageList([cc.SystemMessage("Be brief.")])
    for n in range(25):
        calls = [cc.ToolCall(f"c{n}_{k}", f"tool{k}", {"n": n}) for k in range((n + 1) % 4)]
        history += [cc.UserMessage(f"ask {n}"), cc.AssistantMessage("well", tool_calls=calls)]
        history += [cc.ToolMessage(cc.ToolResult(c.id, c.name, content="ok")) for c in calls]
    path = tmp_path / name
    cc.save(path, history, format=format, on_loss="ignore")
    whole = cc.load(path)
    assert list(cc.iter_messages(path, format=format)) == cc.load(path, format=format)
    assert list(cc.iter_messages(path)) == whole
    for n in (1, 3, 4):
        assert cc.tail(path, n) == whole[-n:]


def test_a_key_after_a_long_list_still_counts(small_batches):
    turns = [{"role": "user", "content": f"{n}"} for n in range(30)]
    data = json.dumps({"max_tokens": 5, "messages": turns, "system": "Be brief."}).encode()
    assert iterated(data) == list(cc.iter_messages(Pipe(data))) == cc.loads(data)
    assert iterated(data)[0] == cc.SystemMessage("Be brief.")


def test_the_list_of_an_application_state_is_found_or_named(small_batches):
    turns = list(openai_turns(9))
    state = {"scores": list(range(200)), "chat": turns}
    assert iterated(json.dumps(state).encode()) == cc.parse(turns)
    assert iterated(json.dumps(state | {"b": turns[:3]}).encode(), key="b") == cc.parse(turns[:3])


def test_a_late_format_may_not_change_what_was_given_already(small_batches):
    data = lines_of([*sample(), *HISTORY]) + json_lines(openai_turns(1))
    with pytest.raises(cc.FormatError, match="format="):
        iterated(data)
    plain = json_lines([{"role": "user", "content": "a"}] * 40 + list(openai_turns(1)))
    assert iterated(plain) == cc.loads(plain)


@pytest.mark.parametrize("name", ["h.jsonl", "h.json", "envelope.json.gz"])
def test_memory_does_not_grow_with_the_file(tmp_path, name):
    path, message = tmp_path / name, cc.UserMessage("x" * 100_000)
    cc.save(path, cc.MessageList([message] * 300, {"a": 1} if "envelope" in name else {}))
    tracemalloc.start()
    try:
        assert sum(1 for _ in cc.iter_messages(path)) == 300
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000_000


def test_a_line_with_no_end_is_refused_before_it_fills_memory():
    with pytest.raises(cc.LimitError, match="line or item"):
        list(split(iter(lambda: b'{"role":"' * 1000, None), limit=4 * 2**20)[1])


def test_what_is_appended_meanwhile_is_not_read(tmp_path, small_batches):
    path = tmp_path / "h.jsonl"
    cc.save(path, HISTORY)
    for message in cc.iter_messages(path):
        cc.append(path, message, sync=False)
    assert stored(cc.load(path)) == stored(HISTORY) * 2


@pytest.mark.parametrize("n", [0, 1, 39, 40, 41])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_tail_gives_the_last_n(layout, n):
    found = cc.tail(io.BytesIO(LAYOUTS[layout]), n)
    assert type(found) is cc.MessageList
    assert stored(found) == stored(HISTORY[max(40 - n, 0) :])


def test_tail_refuses_a_negative_count():
    with pytest.raises(ValueError, match="negative"):
        cc.tail(io.BytesIO(LAYOUTS["lines"]), -1)


@pytest.mark.parametrize("lines", [LAYOUTS["lines"], json_lines(openai_turns(9))], ids=len)
def test_tail_reads_as_much_of_a_large_file_as_of_a_smaller(lines):
    files = [Metered(lines * count) for count in (100, 3000)]
    assert cc.tail(files[0], 20) == cc.tail(files[1], 20) == cc.loads(lines)[-20:]
    assert files[0].bytes_read == files[1].bytes_read < 50_000


def test_tail_takes_lines_longer_than_its_blocks():
    history = numbered(3, "é" * 50_000)
    assert stored(cc.tail(io.BytesIO(lines_of(history)), 2)) == stored(history[1:])


@pytest.mark.parametrize("wrap", [lambda turns: {"messages": turns}, list])
@pytest.mark.parametrize("write", [json_lines, lambda items: json.dumps(items, indent=1).encode()])
def test_a_data_set_is_iterated_and_the_other_readers_say_so(small_batches, wrap, write):
    data = write([wrap(turns) for turns in CONVERSATIONS])
    assert list(cc.iter_conversations(Pipe(data))) == list(map(cc.parse, CONVERSATIONS))
    for read in (cc.loads, iterated):
        for recover in (False, True):
            with pytest.raises(cc.FormatError, match="iter_conversations"):
                read(data, recover=recover)


def test_a_conversation_keeps_its_other_keys_and_key_picks_its_list():
    data = json_lines({"good": turns, "bad": turns[:1], "score": 1} for turns in CONVERSATIONS)
    found = list(cc.iter_conversations(io.BytesIO(data), key="good"))
    assert found == list(map(cc.parse, CONVERSATIONS))
    assert found[0].metadata["openai-chat"]["score"] == 1


def test_a_bad_conversation_is_named_or_skipped():
    lines = json_lines({"messages": turns} for turns in CONVERSATIONS).splitlines(keepends=True)
    data = lines[0] + b'{"messages":[{"role":5}]}\n' + lines[1][:150] + b"\n" + lines[2]
    with pytest.raises(cc.DecodeError, match="recover=True") as caught:
        list(cc.iter_conversations(io.BytesIO(data)))
    assert (caught.value.path, caught.value.line) == ("$[1].messages[0].role", 2)
    with recovery_warnings() as warned:
        found = list(cc.iter_conversations(io.BytesIO(data), recover=True))
    assert found == [cc.parse(CONVERSATIONS[0]), cc.parse(CONVERSATIONS[2])]
    assert len(warned) == 2


def test_real_data_sets(shared):
    for path in (shared / "samples" / "datasets").iterdir():
        text = path.read_bytes()
        items = json.loads(text) if path.suffix == ".json" else map(json.loads, text.splitlines())
        assert list(cc.iter_conversations(path)) == [cc.parse(item) for item in items]


@pytest.mark.parametrize("name", ["long.json", "long.jsonl"])
def test_damage_after_megabytes_of_stored_messages_is_placed_as_load_places_it(tmp_path, name):
    path = tmp_path / name
    history = [cc.UserMessage("é" * (400_000 if n == 7 else 300)) for n in range(5000)]
    cc.save(path, history)
    assert [m.to_json() for m in cc.iter_messages(path)] == [m.to_json() for m in history]

    damaged = history[4900].to_json()
    path.write_bytes(path.read_bytes().replace(damaged, damaged.replace(b'"user"', b"7")))
    given, places = [], []
    for read in (cc.load, lambda path: given.extend(cc.iter_messages(path))):
        with pytest.raises(cc.DecodeError) as caught:
            read(path)
        places.append((caught.value.path, caught.value.offset, caught.value.line))
    assert places[0] == places[1]
    assert [m.id for m in given] == [m.id for m in history[: len(given)]] != []
