"""Requests with many tools, and streams: against the JSON libraries and real converters."""

import os
from functools import partial

import orjson
import pytest

import chatcodec as cc
from benches import report
from benches.bodies import PROVIDERS, dialogue, next_provider
from benches.events import chunks_of, events_of
from benches.peers import UNTYPED_CODECS, over, parsing, parsing_and_printing

# Without these, importing LiteLLM or translating with it downloads tables.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
for table in ("ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"):
    os.environ[f"LITELLM_LOCAL_{table}"] = "True"

FIELD = {"type": "string", "description": "What to look for, in the user's words."}
SCHEMA = {
    "type": "object",
    "properties": {f"field_{number}": FIELD for number in range(6)},
    "required": ["field_0"],
}
DESCRIPTION = "Finds an order, and says where it is. " * 5
TOOLS = [cc.ToolSpec(f"tool_{number}", DESCRIPTION, SCHEMA) for number in range(30)]
OPTIONS = {"model": "m", "max_tokens": 1024, "on_loss": "ignore"}
REPEATS = 100
STREAMED = (
    b'{"model":"m","max_tokens":16,"stream":true,"messages":[{"role":"user","content":"Hi"}]}'
)


@pytest.fixture
def corpus(request):
    return request.config.getoption("--corpus")


@pytest.mark.parametrize("format", PROVIDERS)
def test_tools(best_of, corpus, format):
    history = dialogue(corpus, "chat", 3)
    theirs = cc.request(history, next_provider(format), tools=TOOLS, **OPTIONS)
    bodies = [orjson.loads(cc.request(history, format, tools=TOOLS, **OPTIONS))] * REPEATS

    def fresh_tools():
        parsed = map(orjson.loads, [theirs] * REPEATS)
        return [body.get("toolConfig", body)["tools"] for body in parsed]

    def requests(lists):
        return [cc.request(history, format, tools=tools, **OPTIONS) for tools in lists]

    assert requests(fresh_tools())[0].count(b"field_5") == len(TOOLS)
    printing = {name: over(dump, bodies) for name, (_, dump) in UNTYPED_CODECS.items()}
    report.add_case("tools", "30 tools", best_of(requests, printing, fresh=fresh_tools), format)


@pytest.mark.parametrize("format", PROVIDERS)
def test_bridged_request(best_of, corpus, format):
    client = next_provider(format)
    body = cc.request(dialogue(corpus, "chat", 3), client, tools=TOOLS, **OPTIONS)
    bodies = [body.replace(b"Finds", b"F%04d" % number) for number in range(REPEATS)]

    def bridged(data):
        return cc.Bridge(client, format, on_loss="ignore").request(data, model="m")

    assert bridged(body).count(b"field_5") == len(TOOLS)
    seconds = best_of(over(bridged, bodies), parsing_and_printing(bodies))
    report.add_case("bridge", "30 tools", seconds, format)


@pytest.fixture(params=["chat", "multilingual"])
def stream(request, corpus, format):
    """The style, the pieces of text, our chunks, and each event's JSON for the peers."""
    text = " ".join(it.text for it in dialogue(corpus, request.param, 400) if it.is_assistant)
    pieces = [text[at : at + 5] for at in range(0, 4000, 5)]
    events = events_of(format, pieces)
    return request.param, pieces, chunks_of(format, events), list(map(orjson.dumps, events))


@pytest.mark.parametrize("format", PROVIDERS)
def test_reading_a_stream(best_of, format, stream):
    style, pieces, chunks, events = stream

    def read():
        accumulator = cc.Accumulator(format)
        over(accumulator.feed_bytes, chunks)()
        return accumulator.message().text

    assert read() == "".join(pieces)
    seconds = best_of(read, parsing(events), rounds=15)
    report.add_case("stream read", style, seconds, format)


@pytest.mark.parametrize("format", PROVIDERS)
def test_bridging_a_stream(best_of, format, stream):
    style, pieces, chunks, events = stream

    def bridged():
        bridge = cc.Bridge("openai-chat" if format == "anthropic" else "anthropic", format)
        bridge.request(STREAMED)
        return over(bridge.feed, chunks)()

    assert sum(map(bool, bridged())) >= len(pieces)
    seconds = best_of(bridged, parsing_and_printing(events), rounds=15)
    report.add_case("stream bridge", style, seconds, format)


def with_litellm(body, client):
    """Its translation alone, without the routing and logging of `completion`."""
    from litellm import AnthropicConfig
    from litellm.llms.anthropic.messages.adapters import transformation

    if client == "anthropic":
        adapter = transformation.LiteLLMAnthropicMessagesAdapter()
        return adapter.translate_anthropic_to_openai(body)[0]
    config, model, messages = AnthropicConfig(), body.pop("model"), body.pop("messages")
    parameters = config.map_openai_params(body, {}, model, drop_params=False)
    return config.transform_request(model, messages, parameters, {}, {})


def with_rosetta(body, client):
    from llm_rosetta import convert

    names = ["openai_chat", "anthropic"]
    return convert(body, *(names if client == "anthropic" else reversed(names)))


@pytest.mark.parametrize("count", [4, 40, 200, 2000])
@pytest.mark.parametrize("clients", [("anthropic", "openai-chat"), ("openai-chat", "anthropic")])
def test_against_converters(best_of, figure, corpus, clients, count):
    client, provider = clients
    options = OPTIONS | {"model": "claude-sonnet-4-5"}
    body = cc.request(dialogue(corpus, "agent", count - 1), client, tools=TOOLS, **options)
    bodies = [body] * max(1, 100 // count)

    def bridged(data):
        return cc.Bridge(client, provider, on_loss="ignore").request(data)

    def converted(convert, data):
        return orjson.dumps(convert(orjson.loads(data), client))

    others = {"LiteLLM": partial(converted, with_litellm)}
    others["llm-rosetta"] = partial(converted, with_rosetta)
    calls = sum(len(message.tool_calls) for message in cc.loads(body))
    for translate in (bridged, *others.values()):
        translated = cc.Request.loads(translate(body), provider)
        assert len(translated.tools) == len(TOOLS)
        assert sum(len(message.tool_calls) for message in translated.messages) == calls
    seconds = best_of(over(bridged, bodies), {k: over(it, bodies) for k, it in others.items()})
    for name, at_least in (("LiteLLM", 20), ("llm-rosetta", 10)):
        label = f"{name}'s time over ours, {client} to {provider}, {count:,} messages, 30 tools"
        figure(label, seconds[name] / seconds["chatcodec"], "x", at_least=at_least)
