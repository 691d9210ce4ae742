"""Each provider's requests, against JSON libraries that check and convert nothing."""

import base64
import json
import random
import re
from functools import partial
from pathlib import Path

import msgspec
import orjson
import pytest
import ssrjson
from langchain_core.messages import convert_to_messages, convert_to_openai_messages

import chatcodec as cc
from benches import report
from benches.histories import STYLES, History, compact
from chatcodec.declarations import PROVIDERS

PEERS = {
    "msgspec": (msgspec.json.decode, msgspec.json.encode),
    "orjson": (orjson.loads, orjson.dumps),
    "ssrjson": (ssrjson.loads, ssrjson.dumps_to_bytes),
}
LIVE = {"live, 200": 200, "live, 2,000": 2000}
THOUGHT = 'The order comes first, and then the "answer".\n' * 3


def with_thinking(message, format):
    """A reply as this provider's reasoning model gives it."""
    signature = base64.b64encode(random.randbytes(240)).decode()
    if format == "gemini":
        first, *rest = message.parts
        signed = first.replace(extensions={format: {"thoughtSignature": signature}})
        return message.replace(parts=[signed, *rest])
    said = {"signature": signature} if format in ("anthropic", "bedrock") else {}
    if format == "openai-responses":
        said = {"id": f"rs_{random.randbytes(16).hex()}", "encrypted_content": signature}
    return message.replace(parts=[cc.Thinking(THOUGHT, extensions={format: said}), *message.parts])


def requests_of(config, format, kind):
    if kind == "recorded":
        folder = config.getoption("--recorded") or pytest.skip("needs --recorded")
        lines = (Path(folder) / f"{format}.jsonl").read_bytes().splitlines()
        return [compact(json.loads(line)["request"]) for line in lines]
    style = "agent" if kind in LIVE else kind
    history = cc.loads(History(config.getoption("--corpus"), style, LIVE.get(kind, 2000)).stored)
    said = [message for message in history if not message.is_system]
    if kind in LIVE:
        said = [with_thinking(m, format) if m.is_assistant and m.parts else m for m in said]
    history = cc.MessageList([cc.SystemMessage("Be brief."), *said]).repair()
    return [cc.request(history, format, model="m", cache=kind in LIVE, on_loss="ignore")]


@pytest.fixture(scope="module", params=PROVIDERS)
def format(request):
    return request.param


@pytest.fixture(scope="module", params=[*STYLES, *LIVE, "recorded"])
def case(request, format):
    return request.param, requests_of(request.config, format, request.param)


def over(work, items):
    return lambda: [work(item) for item in items]


def parsing(requests):
    return {name: over(parse, requests) for name, (parse, _) in PEERS.items()}


def parsing_and_printing(requests):
    return {
        name: over(lambda data, codec=codec: codec[1](codec[0](data)), requests)
        for name, codec in PEERS.items()
    }


def stored(requests, format):
    return [cc.dumps(cc.loads(data, format=format)) for data in requests]


def test_in(race, format, case):
    kind, requests = case
    seconds = race(over(partial(cc.loads, format=format), requests), parsing(requests), 15)
    report.add_case("in", kind, seconds, format)


def test_out(race, format, case):
    kind, requests = case
    histories, bodies = map(cc.loads, stored(requests, format)), list(map(json.loads, requests))
    ours = over(partial(cc.dumps, format=format, on_loss="ignore"), list(histories))
    printing = {name: over(write, bodies) for name, (_, write) in PEERS.items()}
    report.add_case("out", kind, race(ours, printing, 15), format)


def test_render(race, format, case):
    kind, requests = case
    histories = list(map(cc.loads, stored(requests, format)))
    ours = over(partial(cc.render, format=format, on_loss="ignore"), histories)
    report.add_case("render", kind, race(ours, parsing(requests), 15), format)


def test_translate(race, format, case):
    kind, requests = case
    target = PROVIDERS[PROVIDERS.index(format) - 1]

    def translate(data):
        return cc.dumps(cc.loads(data, format=format), format=target, on_loss="ignore")

    seconds = race(over(translate, requests), parsing_and_printing(requests), 15)
    report.add_case("translate", kind, seconds, format)


@pytest.mark.parametrize("kind", LIVE)
def test_agent_turn(race, request, format, kind):
    requests = requests_of(request.config, format, kind)
    [data] = stored(requests, format)
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
    tools = [cc.ToolSpec(name, "Looks it up.", schema) for name in "abcde"]

    def turn():
        history = cc.loads(data)
        history.append(cc.UserMessage("What next?"))
        fitted = history.repair().fit(10_000_000)
        options = {"model": "m", "max_tokens": 1024, "tools": tools, "cache": True}
        return cc.request(fitted, format, on_loss="ignore", **options)

    assert len(turn()) > 0.9 * len(requests[0])
    report.add_case("agent-turn", kind, race(turn, parsing_and_printing(requests), 15), format)


def test_translation_against_langchain(race, figure, request):
    [data] = requests_of(request.config, "anthropic", "agent")
    # LangChain refuses a result with no content.
    data = re.sub(rb'("tool_use_id":"[^"]*")}', rb'\1,"content":""}', data)

    def with_langchain():
        messages = convert_to_messages(orjson.loads(data)["messages"])
        return orjson.dumps({"messages": convert_to_openai_messages(messages)})

    def with_chatcodec():
        return cc.dumps(cc.loads(data), format="openai-chat")

    for translated in (with_langchain(), with_chatcodec()):
        assert translated.count(b'"tool_call_id"') == data.count(b'"tool_use_id"') > 0
    seconds = race(with_chatcodec, {"langchain": with_langchain})
    ratio = seconds["langchain"] / seconds["chatcodec"]
    figure("LangChain's time over ours, from Anthropic to OpenAI chat", ratio, "x")
