"""Recorded traffic, replayed on loopback through each real SDK."""

import json

import pytest

import chatcodec as cc
from chatcodec.processor import BaseInvokerError
from tests.processor.loopback import json_reply
from tests.processor.providers import GEMINI, OLLAMA, PROVIDERS
from tests.processor.scripted import Recorder

pytestmark = pytest.mark.anyio


def recorded(shared, provider):
    lines = (shared / "samples/providers" / f"{provider.format}.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def essence(message):
    """Without call ids, which Ollama's SDK has no field for."""
    calls = [(call.name, call.arguments) for call in message.tool_calls]
    media = [part.data for part in message.files]
    return message.role, message.text, message.reasoning_content or "", calls, media


def reply_without_sdk(provider, case):
    if "response" in case:
        return cc.parse(case["response"], provider.format).last
    accumulator = cc.Accumulator(provider.format)
    for event in case["events"]:
        accumulator.feed(event)
    return accumulator.message()


@pytest.mark.parametrize("provider", PROVIDERS, ids=repr)
async def test_every_recorded_exchange(provider, shared, server):
    invoker = provider.invoker(server.url)
    cases = recorded(shared, provider)
    assert len(cases) > 30
    for case in cases:
        history = cc.parse(case["request"], provider.format)
        events = case.get("events")
        emitter = Recorder() if events else None
        server.replies.append(provider.stream(events) if events else json_reply(case["response"]))
        is_queued = case.get("response", {}).get("status") == "queued"
        is_blocked = "blockReason" in case.get("response", {}).get("promptFeedback", {})
        if is_queued or is_blocked or any(event.get("error") for event in events or ()):
            with pytest.raises(BaseInvokerError):
                await invoker.invoke(history, None, emitter)
            continue

        output = await invoker.invoke(history, None, emitter)

        expected = reply_without_sdk(provider, case)
        assert essence(output.message) == essence(expected), case["source"]
        assert output.message.usage == expected.usage, case["source"]
        sent = cc.parse(server.requests[-1], provider.format)
        rendered = cc.parse(cc.render(history, provider.format), provider.format)
        assert list(map(essence, sent)) == list(map(essence, rendered)), case["source"]
        if emitter:
            for kind, cls in (("text", cc.Text), ("thinking", cc.Thinking)):
                whole = "".join(part.text for part in output.message.parts if type(part) is cls)
                assert "".join(emitter.values(kind)).split() == whole.split(), case["source"]


async def test_geminis_signatures_go_back_through_its_sdk(shared, server):
    def signatures(parts):
        found = (part.get("thoughtSignature", "") for part in parts)
        return [each.replace("-", "+").replace("_", "/") for each in found if each]

    invoker, checked = GEMINI.invoker(server.url), 0
    for case in recorded(shared, GEMINI):
        [candidate] = case.get("response", {}).get("candidates", [{}])
        parts = candidate.get("content", {}).get("parts", [])
        if signatures(parts) and "REDACTED" not in str(parts):
            server.replies += [json_reply(case["response"]), GEMINI.text("Done")]
            history = cc.MessageList([cc.UserMessage("Q")])
            history += (await invoker.invoke(history)).messages
            await invoker.invoke(cc.loads(cc.dumps(history)).repair())
            assert signatures(server.requests[-1]["contents"][1]["parts"]) == signatures(parts)
            checked += 1
    assert checked > 10


async def test_ollamas_replies_match_the_recording(shared, server):
    invoker = OLLAMA.invoker(server.url)
    for case in recorded(shared, OLLAMA):
        events = case.get("events") or [case["response"]]
        server.replies.append(OLLAMA.stream(events))
        output = await invoker.invoke([cc.UserMessage("Q")], None, Recorder())
        messages = [event["message"] for event in events]
        names = [call["function"]["name"] for m in messages for call in m.get("tool_calls", ())]
        assert output.text == "".join(message["content"] for message in messages)
        assert [call.name for call in output.tool_calls] == names
        assert output.usage.output_tokens == events[-1].get("eval_count", 0)
