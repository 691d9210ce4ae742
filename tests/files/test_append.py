import errno
import gzip
import io
import json
import os
import stat
import sys
import types

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import chatcodec as cc
from chatcodec.declarations import LOGS, WRITTEN
from chatcodec.files import locking
from chatcodec.testing import histories
from tests.files.support import (
    Metered,
    json_lines,
    lines_of,
    numbered,
    openai_turns,
    recovery_warnings,
    sample,
    stored,
)


@pytest.mark.parametrize("name", ["h.jsonl", "h.log", "h.jsonl.gz", "h.jsonl.zst"])
def test_append_takes_one_message_or_any_iterable(tmp_path, name):
    path, history = tmp_path / name, sample()
    cc.append(path, history[0])
    cc.append(str(path), iter(history[1:3]))
    cc.append(path, [])
    cc.append(path, [message.to_dict() for message in history[3:]], sync=False)
    assert stored(cc.load(path)) == stored(history)
    assert path.read_bytes().startswith(b"{") == (name in ("h.jsonl", "h.log"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_whole_last_line_only_gets_its_new_line(tmp_path, pack):
    path = tmp_path / "h.jsonl"
    path.write_bytes(pack(b"\xef\xbb\xbf" + lines_of(sample()[:2])[:-1]))
    cc.append(path, sample()[2:])
    assert stored(cc.load(path)) == stored(sample())


def test_append_to_open_files(tmp_path):
    memory, path = io.BytesIO(lines_of(sample()[:2])[:-1]), tmp_path / "h.jsonl"
    cc.append(memory, sample()[2:])
    with open(path, "ab") as file:
        file.write(lines_of(sample()[:2])[:-1])
        cc.append(file, sample()[2:])
    assert memory.getvalue() == path.read_bytes() == lines_of(sample())
    with pytest.raises(cc.DecodeError, match="torn"):
        cc.append(io.BytesIO(lines_of(sample())[:-9]), sample())


REFUSED = {
    "an array": cc.dumps(sample()),
    "an empty array": b"[]\n",
    "a cut array": cc.dumps(sample())[:-9],
    "an envelope": cc.dumps(sample({"a": 1})),
    "a cut envelope": cc.dumps(sample({"a": 1}))[:99],
    "an indented message": json.dumps(sample()[0].to_dict(), indent=1).encode(),
    "a data set": json_lines([{"messages": list(openai_turns(1))}] * 2),
    "other records": json_lines([{"level": "info"}] * 2) + b'{"lev',
    "prose": b"Dear diary",
    "UTF-16": lines_of(sample()).decode().encode("utf-16"),
    "a compressed array": gzip.compress(cc.dumps(sample())),
    "cut compressed data": gzip.compress(lines_of(sample()))[:-3],
    "a compressed torn line": gzip.compress(lines_of(sample())[:-9]),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_not_json_lines_of_messages_is_left_alone(tmp_path, kind):
    path = tmp_path / "h.jsonl"
    path.write_bytes(REFUSED[kind])
    with pytest.raises(cc.DecodeError):
        cc.append(path, sample())
    assert path.read_bytes() == REFUSED[kind]
    assert os.listdir(tmp_path) == ["h.jsonl"]


def test_a_bad_message_adds_nothing(tmp_path):
    with pytest.raises(cc.EncodeError, match=r"\$\[1\]"):
        cc.append(tmp_path / "h.jsonl", [sample()[0], 5])
    assert not os.listdir(tmp_path)


def test_torn_lines_pile_up_in_a_file_as_private_as_the_history(tmp_path):
    path, torn = tmp_path / "h.jsonl", tmp_path / "h.jsonl.torn"
    path.touch(0o600)
    for fragment in (b'{"id":"a', b'{"id":"b'):
        with open(path, "ab") as file:
            file.write(fragment)
        with pytest.warns(cc.RecoveryWarning, match="moved"):
            cc.append(path, sample()[0])
    assert torn.read_bytes() == b'{"id":"a\n{"id":"b'
    assert stat.S_IMODE(torn.stat().st_mode) == stat.S_IMODE(path.stat().st_mode)


def test_a_torn_line_that_cannot_be_set_aside_stays(tmp_path):
    path = tmp_path / "h.jsonl"
    path.write_bytes(lines_of(sample())[:-9])
    (tmp_path / "h.jsonl.torn").mkdir()
    with pytest.raises(OSError, match="torn"):
        cc.append(path, sample())
    assert path.read_bytes() == lines_of(sample())[:-9]


@pytest.mark.parametrize("format", [name for name in WRITTEN if name not in LOGS])
def test_appending_message_by_message_keeps_the_files_format(tmp_path, format):
    history = cc.MessageList()
    for n in range(2):
        call = cc.ToolCall(f"c{n}", "weather", {"n": n})
        history += [cc.UserMessage(f"ask {n}"), cc.AssistantMessage(tool_calls=[call])]
        history += [cc.ToolMessage(cc.ToolResult(call.id, call.name, content="fine"))]
        history += [cc.AssistantMessage(f"answer {n}")]
    grown, saved = tmp_path / "grown.jsonl", tmp_path / "saved.jsonl"
    cc.save(saved, history, format=format, on_loss="ignore")
    cc.save(grown, history[:4], format=format, on_loss="ignore")
    for message in history[4:]:
        cc.append(grown, message, sync=False, on_loss="ignore")
    assert cc.load(grown) == cc.load(saved)


def test_a_format_that_shows_only_in_the_middle_is_found(tmp_path):
    path, plain = tmp_path / "h.jsonl", [{"role": "user", "content": "x" * 200}] * 40
    path.write_bytes(json_lines([*plain, *openai_turns(1), *plain]))
    cc.append(path, cc.parse(list(openai_turns(1))))
    assert cc.load(path) == cc.parse([*plain, *openai_turns(1), *plain, *openai_turns(1)])


@pytest.mark.parametrize(
    ("first", "second"),
    [("chatcodec", "openai-chat"), ("openai-chat", "chatcodec"), ("openai-chat", "gemini")],
)
def test_formats_are_never_mixed(tmp_path, first, second):
    path, history = tmp_path / "h.jsonl", cc.parse(list(openai_turns(1)))
    cc.append(path, history, format=first)
    with pytest.raises(cc.FormatError, match=f"{second}.*{first}"):
        cc.append(path, history, format=second, on_loss="ignore")
    cc.append(path, history, format=first)
    assert cc.load(path) == history + history


@pytest.mark.parametrize("lines", [lines_of(numbered(9)), json_lines(openai_turns(9))], ids=len)
def test_append_reads_as_much_of_a_large_file_as_of_a_smaller(lines):
    files = [Metered(lines * count) for count in (100, 3000)]
    for file in files:
        cc.append(file, cc.UserMessage("one more"))
    assert files[0].bytes_read == files[1].bytes_read < 50_000


@pytest.mark.skipif(sys.platform != "linux", reason="others sync in other ways")
def test_sync_covers_the_data_and_a_new_name(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append(stat.S_ISDIR(os.fstat(fd).st_mode)))
    for sync in (True, True, False):
        cc.append(tmp_path / "h.jsonl", sample(), sync=sync)
    assert synced == [False, True, False]


def test_the_windows_lock_waits_on_a_far_byte_and_keeps_the_position(tmp_path, monkeypatch):
    calls = []

    def lock(descriptor, mode, size):
        calls.append((mode, os.lseek(descriptor, 0, os.SEEK_CUR) > 2**40))
        if len(calls) < 3:
            raise PermissionError(errno.EACCES, "locked")

    msvcrt = types.SimpleNamespace(locking=lock, LK_NBLCK="take", LK_UNLCK="drop")
    monkeypatch.setitem(sys.modules, "msvcrt", msvcrt)
    monkeypatch.setattr(locking, "sys", types.SimpleNamespace(platform="win32"))
    with open(tmp_path / "h", "wb", buffering=0) as file, locking.locked(file.fileno()):
        assert file.tell() == 0
    assert calls == [("take", True)] * 3 + [("drop", True)]


class GrowingFile(RuleBasedStateMachine):
    """The model is the file's bytes: its whole lines are the messages."""

    def __init__(self, path):
        super().__init__()
        self.path, self.whole, self.torn = path, [], b""
        path.write_bytes(b"")

    @rule(history=histories(min_size=1, max_size=2, metadata=False))
    def append(self, history):
        with recovery_warnings() as warned:
            cc.append(self.path, history, sync=False)
        assert bool(warned) == bool(self.torn)
        if self.torn:
            assert self.path.with_suffix(".jsonl.torn").read_bytes().endswith(self.torn)
        self.whole, self.torn = self.whole + stored(history), b""

    @rule(lost=st.integers(1, 400))
    def cut(self, lost):
        data = self.path.read_bytes()[:-lost]
        self.path.write_bytes(data)
        *lines, last = data.split(b"\n")
        is_whole = self.whole[len(lines) : len(lines) + 1] == [last]
        self.whole, self.torn = ([*lines, last], b"") if is_whole else (lines, last)

    @rule(n=st.integers(1, 5))
    def tail(self, n):
        with recovery_warnings():
            assert stored(cc.tail(self.path, n)) == self.whole[-n:]

    @invariant()
    def loads_what_is_whole(self):
        with recovery_warnings() as warned:
            assert stored(cc.load(self.path)) == self.whole
        assert len(warned) == bool(self.torn)


@pytest.mark.hypothesis  # `make fuzz` selects by this mark, which only `@given` adds unasked.
def test_any_order_of_append_cut_tail_and_load(tmp_path):
    run_state_machine_as_test(
        lambda: GrowingFile(tmp_path / "h.jsonl"), settings=settings(stateful_step_count=10)
    )
