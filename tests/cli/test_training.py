"""`check --for`, and the training steps of `convert`."""

import json
import os
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given

import chatcodec as cc
from chatcodec.conversion.steps.checks import refusals
from chatcodec.conversion.steps.pipeline import Steps
from chatcodec.declarations import TRAINING_FORMATS
from chatcodec.testing import histories
from tests.cli.test_folders import write
from tests.formats.frameworks import test_huggingface
from tests.formats.logs.building import claude_session, codex_lines, jsonl, pi_session, rollout
from tests.formats.logs.documents import DOCUMENTS
from tests.formats.logs.test_other_agents import saved

# Fixtures.
datasets, render = test_huggingface.datasets, test_huggingface.render

each_format = pytest.mark.parametrize("format", TRAINING_FORMATS)
S, U, A = cc.SystemMessage, cc.UserMessage, cc.AssistantMessage
CALL = A([cc.ToolCall("c1", "ls", {"path": ".", "depth": 2})])
RESULT = cc.Message("tool", [cc.ToolResult("c1", content="a.py")])


def save_rows(*conversations):
    Path("in.jsonl").write_bytes(b"".join(cc.dumps(each) + b"\n" for each in conversations))


def converted(run, *options, to="openai-chat"):
    status, _, err = run("convert", "in.jsonl", "-o", "out.jsonl", "--to", to, *options)
    assert status == 0, err
    return [[it.text for it in each] for each in cc.iter_conversations("out.jsonl")], err


@each_format
@pytest.mark.parametrize(
    ("messages", "wanted"),
    [
        ([S("S"), U("Q"), A("A")], []),
        ([S("S"), U("Q")], [("no_reply", None)]),
        ([U("Q"), A("A"), U("Q")], [("no_final_reply", 2)]),
        ([U("Q"), A("A", stop_reason="length")], [("no_final_reply", 1)]),
        ([U("Q"), CALL, RESULT], [("undefined_tool", 1), ("no_final_reply", 2)]),
        ([U("Q"), U("Q"), A("A"), A("A")], [("broken_alternation", 1), ("broken_alternation", 3)]),
        ([A("A"), U(" "), A("A")], [("broken_alternation", 0), ("empty_message", 1)]),
    ],
)
def test_check_for_finds_what_fine_tuning_refuses(run, format, messages, wanted):
    save_rows([U("Q"), A("A")], messages)
    status, out, _ = run("check", "in.jsonl", "--for", format, "--json")
    found = json.loads(out)
    assert (status, [(it["kind"], it["index"]) for it in found]) == (bool(wanted), wanted)
    assert all((it["line"], it["conversation"]) == (2, 1) for it in found)
    assert run("check", "in.jsonl").status == 0


def test_trainable_mends_cuts_back_and_drops(run):
    notice = A("API Error", model="<synthetic>")
    opening = [S("S1"), S("S2"), A("Hello."), U("Q1"), notice, U("Q2"), CALL, RESULT]
    ending = [
        A([cc.Thinking("Hm.")]),
        A("A1"),
        A(""),
        A("A2"),
        U("Q3"),
        A("Cut", stop_reason="length"),
    ]
    save_rows(opening + ending, [U("Q"), CALL])
    rows, err = converted(run, "--trainable", to="huggingface")
    assert rows == [["S1\n\nS2", "Q1\n\nQ2", "", "a.py", "A1\n\nA2"]]
    [tool] = json.loads(Path("out.jsonl").read_bytes())["tools"]
    types = {"path": {"type": "string"}, "depth": {"type": "integer"}}
    assert (tool["function"]["name"], tool["function"]["parameters"]["properties"]) == ("ls", types)
    facts = (
        "cut back: 1",
        "tools defined: 1",
        "dropped (no finished reply): 1",
        "user's first message",
    )
    assert [fact for fact in facts if fact not in err] == []


def test_trainable_keeps_a_sound_row_with_its_tools_and_weights(run):
    tools = [{"type": "function", "function": {"name": "ls", "description": "Lists."}}]
    messages = cc.MessageList([U("Q"), A("A"), U("Q"), CALL, RESULT, A("B")]).to_dicts()
    messages[1]["weight"] = 0
    row = {"messages": messages, "tools": tools, "parallel_tool_calls": False}
    Path("in.jsonl").write_bytes(jsonl([row | {"account": "ann"}] * 2))
    _, err = converted(run, "--trainable", "--dedupe")
    assert (json.loads(Path("out.jsonl").read_bytes()), "(account)" in err) == (row, True)


@each_format
@given(histories(max_size=8) | histories(paired=True, max_size=8))
def test_whatever_trainable_keeps_passes_the_checks(format, history):
    given = cc.MessageList([U("Q"), A("A"), *history, U("Q"), A("A")])
    kept, _ = Steps(is_trainable=True).apply(given, format, None, lambda loss: None)
    if kept is not None:
        row = cc.loads(cc.dumps(kept, format=format, on_loss="ignore"), format=format)
        assert (row.check(), list(refusals(row, format))) == ([], [])


def test_drop_thinking_reaches_other_branches(run):
    lines = DOCUMENTS["gemini-cli"]
    Path("a.jsonl").write_bytes(jsonl([*lines, {"$rewindTo": "g2"}]))
    Path("b.jsonl").write_bytes(jsonl(lines))
    out = run("convert", "a.jsonl", "b.jsonl", "-o", "-", "--drop-thinking").out
    assert ("List it." in out, out.count("One file.")) == (False, 2)


def test_redact_prints_no_secret_and_no_pattern(run):
    key = "ghp_" + "a1B2" * 9
    save_rows([U(f"{key} for ACME-17"), A("Done.")], [U("Q")])
    rows, err = converted(run, "--redact-pattern", "ACME-17")
    assert rows[0][0] == "[redacted] for [redacted]"
    assert "GitHub token: 1, pattern 1: 1" in err
    err += run("convert", "in.jsonl", "-o", "-", "--redact-pattern", "ACME-17(").err
    assert ("ACME" in err, key[:8] in err) == (False, False)


def test_max_tokens_cuts_back_to_a_reply_that_fits(run):
    long = "word " * 200
    save_rows([U("Q"), A("A"), U("Q"), CALL, RESULT, A(long)], [U(long), A("A")], [U("Q")])
    rows, err = converted(run, "--max-tokens", 100)
    assert (rows, "cut back: 1, dropped: 1" in err) == ([["Q", "A"], ["Q"]], True)


def test_dedupe_ignores_ids_and_usage_but_not_labels(run):
    def session(id, answer="A"):
        result = cc.Message("tool", [cc.ToolResult(id, content="a.py")])
        return [U("Q"), A([cc.ToolCall(id, "ls", {})]), result, A(answer, usage=cc.Usage(len(id)))]

    labelled = cc.MessageList(session("a"), {"openai-chat": {"label": False}})
    save_rows(session("a"), session("bb"), session("a", "B"), labelled)
    rows, err = converted(run, "--dedupe")
    assert ([row[-1] for row in rows], "dropped: 1" in err) == (["A", "B", "A"], True)


@pytest.mark.parametrize("ending", ["jsonl", "json.gz", "parquet"])
def test_split_is_the_same_in_any_order_and_parts_no_question(run, ending):
    rows = [[U(f"<cwd>{n}</cwd>"), U(f"Q{n % 100}"), A(f"A{n}")] for n in range(300)]
    found = []
    for ordered in (rows, rows[::-1]):
        save_rows(*ordered)
        split = "--split", "20%", "--split-to", f"b.{ending}"
        assert run("convert", "in.jsonl", "-o", f"a.{ending}", *split).status == 0
        found.append(
            [
                sorted(it[1].text for it in cc.iter_conversations(f"{name}.{ending}"))
                for name in "ab"
            ]
        )
    train, held_out = found[0]
    assert (found[0], len(train + held_out)) == (found[1], 300)
    assert (set(train) & set(held_out), 30 <= len(held_out) <= 90) == (set(), True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--split 0.1", "go together"),
        ("--split 10 --split-to b.jsonl", "between 0 and 1"),
        ("--split 0.1 --split-to ./out.jsonl", "two different"),
        ("--split 0.1 --split-to in.jsonl", "one of the inputs"),
        ("--split 0.1 --split-to b.parquet", "same ending"),
        ("--trainable --to gemini", "openai-chat"),
    ],
)
def test_wrong_options_write_nothing(run, options, cause):
    save_rows([U("Q"), A("A")])
    status, _, err = run("convert", "in.jsonl", "-o", "out.jsonl", *options.split())
    assert (status, cause in err, os.listdir()) == (2, True, ["in.jsonl"])


def training_set(run, datasets, render, folder, format):
    """The rows as `datasets` loads them, once they have passed the checks."""
    steps = "--drop-thinking", "--redact", "--trainable", "--max-tokens", 100_000
    assert run("convert", folder, "-o", "train.jsonl", "--to", format, *steps).status == 0
    assert run("check", "train.jsonl", "--for", format).status == 0
    rows = list(datasets.Dataset.from_json("train.jsonl", cache_dir="cache"))
    assert set(rows[0]) <= {"messages", "conversations", "tools"}
    if format == "huggingface":
        for model, row in product(("qwen2_5", "qwen3", "qwen3_coder", "glm4moe"), rows):
            assert row["messages"][-1]["content"].strip() in render(model, row)
    return rows


@each_format
def test_a_folder_of_logs_becomes_a_training_set(run, datasets, render, format):
    logs = [claude_session(), rollout(*codex_lines()), pi_session()]
    files = {f"{at}.jsonl": jsonl(lines) for at, lines in enumerate(logs)}
    write(Path("logs"), files | {name: saved(name) for name in DOCUMENTS})
    # Cursor logs no results, so its session has no finished reply.
    assert len(training_set(run, datasets, render, "logs", format)) == 11
    assert b"Listing" not in Path("train.jsonl").read_bytes()


@each_format
def test_real_logs_become_a_training_set(run, datasets, render, shared, format):
    assert len(training_set(run, datasets, render, shared / "samples" / "logs", format)) >= 10
