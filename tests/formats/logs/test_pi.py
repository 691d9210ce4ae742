"""The sessions of the pi coding agent."""

import json
from decimal import Decimal

import pytest

import chatcodec as cc
from chatcodec.declarations import PROVIDERS
from tests.formats.frameworks.support import PNG, PNG_BASE64
from tests.formats.logs.building import (
    PI_HEADER,
    PI_SAID,
    at,
    entry,
    jsonl,
    pi_reply,
    pi_said,
    pi_session,
    said,
)

ASKED = pi_said("e1", None, "user", "Q")


def read(*entries, **options):
    return cc.loads(jsonl([PI_HEADER, *entries]), **options)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_real_session_has_all_that_its_lines_do(shared, provider):
    path = shared / "samples" / "logs" / "pi" / "session.jsonl"
    lines = map(json.loads, path.read_bytes().splitlines())
    logged = [line["message"] for line in lines if line["type"] == "message"]
    history = cc.load(path)
    blocks = [block for message in logged for block in message["content"]]
    calls = [(it["id"], it["name"], it["arguments"]) for it in blocks if it["type"] == "toolCall"]
    assert len(history) == len(logged)
    assert [(c.id, c.name, c.arguments) for m in history for c in m.tool_calls] == calls
    assert history.usage.total_tokens == sum(
        m["usage"]["totalTokens"] for m in logged if "usage" in m
    )
    failed = [result.id for m in history for result in m.tool_results if result.is_error]
    assert failed == [message["toolCallId"] for message in logged if message.get("isError")]
    assert history.check() == []
    tools = [cc.ToolSpec(name) for name in {name for _, name, _ in calls}]
    sent = cc.loads(cc.request(history, provider, tools=tools, on_loss="ignore"), format=provider)
    assert [call.name for m in sent for call in m.tool_calls] == [name for _, name, _ in calls]


def test_the_header_and_the_name_are_metadata_and_ids_carry_the_time():
    history = cc.loads(jsonl(pi_session()))
    about = {"version": 3, "id": "s1", "timestamp": at(0), "cwd": "/work", "title": "Listing"}
    assert history.metadata == {"pi": about}
    assert history[0].created_at.isoformat() == "2026-03-01T23:59:52+00:00"


def test_a_fork_and_a_longer_log_repeat_the_ids():
    header, *entries = pi_session()
    fork = [header | {"id": "s2", "parentSession": "s1.jsonl"}, *entries[:3]]
    ids = [message.id for message in cc.loads(jsonl(pi_session()))]
    assert [message.id for message in cc.loads(jsonl(fork))] == ids[:2]


def test_the_last_entry_ends_the_current_branch_though_it_is_bookkeeping():
    old, new = pi_reply("e3", "e1", "Old."), pi_reply("e2", "e1", "New.")
    history = read(ASKED, new, old, entry("label", "e4", "e2", targetId="e1", label="x"))
    assert said(history) == [("user", "Q"), ("assistant", "New.")]
    [other] = cc.parse(history.metadata["pi"]["branches"])
    assert (other.text, other.extensions["pi"]["follows"]) == ("Old.", history[0].id)


def test_an_edited_first_question_starts_another_tree():
    history = read(ASKED, pi_reply("e2", "e1", "A"), pi_said("e3", None, "user", "Q2"))
    assert said(history) == [("user", "Q2")]
    assert len(history.metadata["pi"]["branches"]) == 2


def test_version_1_is_a_list():
    header, *entries = pi_session()
    lines = [{key: it[key] for key in it if key not in ("id", "parentId")} for it in entries]
    history = cc.loads(jsonl([{key: header[key] for key in header if key != "version"}, *lines]))
    assert said(history) == PI_SAID


def test_a_session_that_lost_its_header_is_still_told():
    assert said(cc.loads(jsonl(pi_session()[2:]))) == PI_SAID


def test_another_agents_lines_of_the_same_shape_are_not_taken_for_it():
    lines = [{"type": "session_start", "id": "s", "cwd": "/work"}, ASKED]
    assert list(cc.loads(jsonl(lines)).metadata) == ["droid"]


@pytest.mark.parametrize("kept", [{"firstKeptEntryId": "e3"}, {"firstKeptEntryIndex": 3}])
def test_a_summary_stands_before_what_it_kept(kept):
    entries = [
        *(ASKED, pi_reply("e2", "e1", "A"), pi_said("e3", "e2", "user", "Q2")),
        pi_reply("e4", "e3", "A2"),
        entry("compaction", "e5", "e4", summary="So far.", tokensBefore=9, **kept),
        pi_said("e6", "e5", "user", "Q3"),
    ]
    if "firstKeptEntryIndex" in kept:
        entries = [{key: it[key] for key in it if key not in ("id", "parentId")} for it in entries]
    history = read(*entries)
    assert [message.text for message in history] == ["Q", "A", "So far.", "Q2", "A2", "Q3"]
    assert [message.is_compaction for message in history].index(True) == 2
    assert history.fit(10_000) == history[2:]


def test_the_model_gets_what_it_saw_and_no_more():
    command = {"role": "bashExecution", "command": "ls", "output": "a.txt", "exitCode": 2}
    history = read(
        entry("message", "e1", None, message=command),
        entry("message", "e2", "e1", message=command | {"excludeFromContext": True}),
        entry("custom", "e3", "e2", customType="state", data={"text": "unseen"}),
        entry("custom_message", "e4", "e3", customType="hint", content="Hint.", display=False),
        entry("branch_summary", "e5", "e4", fromId="e1", summary="Tried that."),
        pi_said("e6", "e5", "hookMessage", [{"type": "text", "text": "Hook."}]),
    )
    assert len(history) == 5
    texts = ["$ ls\na.txt\n(exit code 2)", "Hint.", "Tried that.", "Hook."]
    assert said(history.for_model()) == [("user", text) for text in texts]
    assert not any(message.is_compaction for message in history)


def test_images_are_read_in_questions_and_results():
    image = [{"type": "image", "data": PNG_BASE64, "mimeType": "image/png"}]
    answer = pi_said("e2", "e1", "toolResult", image, toolCallId="c", details={"size": 1})
    question, result = read(pi_said("e1", None, "user", image), answer)
    assert (
        question.parts
        == result.tool_results[0].content
        == (cc.Image(data=PNG, mime_type="image/png"),)
    )
    assert result.extensions == {"pi": {"details": {"size": 1}}}


@pytest.mark.parametrize(
    ("api", "usage", "given"),
    [
        ("anthropic-messages", {"cacheWrite": 7, "totalTokens": 122}, 117),
        ("google-generative-ai", {"input": 110, "totalTokens": 115}, 110),
        ("google-generative-ai", {"input": 110, "totalTokens": 215}, 210),
    ],
)
def test_cached_tokens_count_once(api, usage, given):
    counted = read(ASKED, pi_reply("e2", "e1", "A", api=api, **usage)).usage
    assert (counted.input_tokens, counted.cache_read_tokens) == (given, 100)
    assert counted.total_tokens == usage["totalTokens"]


@pytest.mark.parametrize(("total", "cost"), [(0.25, Decimal("0.25")), (0, None)])
def test_a_cost_of_zero_is_no_price(total, cost):
    assert read(ASKED, pi_reply("e2", "e1", "A", cost={"total": total})).last.usage.cost == cost


@pytest.mark.parametrize("stop", ["aborted", "error", "length"])
def test_a_reply_that_was_stopped_is_unfinished(stop):
    assert read(ASKED, pi_reply("e2", "e1", "A", stop=stop)).last.is_unfinished


REASONING = json.dumps({"type": "reasoning", "id": "rs_1", "encrypted_content": "SIGNED"})


@pytest.mark.parametrize(
    ("api", "provider", "block"),
    [
        ("anthropic-messages", "anthropic", {"thinkingSignature": "SIGNED"}),
        ("anthropic-messages", "anthropic", {"thinkingSignature": "SIGNED", "redacted": True}),
        ("bedrock-converse-stream", "bedrock", {"thinkingSignature": "SIGNED"}),
        ("google-vertex", "gemini", {"thinkingSignature": "SIGNED"}),
        ("openai-codex-responses", "openai-responses", {"thinkingSignature": REASONING}),
    ],
)
def test_a_signature_goes_back_only_to_its_provider(api, provider, block):
    thinking = {"type": "thinking", "thinking": "Hm."} | block
    history = read(ASKED, pi_reply("e2", "e1", thinking, "A", api=api))
    bodies = {name: cc.request(history, name, on_loss="ignore") for name in PROVIDERS}
    assert [name for name, body in bodies.items() if b"SIGNED" in body] == [provider]


def test_a_responses_call_has_both_of_its_ids():
    call = {"type": "toolCall", "id": "call_1|fc_1", "name": "f", "arguments": {}}
    history = read(
        ASKED,
        pi_reply("e2", "e1", call, api="openai-responses"),
        pi_said("e3", "e2", "toolResult", "ok", toolCallId="call_1|fc_1"),
    )
    _, made, answer = cc.render(history, "openai-responses")["input"]
    assert (made["id"], made["call_id"], answer["call_id"]) == ("fc_1", "call_1", "call_1")


@pytest.mark.parametrize(
    ("damaged", "path", "left"),
    [
        (pi_said("e2", "gone", "user", "Q2"), "$[2].parentId", ["Q", "Q2"]),
        (pi_said("e2", "e2", "user", "Q2"), "$[2].parentId", ["Q", "Q2"]),
        (pi_said("e2", "e1", "user", 5), "$[2].message.content", ["Q"]),
        (entry("message", "e2", "e1"), "$[2].message", ["Q"]),
        (
            entry("message", "e2", "e1", message={"role": "x", "t": "Q2"}),
            "$[2].message.role",
            ["Q"],
        ),
        (entry("compaction", "e2", "e1"), "$[2].summary", ["Q"]),
    ],
)
def test_a_damaged_entry_is_named_or_else_recovered(damaged, path, left):
    with pytest.raises(cc.FormatError) as caught:
        read(ASKED, damaged)
    assert (caught.value.path, caught.value.line) == (path, 3)
    with pytest.warns(cc.RecoveryWarning):
        assert [message.text for message in read(ASKED, damaged, recover=True)] == left
