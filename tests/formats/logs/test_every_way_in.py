"""What holds for all transcripts, however they are saved and opened."""

import gzip
import io
import json
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.declarations import LOGS, PROVIDERS, READ_ONLY
from tests.formats.logs.building import (
    CLAUDE_SAID,
    CODEX_SAID,
    PI_HEADER,
    PI_SAID,
    chat,
    claude_session,
    codex_lines,
    count,
    event,
    jsonl,
    pi_reply,
    pi_said,
    pi_session,
    reply,
    rollout,
    said,
    says,
    session,
    user,
)
from tests.formats.logs.documents import DOCUMENTS

LINES = {"claude-code": claude_session(), "codex": rollout(*codex_lines()), "pi": pi_session()}
SAID = {"claude-code": CLAUDE_SAID, "codex": CODEX_SAID, "pi": PI_SAID}
each_transcript = pytest.mark.parametrize("format", LINES)

SPELLINGS = {
    "as logged": jsonl,
    "spaced": lambda lines: "\n\n".join(map(json.dumps, lines)).encode(),
    "Windows": lambda lines: b"\xef\xbb\xbf" + jsonl(lines).replace(b"\n", b"\r\n"),
    "UTF-16": lambda lines: jsonl(lines).decode().encode("utf-16"),
    "gzip": lambda lines: gzip.compress(jsonl(lines)),
    "indented": lambda lines: "\n".join(json.dumps(each, indent=2) for each in lines).encode(),
    "an array": lambda lines: json.dumps(lines, indent=2).encode(),
}


@each_transcript
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", ["log.jsonl", "log"])
def test_every_reader_gives_the_same_bytes(format, spelling, name, tmp_path):
    wanted = cc.loads(jsonl(LINES[format]), format=format)
    assert said(wanted) == SAID[format]
    path = tmp_path / name
    path.write_bytes(SPELLINGS[spelling](LINES[format]))
    [only] = cc.iter_conversations(path)
    for history in (cc.load(path), only, cc.load(path, recover=True), cc.parse(LINES[format])):
        assert cc.dumps(history) == cc.dumps(wanted)
    assert cc.dumps(list(cc.iter_messages(path))) == cc.dumps(list(wanted))
    assert cc.dumps(cc.tail(path, 3)) == cc.dumps(list(wanted[-3:]))
    assert cc.dumps(cc.loads(cc.dumps(wanted))) == cc.dumps(wanted)


@each_transcript
@pytest.mark.parametrize(
    "opening",
    [
        [{"type": "new-in-this-version", "data": {"a": [1]}}],
        [{"type": "tick", "n": n} for n in range(2000)],
        [{"type": "snapshot", "files": "x" * 100_000}],
    ],
    ids=["unknown", "many", "long"],
)
def test_it_may_open_with_bookkeeping_that_nobody_knows(format, opening, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(jsonl([*opening, *LINES[format], *opening]))
    for history in (cc.load(path), *cc.iter_conversations(path), cc.iter_messages(path)):
        assert said(history) == SAID[format]
    assert said(cc.tail(path, 2)) == SAID[format][-2:]


@pytest.mark.parametrize(
    "line",
    [
        *LINES["claude-code"][:2],
        {"type": "queue-operation", "operation": "enqueue", "content": "Hi", "sessionId": "s"},
        {"type": "permission-mode", "permissionMode": "plan", "sessionId": "s"},
        LINES["codex"][0],
    ],
)
@pytest.mark.parametrize("times", [1, 2])
def test_a_log_with_no_message_is_an_empty_history(line, times, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(jsonl([line] * times))
    assert cc.load(path) == cc.tail(path, 1) == list(cc.iter_messages(path)) == []
    assert list(cc.iter_conversations(path)) == [[]]


@each_transcript
def test_a_log_that_is_cut_anywhere_gives_its_whole_lines(format, recwarn):
    lines = LINES[format]
    data = jsonl(lines)
    for end in range(data.index(b"\n") + 2, len(data), 37):
        whole = data.count(b"\n", 0, end + 1)
        recwarn.clear()
        assert cc.dumps(cc.loads(data[:end])) == cc.dumps(cc.loads(jsonl(lines[:whole])))
        is_torn = b"\n" not in data[end - 1 : end + 1]
        assert [w.category for w in recwarn] == [cc.RecoveryWarning] * is_torn


@each_transcript
@pytest.mark.parametrize(
    "damage", [b'{"type":"user","mess', b"42", b'{"role":"user","content":"x"}']
)
def test_a_damaged_line_is_named_or_else_skipped(format, damage):
    data = jsonl(LINES[format][:3]) + damage + b"\n" + jsonl(LINES[format][3:])
    with pytest.raises(cc.DecodeError, match="recover=True") as caught:
        cc.loads(data)
    assert caught.value.line == 4
    with pytest.warns(cc.RecoveryWarning, match="line [45]"):
        assert said(cc.loads(data, recover=True)) == SAID[format]


@pytest.mark.parametrize("format", LOGS)
def test_another_format_is_never_read_as_an_empty_log(format):
    others = [jsonl(lines) for name, lines in LINES.items() if name != format]
    # Cline's older files are such an array.
    bare = [] if format == "cline" else [b'[{"role":"user","content":"Hi"}]']
    for data in (*others, *bare, b'{"a":1}'):
        with pytest.raises(cc.FormatError):
            cc.loads(data, format=format)


@pytest.mark.parametrize("format", [name for name in LOGS if name in READ_ONLY])
def test_a_log_cannot_be_written(format, tmp_path):
    history, path = [cc.UserMessage("Hi")], tmp_path / "out.jsonl"
    for write in (
        lambda: cc.dumps(history, format=format),
        lambda: cc.render(history, format),
        lambda: cc.save(path, history, format=format),
        lambda: cc.convert(io.BytesIO(cc.dumps(history)), path, to=format),
    ):
        with pytest.raises(cc.FormatError, match=f"{format} format is only read"):
            write()
    assert not path.exists()


@each_transcript
def test_nothing_is_appended_to_a_transcript(format, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(data := jsonl(LINES[format]))
    with pytest.raises(cc.FormatError, match="only read"):
        cc.append(path, cc.UserMessage("Hi"))
    assert path.read_bytes() == data


@each_transcript
@pytest.mark.parametrize("provider", PROVIDERS)
def test_any_beginning_goes_on_under_any_provider(format, provider):
    for end in range(3, len(LINES[format]) + 1):
        history = cc.loads(jsonl(LINES[format][:end])).repair().fit(10_000)
        body = cc.request(history, provider, model="m", max_tokens=9, on_loss="ignore")
        sent = cc.loads(body, format=provider)
        assert sent.check() == []
        assert all(message.text in sent.text for message in history)


def ids_in(lines, format):
    history = cc.loads(jsonl(lines), format=format)
    branches = history.metadata.get(format, {}).get("branches", [])
    return {message.id: message for message in [*history, *cc.parse(branches)]}


def assert_ids_last(lines, format):
    before = {}
    for end in range(1, len(lines) + 1):
        now = ids_in(lines[:end], format)
        assert before.keys() <= now.keys(), f"line {end} changed an id"
        assert all(now[id].role == it.role for id, it in before.items())
        assert all(now[id].text.startswith(it.text) for id, it in before.items())
        before = now
    assert before


# Another session, which is older and has an edited first question; and a fork of the first.
OTHER = {
    "claude-code": [
        line | {"sessionId": "s2"}
        for line in (user("v0", None, "Typo"), user("w0", None, "Q"), reply("b0", "w0", "A"))
    ],
    "codex": rollout(
        *(session("t2"), says("user", "Typo"), event("thread_rolled_back", num_turns=1)),
        *(says("user", "Q"), count((9, 1)), says("assistant", "A")),
    ),
    "pi": [
        PI_HEADER | {"id": "s2"},
        *(pi_said("f1", None, "user", "Typo"), pi_said("f2", None, "user", "Q")),
        pi_reply("f3", "f2", "A"),
    ],
}
FORK = {
    "claude-code": [
        it | {"sessionId": "s3"} for it in (*claude_session(), user("u30", "a21", "Q"))
    ],
    "codex": rollout(
        session("t3", forked_from_id="t1"), *codex_lines(), says("user", "Q"), start=90
    ),
    "pi": [PI_HEADER | {"id": "s3"}, *pi_session()[1:], pi_said("e9", "e6", "user", "Q")],
}


@each_transcript
@pytest.mark.parametrize("more", [OTHER, FORK], ids=["another session", "a fork"])
def test_no_later_line_changes_an_id(format, more):
    assert_ids_last([*LINES[format], *more[format]], format)


def test_no_later_line_of_a_real_session_changes_an_id(shared):
    path = shared / "samples" / "logs" / "pi" / "session.jsonl"
    assert_ids_last(list(map(json.loads, path.read_bytes().splitlines())), "pi")


@each_transcript
@pytest.mark.parametrize("order", [1, -1])
def test_concatenated_transcripts_give_every_session(format, order, tmp_path):
    files = [jsonl(LINES[format]), jsonl(OTHER[format])][::order]
    wanted = [message for data in files for message in cc.loads(data)]
    assert sorted(said(wanted)) == sorted([*SAID[format], ("user", "Q"), ("assistant", "A")])
    path = tmp_path / "all.jsonl"
    path.write_bytes(b"".join(files))
    for history in (cc.load(path), *cc.iter_conversations(path), cc.iter_messages(path)):
        assert cc.dumps(list(history)) == cc.dumps(wanted)
    assert cc.tail(path, 3) == wanted[-3:]


@each_transcript
@pytest.mark.parametrize("order", [1, -1])
def test_what_a_concatenated_fork_repeats_is_read_once(format, order):
    history = cc.loads(b"".join([jsonl(LINES[format]), jsonl(FORK[format])][::order]))
    assert said(history) == [*SAID[format], ("user", "Q")]
    assert history.usage == cc.loads(jsonl(LINES[format])).usage


def paths_in(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in members:
        yield (*path, key)
        if isinstance(item, dict | list):
            yield from paths_in(item, (*path, key))


@pytest.mark.filterwarnings("ignore::chatcodec.RecoveryWarning")
@pytest.mark.parametrize("format", LOGS)
@given(data=st.data(), recover=st.booleans())
def test_any_changed_value_gives_messages_or_a_decode_error(format, data, recover):
    value = json.loads(json.dumps((LINES | DOCUMENTS).get(format) or chat()))
    for _ in range(3):
        *steps, key = data.draw(st.sampled_from(list(paths_in(value))))
        holder = value
        for step in steps:
            holder = holder[step]
        odd = [None, True, -1, 1e300, 10**30, "", "a3", "n2", "\ud800", [], [1], {}, {"type": []}]
        holder[key] = json.loads(json.dumps(data.draw(st.sampled_from(odd))))
    stored = b"[]"
    with suppress(cc.DecodeError):
        stored = cc.dumps(cc.loads(json.dumps(value), format=format, recover=recover))
    assert cc.dumps(cc.loads(stored)) == stored


def test_no_reader_is_loaded_until_its_log_is_met():
    program = """
import sys, chatcodec as cc
def loaded(): return [name for name in sys.modules if ".logs" in name or name == "zipfile"]
assert not loaded()
cc.loads('[{"from": "human", "value": "Hi"}]')
assert not [name for name in loaded() if name.endswith(("reader", "zipfile"))], loaded()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
