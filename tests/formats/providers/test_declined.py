"""One of Anthropic's models declines in the middle of a reply, and another takes over."""

import json

import pytest

import chatcodec as cc
from chatcodec import reference
from chatcodec.declarations import PROVIDERS
from tests.formats.providers.rules import check_rules

ASKED = {"role": "user", "content": "Scan it."}
HANDOVER = {"type": "fallback", "from": {"model": "first"}, "to": {"model": "second"}}


def call(id, kind="tool_use"):
    return {"type": kind, "id": id, "name": "scan", "input": {"host": id}}


DROPPED = [
    {"type": "thinking", "thinking": "Try it.", "signature": "Zmlyc3Q="},
    {"type": "redacted_thinking", "data": "c2VjcmV0"},
    {"type": "connector_text", "text": "Next."},
    call("open", "server_tool_use"),
    call("declined"),
]
KEPT = [
    {"type": "text", "text": "Scanning."},
    call("done", "server_tool_use"),
    {"type": "web_search_tool_result", "tool_use_id": "done", "content": []},
    HANDOVER,
    {"type": "thinking", "thinking": "Try another.", "signature": "c2Vjb25k"},
    call("served"),
]
MESSAGE = {"role": "assistant", "content": DROPPED + KEPT}
REPLY = MESSAGE | {"type": "message", "model": "second", "stop_reason": "tool_use"}


def streamed():
    accumulator = cc.Accumulator("anthropic")
    accumulator.feed({"type": "message_start", "message": {"model": "first", "content": []}})
    for index, block in enumerate(DROPPED + KEPT):
        accumulator.feed({"type": "content_block_start", "index": index, "content_block": block})
        accumulator.feed({"type": "content_block_stop", "index": index})
    accumulator.feed({"type": "message_delta", "delta": {"stop_reason": "tool_use"}})
    accumulator.feed({"type": "message_stop"})
    return accumulator.message()


WAYS = {
    "stream": streamed,
    "reply": lambda: cc.loads(json.dumps(REPLY)).last,
    "request": lambda: cc.parse([ASKED, MESSAGE], "anthropic").last,
}


@pytest.mark.parametrize("way", WAYS)
def test_what_the_model_that_declined_made_is_stored_but_neither_run_nor_sent(way):
    reply, hosts, losses = WAYS[way](), [], []
    results = [run() for run in reply.functions({"scan": lambda host: hosts.append(host) or "ok"})]
    assert (hosts, len(reply.parts)) == (["served"], len(DROPPED + KEPT))
    history = [cc.UserMessage("Scan it."), reply, cc.ToolMessage(results)]
    _, said, answered = cc.render(history, "anthropic", on_loss=losses.append)["messages"]
    assert said["content"] == KEPT
    assert [block["tool_use_id"] for block in answered["content"]] == ["served"]
    assert losses
    for format in PROVIDERS:
        request = cc.render(history, format, on_loss="ignore")
        check_rules(request, format)
        assert "declined" not in json.dumps(request)


def test_a_streamed_reply_names_the_model_that_took_over():
    assert streamed().model == "second"


@pytest.mark.parametrize("answered", [["served"], ["declined", "served"]])
def test_a_call_that_has_run_stays_with_its_result_in_both_backends(answered):
    results = [{"type": "tool_result", "tool_use_id": id, "content": "ok"} for id in answered]
    data = json.dumps({"messages": [ASKED, MESSAGE, {"role": "user", "content": results}]})
    reply = cc.loads(data, format="anthropic")[1]
    assert [each.id for each in reply.tool_calls] == answered
    expected = reference.loads(data, format="anthropic")[1].replace(id=reply.id)
    assert reply.to_json() == expected.to_json()
