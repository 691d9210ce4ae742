import gzip
import json
import sys

import pytest

import chatcodec as cc
from chatcodec.cli.sample import sample_history
from chatcodec.files import inputs as conversion_inputs
from tests.conversion.data import (
    ANTHROPIC_ONLY,
    chat,
    conversation,
    names_in,
    write_data_set,
    write_lines,
)

HOSTILE = "\x1b]0;title\x07\x1b[2J\r\x00\x08\x7f\x9b\u202e\ud800"


def test_convert_sums_up_losses_and_strict_fails_on_one(run, tmp_path):
    cc.save("in.json", [cc.UserMessage(["secret", ANTHROPIC_ONLY])] * 2)
    status, _, err = run("convert", "in.json", "-o", "out.json", "--to", "gemini", "--strict")
    assert (status, err.count("\n"), names_in(tmp_path)) == (2, 1, ["in.json"])
    assert err.startswith("chatcodec: in.json: gemini has no place for")
    status, _, err = run("convert", "in.json", "-o", "out.json", "--to", "gemini")
    summary, loss = err.splitlines()
    assert (status, summary) == (0, "wrote 1 conversation (2 messages) to out.json")
    assert loss.startswith("lost 2 times: gemini has no place for")
    assert "first in in.json at $[0]" in loss
    assert "secret" not in err


def test_convert_from_and_to_a_pipe(run):
    history = conversation(0)
    stdin = gzip.compress(cc.dumps(history))
    outcome = run("convert", "-", "-o", "-", "--to", "anthropic", stdin=stdin)
    assert outcome == (0, cc.dumps(history, format="anthropic").decode() + "\n", "")


def test_parquet_is_not_written_to_a_terminal(run, monkeypatch):
    cc.save("chat.json", conversation(0))
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    status, out, err = run("convert", "chat.json", "-o", "-", "--to", "parquet")
    assert (status, out, "not for a terminal" in err) == (2, "", True)


def test_convert_recovers_and_repairs(run, tmp_path):
    (tmp_path / "cut.json").write_bytes(cc.dumps(conversation(0))[:-20])
    status, _, err = run("convert", "cut.json", "-o", "out.json")
    assert (status, "--recover" in err) == (2, True)
    status, _, err = run("convert", "cut.json", "-o", "out.json", "--recover", "--repair")
    assert (status, err.startswith("chatcodec: warning: cut.json: ")) == (0, True)
    assert cc.load("out.json")[2].tool_results[0].is_error


def test_convert_with_jobs(run, tmp_path):
    write_data_set(tmp_path / "in.jsonl", 20)
    assert run("convert", "in.jsonl", "in.jsonl", "-o", "out.jsonl", "--jobs", 2, "-q") == (
        0,
        "",
        "",
    )
    assert (tmp_path / "out.jsonl").read_bytes() == (tmp_path / "in.jsonl").read_bytes() * 2


def test_show(run):
    thinking = cc.AssistantMessage(
        ["Let ", "me see.\n[9] user"],
        reasoning_content="Look it up.",
        tool_calls=[cc.ToolCall("c1", "weather", {"city": "Oslo"}), cc.ToolCall("c2", "f", "{")],
        model="small",
        usage=cc.Usage(1200, 9, cost="0.25"),
    )
    result = cc.ToolResult("c1", "weather", {"celsius": 4}, content=cc.Image(b"abc"), is_error=True)
    cc.save("chat.json", [cc.UserMessage("Hidden"), thinking, cc.ToolMessage(result)])
    assert run("show", "chat.json", "--last", 2).out.splitlines() == [
        "[1] assistant  small | 1,200 in, 9 out | $0.25",
        "  thinking",
        "    Look it up.",
        "  Let me see.",
        "  [9] user",
        "  call weather (c1)",
        '    {"city": "Oslo"}',
        "  call f (c2) invalid arguments",
        "    {",
        "",
        "[2] tool",
        "  result weather (c1) error",
        '    {"celsius": 4}',
        "    [image: 3 bytes]",
        "",
    ]
    assert run("show", "chat.json", "--last", 0) == (0, "", "")


def test_show_names_each_formats_raw_block(run):
    blocks = {"loom": {"kind": "tool_reference"}, "gemini": {"executableCode": {}}}
    cc.save("chat.json", [cc.AssistantMessage([cc.Raw(*item) for item in blocks.items()])])
    lines = run("show", "chat.json").out.splitlines()
    assert lines[1:3] == ["  [loom block: tool_reference]", "  [gemini block: executableCode]"]


def test_show_takes_the_end_of_a_long_log_and_of_each_conversation(run, tmp_path, monkeypatch):
    monkeypatch.setattr(conversion_inputs, "_HEAD_BYTES", 1000)
    cc.save("log.jsonl", [cc.UserMessage(str(number)) for number in range(100)])
    assert run("show", "log.jsonl", "-n", 1).out == "[-1] user\n  99\n\n"
    write_data_set(tmp_path / "set.jsonl", 2)
    out = run("show", "set.jsonl", "-n", 1).out
    assert (out.count("=== conversation"), out.count("[2] tool"), "user" in out) == (2, 2, False)


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    "command", ["show", "stats", "stats --json", "check", "check --json", "diff e"]
)
def test_control_characters_never_come_out_raw(run, monkeypatch, command, colour):
    if colour:
        monkeypatch.setenv("FORCE_COLOR", "1")
        monkeypatch.setenv("TERM", "xterm")
    parts = [
        cc.Thinking(HOSTILE),
        HOSTILE,
        cc.ToolCall(HOSTILE, HOSTILE, HOSTILE),
        cc.Raw(HOSTILE, 1),
    ]
    messages = [
        cc.AssistantMessage(parts, model=HOSTILE, name=HOSTILE),
        cc.Message(HOSTILE, cc.Image(url=HOSTILE)),
        cc.ToolMessage(cc.ToolResult("x" + HOSTILE, HOSTILE, {HOSTILE: HOSTILE})),
    ]
    cc.save("e", [])
    cc.save("a\x1b[2J.json", cc.MessageList(messages, {HOSTILE: 1}))
    status, out, err = run(*command.split(), "a\x1b[2J.json")
    assert (status in (0, 1), "title" in out, err) == (True, True, "")
    assert not any(raw in out for raw in ("\x1b]", "\x1b[2J", *HOSTILE[-7:], "\x07"))
    assert ("\x1b" in out) == (colour and "--json" not in command)


def test_stats(run, tmp_path):
    write_data_set(tmp_path / "set.jsonl", 2)
    replies = [
        cc.AssistantMessage("a", model="house-model", usage=cc.Usage(100, 20, cost="1.5")),
        cc.AssistantMessage("b", model="house-model", usage=cc.Usage(1000, 1)),
        cc.AssistantMessage(cc.ToolCall("c", "search"), model="gpt-4o", usage=cc.Usage(1000, 0)),
        cc.ToolMessage(cc.ToolResult("c", is_error=True)),
    ]
    cc.save("chat.json.zst", replies)
    figures = json.loads(run("stats", "set.jsonl", "chat.json.zst", "--json").out)
    assert (figures["conversations"], figures["messages"], figures["unpriced"]) == (3, 10, 1)
    assert figures["roles"] == {"assistant": 5, "tool": 3, "user": 2}
    assert figures["tools"] == {
        "weather": {"calls": 2, "errors": 0},
        "search": {"calls": 1, "errors": 1},
    }
    assert figures["tokens"]["total_tokens"] == 2121
    assert figures["models"]["house-model"]["cost_usd"] == 1.5
    assert figures["models"]["gpt-4o"]["cost_usd"] == float(
        cc.MessageList(replies[2:]).cost().total
    )
    lines = [line.split() for line in run("stats", "chat.json.zst").out.splitlines()]
    assert ["house-model", "2", "1,100", "21", "$1.50", "#" * 24] in lines
    assert ["tool", "1", "#" * 8] in lines


def test_stats_takes_the_model_from_beside_the_messages(run):
    reply = cc.AssistantMessage("a", model="gpt-4o", usage=cc.Usage(1000, 10))
    cc.save("chat.json", [reply], format="llmrb")
    assert cc.load("chat.json").last.model is None
    models = json.loads(run("stats", "chat.json", "--json").out)["models"]
    assert models["gpt-4o"]["cost_usd"] == float(cc.MessageList([reply]).cost().total)


def test_diff_ignores_ids_and_formats(run):
    cc.save("a.json", conversation(0))
    cc.save("b.jsonl.gz", conversation(0), format="openai-chat")
    assert run("diff", "a.json", "b.jsonl.gz") == (0, "", "")


def test_diff_aligns_messages_and_shows_where_they_part(run):
    same, long = cc.UserMessage("same"), "x" * 500
    old = cc.AssistantMessage(long + "old", metadata={"flag": 1, "n": 1})
    new = cc.AssistantMessage(long + "new", metadata={"n": 1.0, "flag": True})
    cc.save("a.json", [same, old, same, cc.UserMessage("gone")])
    cc.save("b.json", cc.MessageList([cc.SystemMessage("added"), same, new, same], {"title": "t"}))
    status, out, _ = run("diff", "a.json", "b.json")
    assert status == 1
    assert out.splitlines()[2:] == [
        "metadata changed",
        "  $.title",
        '  + "t"',
        "message 0 (system) only in B",
        '  + {"role": "system", "content": "added"}',
        "message 1 (assistant), 2 in B, changed",
        "  $.content",
        f'  - ...{"x" * 30}old"',
        f'  + ...{"x" * 30}new"',
        "  $.metadata.flag",
        "  - 1",
        "  + true",
        "message 3 (user) only in A",
        '  - {"role": "user", "content": "gone"}',
    ]


def test_diff_of_data_sets(run, tmp_path):
    write_lines(tmp_path / "a.jsonl", chat("a"), chat("b"), "[]")
    status, out, _ = run("diff", "a.jsonl", "-", stdin=json.dumps([chat("a"), chat("c")]).encode())
    headings = [line for line in out.splitlines() if line.startswith("conversation")]
    assert (status, headings) == (
        1,
        ["conversation 1: message 0 (user) changed", "conversation 2: only in A, with 0 messages"],
    )


def test_bench_times_a_file_beside_the_peers_that_keep_it(run, monkeypatch):
    monkeypatch.setattr("chatcodec.cli.bench._ROUNDS", 1)
    monkeypatch.setitem(sys.modules, "ssrjson", None)
    cc.save("chat.json", [*conversation(0), cc.UserMessage("a", metadata={"n": 2**80 + 1})])
    status, out, _ = run("bench", "chat.json")
    rows = [line.split()[0] for line in out.splitlines() if line.endswith("kB")]
    assert (status, rows[:2], "ssrjson" in out) == (0, ["chatcodec", "json"], False)
    assert "orjson is left out" in out
    assert "best peer / ours" in out
    assert (
        "generated agent history: 9 messages" in run("bench", "--style=agent", "--messages=9").out
    )


@pytest.mark.parametrize("format", ["gemini", "langchain", "chatcodec"])
def test_bench_also_times_a_file_in_its_own_format(run, monkeypatch, format):
    monkeypatch.setattr("chatcodec.cli.bench._ROUNDS", 1)
    cc.save("chat.json", conversation(0), format=format, on_loss="ignore")
    lines = run("bench", "chat.json").out.splitlines()
    [heading] = [line.split() for line in lines if line.endswith("memory")]
    own = [] if format == "chatcodec" else ["in", "out"]
    assert heading == ["load", "read", "save", "turn", *own, "memory"]
    assert (f"out: each conversation, back to {format}" in lines) == bool(own)


@pytest.mark.parametrize(("style", "size"), [("chat", 290), ("agent", 950), ("multilingual", 200)])
def test_samples_are_seeded_and_of_their_stated_size(style, size):
    history = sample_history(2000, style=style)
    assert history == sample_history(2000, 0, style) != sample_history(2000, 1, style)
    data = json.dumps(history, ensure_ascii=False, separators=(",", ":")).encode()
    assert len(data) / 2000 == pytest.approx(size, rel=0.1)
    assert len(cc.parse(history[:50])) == 50


def test_json_for_a_terminal_has_escapes_for_what_it_would_act_on(run, monkeypatch):
    history = [cc.UserMessage("é \x1b \x9b \x7f \u202e")]
    cc.save("in.json", history)
    assert "\x9b" in run("convert", "in.json", "-o", "-").out
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    shown = run("convert", "in.json", "-o", "-").out
    assert not set(shown) & set("\x1b\x9b\x7f\u202e")
    assert cc.loads(shown) == history
