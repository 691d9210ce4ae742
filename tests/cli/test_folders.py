import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import chatcodec as cc
from tests.formats.logs.building import (
    SONNET,
    claude_session,
    codex_lines,
    count,
    jsonl,
    reply,
    rollout,
    says,
    session,
    tool_use,
    user,
)

OTHER_FILES = {
    "README.md": b'# Notes\n{"role": "user", "content": "An example"}\n',
    "image.png": b"\x89PNG\r\n\x1a\n",
    "settings.json": b'{"theme": "dark"}',
    "todos.json": b'[{"content": "Ship", "status": "pending"}]',
    "history.jsonl": b'{"display": "hi", "pastedContents": {}}\n' * 3,
    "broken.json": b"{not json",
    "\x1b[2J.txt": b"x",
}


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture
def logs(tmp_path):
    files = {
        ".claude/projects/a.jsonl": jsonl(claude_session()),
        ".claude/projects/empty.jsonl": b"",
        ".claude/projects/notes.jsonl": jsonl(claude_session()[:2]),
        "codex/2026/rollout.jsonl": jsonl(rollout(*codex_lines())),
    }
    return write(tmp_path / "logs", files | OTHER_FILES)


def stats(run, *arguments):
    outcome = run("stats", "--json", "--utc", *arguments)
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def test_stats_count_by_model_and_by_day(run, logs):
    figures = stats(run, logs)
    assert (figures["conversations"], figures["messages"]) == (2, 15)
    assert figures["tools"]["Read"] == {"calls": 2, "errors": 1}
    made = {name: model["output_tokens"] for name, model in figures["models"].items()}
    assert made == {SONNET: 57, "gpt-5": 30}
    made = {
        day: {name: model["output_tokens"] for name, model in spent["models"].items()}
        for day, spent in figures["days"].items()
    }
    assert made == {
        "2026-03-01": {SONNET: 45, "gpt-5": 10},
        "2026-03-02": {SONNET: 12, "gpt-5": 20},
    }
    claude = cc.load(logs / ".claude/projects/a.jsonl")
    everything = claude + cc.parse(claude.metadata["claude-code"]["branches"])
    everything += cc.load(logs / "codex/2026/rollout.jsonl")
    assert figures["cost_usd"] == pytest.approx(float(everything.cost().total))
    assert figures["cost_usd"] == pytest.approx(
        sum(d["cost_usd"] for d in figures["days"].values())
    )


@pytest.mark.parametrize("options", [(), ("--recover",)])
def test_stats_name_what_they_skip(run, logs, options):
    assert {os.path.basename(name) for name in stats(run, logs)["skipped"]} == set(OTHER_FILES)
    status, out, err = run("stats", logs, *options)
    assert status == 0
    assert "15 messages in 2 conversations" in out
    assert "2026-03-02" in out
    assert all(name in err for name in list(OTHER_FILES)[:-1])
    assert "\x1b" not in err
    assert run("stats", logs / "README.md").status == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs named pipes and links")
def test_a_pipe_or_a_loop_of_links_does_not_hold_up_the_walk(run, tmp_path):
    folder = write(tmp_path / "logs", {"a.jsonl": jsonl(claude_session())})
    os.mkfifo(folder / "pipe")
    (folder / "loop").symlink_to(folder)
    figures = stats(run, folder)
    assert (figures["conversations"], len(figures["skipped"])) == (1, 2)


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
def test_a_reply_that_a_resumed_transcript_repeats_counts_once(run, tmp_path, names):
    begun = [user("u1", None, "Go."), reply("a2", "u1", tool_use("a"), "msg_1", made=1)]
    resumed = [*begun, reply("a3", "a2", "On it.", "msg_1", made=40), user("u4", "a3", "More.")]
    resumed = [line | {"sessionId": "s2"} for line in [*resumed, reply("a5", "u4", "Done.")]]
    files = dict(zip(names, (jsonl(begun), jsonl(resumed)), strict=True))
    figures = stats(run, write(tmp_path / "logs", files))
    assert figures["roles"] == {"user": 2, "assistant": 2}
    assert figures["tools"]["Read"]["calls"] == 1
    assert (figures["tokens"]["input_tokens"], figures["tokens"]["output_tokens"]) == (220, 45)
    assert figures["cost_usd"] == pytest.approx(float(cc.loads(jsonl(resumed)).cost().total))


def test_a_fork_of_codex_counts_only_what_it_adds(run, tmp_path):
    parent = codex_lines()
    own = [says("user", "More."), says("assistant", "Yes."), count((700, 70), (400, 40))]
    only_counts = [line for line in parent if line[1].get("type") == "token_count"]
    files = {
        "1.jsonl": jsonl(rollout(*parent)),
        "2.jsonl": jsonl(rollout(session("t2", forked_from_id="t1"), *parent, *own, start=900)),
        "3.jsonl": jsonl(rollout(session("t3", parent_thread_id="t1"), *only_counts, start=999)),
        "4.jsonl": jsonl(rollout(session("unrelated"), *parent[1:], start=5000)),
    }
    assert stats(run, write(tmp_path / "logs", files))["tokens"]["total_tokens"] == 770 + 330


def test_replies_with_no_time_are_of_no_day(run, tmp_path):
    usage = {"input_tokens": 1, "output_tokens": 2}
    (tmp_path / "a.json").write_text(
        json.dumps([{"role": "assistant", "content": "x", "usage": usage}])
    )
    assert list(stats(run, "a.json")["days"]) == ["(unknown)"]
    assert "Day" not in run("stats", "a.json").out


def test_stats_show_progress_on_a_terminal(run, logs, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr("chatcodec.cli.terminal.find_spec", lambda name: None)
    assert "counting [####" in run("stats", logs).err


@pytest.mark.parametrize("name", ["train.jsonl", "train.parquet"])
def test_a_folder_becomes_a_data_set(run, logs, name):
    for _ in range(2):  # The second run finds the output among the files.
        status, _, err = run("convert", logs, "-o", logs / name)
        assert status == 0
        assert "wrote 2 conversations (13 messages)" in err
        assert all(other in err for other in list(OTHER_FILES)[:-1])
    assert stats(run, logs / name)["days"] == stats(run, logs / ".claude", logs / "codex")["days"]


def test_workers_make_the_same_data_set(logs, tmp_path):
    (logs / "torn.jsonl").write_bytes(jsonl(claude_session())[:-20])
    outputs = tmp_path / "here.jsonl", tmp_path / "there.jsonl"
    with ThreadPoolExecutor(2) as pool:
        for output, executor in zip(outputs, (None, pool), strict=True):
            with pytest.warns(cc.RecoveryWarning) as caught:
                assert cc.convert(logs, output, executor=executor).conversations == 3
            assert len(caught) == len(OTHER_FILES) + 1
    assert outputs[0].read_bytes() == outputs[1].read_bytes()


@pytest.mark.parametrize(
    "damaged",
    [
        jsonl([user("u1", None, "1"), user("u2", "u2", "2")]),
        b'{"role":"user","content":"1"}\n{"role":\n{"role":"user","content":"2"}\n',
    ],
    ids=["a transcript", "messages"],
)
def test_a_damaged_history_stops_a_conversion_but_not_stats(run, tmp_path, damaged):
    folder = write(tmp_path / "logs", {"bad.jsonl": damaged})
    status, _, err = run("convert", folder, "-o", "out.jsonl")
    assert status == 2
    assert all(words in err for words in ("bad.jsonl", "line 2", "--recover"))
    assert run("convert", folder, "-o", "out.jsonl", "--recover").status == 0
    assert [len(each) for each in cc.iter_conversations(tmp_path / "out.jsonl")] == [2]
    status, _, err = run("stats", folder)
    assert status == 0
    assert all(words in err for words in ("bad.jsonl", "line 2", "--recover"))


def test_a_folder_with_no_history_is_not_converted(run, tmp_path):
    status, _, err = run("convert", write(tmp_path / "junk", OTHER_FILES), "-o", "out.jsonl")
    assert (status, "found none" in err) == (2, True)
    assert not (tmp_path / "out.jsonl").exists()


def test_the_other_commands_read_a_transcript(run, tmp_path):
    lines = claude_session()
    write(tmp_path, {"a.jsonl": jsonl(lines), "open.jsonl": jsonl(lines[:8])})
    assert "Kept." in run("show", "a.jsonl", "--last", 1).out
    assert run("check", "a.jsonl").status == 0
    assert "open.jsonl:5: $[4]: unanswered_call" in run("check", "open.jsonl").out
    assert run("convert", "a.jsonl", "-o", "a.json").status == 0
    assert run("diff", "a.jsonl", "a.json").status == 0
    assert "only read" in run("convert", "a.json", "-o", "b.jsonl", "--to", "codex").err
