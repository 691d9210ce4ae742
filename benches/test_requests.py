"""Each provider's requests, against JSON libraries that check and convert nothing."""

import re
from functools import partial

import orjson
import pytest
from langchain_core.messages import convert_to_messages, convert_to_openai_messages

import chatcodec as cc
from benches import report
from benches.bodies import LIVE, PROVIDERS, bodies_of, next_provider
from benches.histories import STYLES, compact
from benches.peers import UNTYPED_CODECS, over, parsing, parsing_and_printing


def requests_of(config, format, kind):
    return list(map(compact, bodies_of(config, format, kind)))


@pytest.fixture(scope="module", params=PROVIDERS)
def format(request):
    return request.param


@pytest.fixture(scope="module", params=[*STYLES, *LIVE, "recorded"])
def case(request, format):
    return request.param, requests_of(request.config, format, request.param)


def stored(requests, format):
    return [cc.dumps(cc.loads(data, format=format)) for data in requests]


def add_case(row, kind, seconds, format):
    """The recorded requests, of a few messages each, have rows of their own."""
    report.add_case(f"short {row}" if kind == "recorded" else row, kind, seconds, format)


def test_in(best_of, format, case):
    kind, requests = case
    seconds = best_of(over(partial(cc.loads, format=format), requests), parsing(requests))
    add_case("in", kind, seconds, format)


@pytest.mark.parametrize(("row", "function"), [("out", cc.dumps), ("render", cc.render)])
def test_writing(best_of, format, case, row, function):
    kind, requests = case
    bodies, write = (
        list(map(orjson.loads, requests)),
        partial(function, format=format, on_loss="ignore"),
    )
    printing = {name: over(dump, bodies) for name, (_, dump) in UNTYPED_CODECS.items()}
    seconds = best_of(
        lambda histories: [write(history) for history in histories],
        printing if row == "out" else parsing(requests),
        fresh=over(cc.loads, stored(requests, format)),
    )
    add_case(row, kind, seconds, format)


def test_translate(best_of, format, case):
    kind, requests = case
    target = next_provider(format)

    def translate(data):
        return cc.dumps(cc.loads(data, format=format), format=target, on_loss="ignore")

    seconds = best_of(over(translate, requests), parsing_and_printing(requests))
    add_case("translate", kind, seconds, format)


@pytest.mark.parametrize("kind", LIVE)
def test_agent_turn(best_of, request, format, kind):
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
    add_case("agent-turn", kind, best_of(turn, parsing_and_printing(requests)), format)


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
