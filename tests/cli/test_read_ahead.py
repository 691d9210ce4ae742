"""With other processes, `grep` and `stats` print what they print alone."""

import os
from pathlib import Path

import pytest

from chatcodec.cli import read_ahead
from chatcodec.files.folders import Listed
from chatcodec.files.inputs import ReadOptions
from tests.cli.test_folders import write
from tests.formats.logs.building import claude_session, codex_lines, jsonl, rollout
from tests.formats.logs.documents import DOCUMENTS
from tests.formats.logs.test_other_agents import saved

SESSION = jsonl(claude_session())
FILES = {name: saved(name) for name in DOCUMENTS} | {
    "claude.jsonl": SESSION,
    "codex.jsonl": jsonl(rollout(*codex_lines())),
    "damaged.jsonl": SESSION.replace(b'"alpha"', b"alpha"),
    "empty.jsonl": b"",
    "notes.txt": b"A note.",
    "rows.csv": b"question,answer\nA,B\nC,One file.\n",
    "torn.jsonl": SESSION[:-20],
}


def use_processes(monkeypatch):
    monkeypatch.setattr(read_ahead, "default_jobs", lambda: 2)
    monkeypatch.setattr(read_ahead, "_LEAST_BYTES", 0)
    monkeypatch.setattr(read_ahead, "_BATCH_BYTES", 2000)


@pytest.mark.parametrize("command", [("grep", "e", "--json"), ("stats", "--by", "session")])
def test_the_output_is_the_same(run, monkeypatch, command):
    write(Path("logs"), FILES)
    alone = run(*command, "logs")
    use_processes(monkeypatch)
    assert run(*command, "logs") == alone
    assert all(name in alone.err for name in ("damaged.jsonl", "notes.txt", "torn.jsonl"))


def process_id(source):
    return os.getpid()


def be_killed(source):
    os._exit(9)


@pytest.mark.parametrize(("work", "is_done"), [(process_id, True), (be_killed, False)])
def test_the_files_of_a_process_that_dies_are_left_to_the_caller(
    tmp_path, monkeypatch, work, is_done
):
    use_processes(monkeypatch)
    (path := tmp_path / "a.jsonl").write_bytes(SESSION)
    with read_ahead.read_ahead(work, [Listed(path)] * 9, ReadOptions()) as results:
        assert [it not in (None, os.getpid()) for it in results] == [is_done] * 9
