import gzip
import io
import json
import os
import tracemalloc

import pytest

import chatcodec as cc
from chatcodec.files import inputs as conversion_inputs
from tests.conversion.data import (
    ANTHROPIC_ONLY,
    chat,
    conversation,
    dumped,
    names_in,
    write_data_set,
    write_lines,
)

SUFFIXES = [".json", ".jsonl", ".json.gz", ".jsonl.gz", ".jsonl.zst", ".parquet"]


@pytest.fixture
def small_head(monkeypatch):
    """Makes a small file count as a large one."""
    monkeypatch.setattr(conversion_inputs, "_HEAD_BYTES", 1000)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("count", [1, 7])
def test_a_data_set_goes_there_and_back(tmp_path, suffix, count):
    source, middle, back = tmp_path / "in.jsonl", tmp_path / f"m{suffix}", tmp_path / "back.jsonl"
    write_data_set(source, count)
    result = cc.convert(source, middle, shard_bytes=1000)
    assert (result.conversations, result.messages, result.losses) == (count, 3 * count, {})
    cc.convert(middle, back)
    assert back.read_bytes() == source.read_bytes()


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("count", [1, 2500])
def test_one_history_stays_one_history(tmp_path, small_head, suffix, count):
    history = cc.MessageList(cc.UserMessage(str(number)) for number in range(count))
    cc.save(tmp_path / "in.json", history)
    result = cc.convert(tmp_path / "in.json", tmp_path / f"m{suffix}")
    assert (result.conversations, result.messages) == (1, count)
    cc.convert(tmp_path / f"m{suffix}", tmp_path / "back.json")
    assert (tmp_path / "back.json").read_bytes() == cc.dumps(history) + b"\n"


@pytest.mark.parametrize("suffix", [".json", ".parquet"])
@pytest.mark.parametrize("count", [0, 1200])
def test_metadata_stays_with_a_history(tmp_path, suffix, count):
    history = cc.MessageList([cc.UserMessage("a")] * count, {"title": "]", "tags": [[]]})
    cc.save(tmp_path / "in.json", history)
    cc.convert(tmp_path / "in.json", tmp_path / f"m{suffix}")
    cc.convert(tmp_path / f"m{suffix}", tmp_path / "back.json")
    assert (tmp_path / "back.json").read_bytes() == cc.dumps(history) + b"\n"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_empty_conversations_and_data_sets(tmp_path, suffix):
    source = write_lines(tmp_path / "in.jsonl", "[]", '{"messages":[],"metadata":{"a":1}}', "[]")
    cc.convert(source, tmp_path / f"m{suffix}")
    cc.convert(tmp_path / f"m{suffix}", tmp_path / "back.jsonl")
    assert (tmp_path / "back.jsonl").read_bytes() == source.read_bytes()
    source.write_bytes(b"")
    assert cc.convert(source, tmp_path / f"m{suffix}").conversations == 0
    assert cc.convert(tmp_path / f"m{suffix}", tmp_path / "back.jsonl").messages == 0


@pytest.mark.parametrize("to", ["openai-chat", "anthropic", "gemini", "sharegpt"])
def test_other_formats_are_written_as_dumps_writes_them(tmp_path, to):
    conversations = write_data_set(tmp_path / "in.jsonl", 3)
    cc.convert(tmp_path / "in.jsonl", tmp_path / "out.jsonl", to=to)
    wanted = [cc.dumps(each, format=to) for each in conversations]
    assert (tmp_path / "out.jsonl").read_bytes().splitlines() == wanted


def test_several_inputs_make_one_data_set(tmp_path):
    first, last = conversation(8), conversation(9)
    cc.save(tmp_path / "a.json.gz", first)
    middle = write_data_set(tmp_path / "b.jsonl", 2)
    cc.save(tmp_path / "c.jsonl", last)
    (tmp_path / "d.jsonl").touch()
    cc.convert(sorted(tmp_path.iterdir()), tmp_path / "out.json")
    assert dumped(cc.iter_conversations(tmp_path / "out.json")) == dumped([first, *middle, last])


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        (json.dumps([chat("a"), chat("b")], indent=2), ["a", "b"]),
        (json.dumps([chat("a")["messages"]]), ["a"]),
        ("\ufeff" + json.dumps(chat("a")) + "\r\n\r\n" + json.dumps(chat("b")), ["a", "b"]),
        (json.dumps(chat("a"), indent=1) + "\n" + json.dumps(chat("b"), indent=1), ["a", "b"]),
        (json.dumps(chat("a" * 1_200_000)) + "\n" + json.dumps(chat("b")), ["a" * 1_200_000, "b"]),
    ],
    ids=["array", "array of arrays", "windows", "indented", "long first line"],
)
def test_a_data_set_is_known_without_a_name(text, texts):
    output = io.BytesIO()
    cc.convert(io.BytesIO(gzip.compress(text.encode())), output)
    assert [cc.loads(line)[0].text for line in output.getvalue().splitlines()] == texts


@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
@pytest.mark.parametrize(
    "row",
    [
        {"custom_id": "1", "method": "POST", "body": {"model": "m"} | chat("a")},
        {"model": "m", "input": "a"},
        {"id": 1, "conversation": chat("a")["messages"]},
    ],
)
def test_rows_are_found_as_iter_conversations_finds_them(tmp_path, row, name):
    source = write_lines(tmp_path / name, *([row, row] if name == "in.jsonl" else [[row, row]]))
    cc.convert(source, tmp_path / "out.jsonl")
    for path in (source, tmp_path / "out.jsonl"):
        assert [each.text for each in cc.iter_conversations(path)] == ["user: a"] * 2


def test_key_picks_the_list_in_each_row(tmp_path):
    row = {"type": "pair", "chosen": chat("yes")["messages"], "rejected": chat("no")["messages"]}
    source = write_lines(tmp_path / "in.jsonl", row, row)
    with pytest.raises(cc.FormatError):
        cc.convert(source, tmp_path / "out.jsonl", key="absent")
    cc.convert(source, tmp_path / "out.jsonl", key="chosen")
    assert [each.text for each in cc.iter_conversations(tmp_path / "out.jsonl")] == [
        "user: yes"
    ] * 2


def test_tool_definitions_are_translated_and_other_keys_reported(tmp_path):
    function = {"name": "weather", "description": "d", "parameters": {"type": "object"}}
    row = chat("hi") | {"tools": [{"type": "function", "function": function}], "source": "web"}
    source = write_lines(tmp_path / "in.jsonl", row, row)
    result = cc.convert(source, tmp_path / "out.json", to="anthropic")
    assert json.loads((tmp_path / "out.json").read_text())[1]["tools"] == [
        {"name": "weather", "description": "d", "input_schema": {"type": "object"}}
    ]
    assert result.keys_left_out == {"source": 2}
    with pytest.raises(cc.LossError, match="definitions"):
        cc.convert(source, tmp_path / "out.json", to="loom", on_loss="raise")


def test_losses_are_counted_and_placed(tmp_path):
    lossy = cc.dumps([cc.UserMessage("a"), cc.UserMessage(["b", ANTHROPIC_ONLY])]).decode()
    source, output = (
        write_lines(tmp_path / "in.jsonl", chat("a"), lossy, lossy),
        tmp_path / "o.json",
    )
    with pytest.raises(cc.LossError) as caught:
        cc.convert(source, output, to="gemini", on_loss="raise")
    assert (caught.value.line, caught.value.filename) == (2, str(source))
    assert caught.value.path.startswith("$[1][1]")
    assert names_in(tmp_path) == ["in.jsonl"]
    with pytest.warns(cc.LossWarning, match="line 2.*1 more") as warned:
        result = cc.convert(source, output, to="gemini")
    assert (len(warned), warned[0].filename, list(result.losses.values())) == (1, __file__, [2])


def test_metadata_has_no_place_among_message_lines(tmp_path):
    cc.save(tmp_path / "in.json", cc.MessageList(conversation(0), {"title": "t"}))
    with pytest.raises(cc.LossError, match="metadata"):
        cc.convert(tmp_path / "in.json", tmp_path / "out.jsonl", on_loss="raise")


def test_repair(tmp_path):
    write_lines(tmp_path / "in.jsonl", cc.dumps(conversation(0)[:2]).decode(), chat("fine"))
    assert cc.convert(tmp_path / "in.jsonl", tmp_path / "out.jsonl", repair=True).repaired == 1
    repaired, _ = cc.iter_conversations(tmp_path / "out.jsonl")
    assert (len(repaired), repaired.check()) == (3, [])


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(
    "bad", ['{"messages":[{"role":"user","content":"secret', '{"messages":[7]}']
)
def test_damage_fails_the_run_or_is_skipped(tmp_path, bad, place):
    rows = [chat("a"), chat("b")]
    rows.insert(place, bad)
    source, output = write_lines(tmp_path / "in.jsonl", *rows), tmp_path / "out.jsonl"
    output.write_text("old")
    with pytest.raises(cc.DecodeError) as caught:
        cc.convert(source, output, shard_bytes=1)
    assert (caught.value.line, caught.value.__notes__) == (place + 1, [f"in {source}"])
    assert "secret" not in str(caught.value)
    assert (output.read_text(), names_in(tmp_path)) == ("old", ["in.jsonl", "out.jsonl"])
    with pytest.warns(cc.RecoveryWarning, match=f"line {place + 1}"):
        cc.convert(source, output, recover=True)
    assert [each.text for each in cc.iter_conversations(output)] == ["user: a", "user: b"]


def test_the_output_may_not_be_an_input(tmp_path):
    source = write_lines(tmp_path / "in.jsonl", chat("a"))
    before = source.read_bytes()
    os.symlink(source, tmp_path / "link.jsonl")
    for output in (source, tmp_path / "link.jsonl"):
        with pytest.raises(ValueError, match="must not be one of the inputs"):
            cc.convert(source, output)
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("o.json", {"to": "yaml"}, "the name of a format"),
        ("o.parquet", {"to": "gemini"}, "Parquet holds"),
        ("o.parquet.gz", {}, "compressed already"),
        ("o.json", {"on_loss": "shrug"}, "on_loss"),
        ("o.json", {"shard_bytes": 0}, "positive"),
    ],
)
def test_bad_options(tmp_path, name, options, reason):
    with pytest.raises(ValueError, match=reason):
        cc.convert(write_lines(tmp_path / "in.jsonl", chat("a")), tmp_path / name, **options)
    assert names_in(tmp_path) == ["in.jsonl"]


def test_progress_rises_to_the_total(tmp_path):
    source, seen = tmp_path / "in.jsonl", []
    write_lines(source, *[chat("x" * 100_000)] * 12)
    cc.convert([source, source], tmp_path / "o.jsonl", progress=lambda *each: seen.append(each))
    total = 2 * source.stat().st_size
    assert seen == sorted(seen)
    assert 0 == seen[0][0] < seen[1][0] < total
    assert seen[-1] == (total, total)


@pytest.mark.parametrize("row", [chat("x" * 50_000), chat("x" * 50_000)["messages"][0]])
def test_memory_does_not_grow_with_the_input(tmp_path, small_head, row):
    source = write_lines(tmp_path / "in.jsonl", *[row] * 1000)
    tracemalloc.start()
    try:
        assert cc.convert(source, tmp_path / "out.json").messages == 1000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < source.stat().st_size / 2


def test_every_sample_data_set_converts_as_it_loads(shared, tmp_path):
    for path in (shared / "samples" / "datasets").iterdir():
        cc.convert(path, tmp_path / "out.parquet")
        cc.convert(tmp_path / "out.parquet", tmp_path / "out.jsonl")
        got, wanted = (list(cc.iter_conversations(p)) for p in (tmp_path / "out.jsonl", path))
        assert [(each, each.metadata) for each in got] == [(each, each.metadata) for each in wanted]
