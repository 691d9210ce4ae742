"""What a bridge does with errors, with a client's tools, and with signatures."""

import json
from itertools import product

import anthropic
import botocore.exceptions
import ollama
import openai
import pytest
from google import genai

import chatcodec as cc
from tests.exchange.wire import PROVIDERS, frames, text_events

QUESTION = [cc.UserMessage("Hi")]
THOUGHT = cc.Thinking("Hm.", extensions={"anthropic": {"signature": "c2lnbmVk"}})
SDK_ERRORS = (
    openai.APIError,
    anthropic.APIError,
    genai.errors.APIError,
    ollama.ResponseError,
    botocore.exceptions.ClientError,
)
FULL_WINDOW = {
    "openai-chat": {"error": {"message": "Too much.", "code": "context_length_exceeded"}},
    "openai-responses": {"error": {"message": "Your input exceeds the context window."}},
    "anthropic": {
        "type": "error",
        "error": {"message": "prompt is too long: 9000 tokens > 8000 maximum"},
    },
    "gemini": {"error": {"message": "The input token count (9000) exceeds the maximum (8000)."}},
    "ollama": {"error": "prompt too long; exceeded max context length"},
    "bedrock": {"message": "Input is too long for requested model."},
}
# What each client's programs look for.
SIGNS_OF_A_FULL_WINDOW = {
    "openai-chat": "context_length_exceeded",
    "openai-responses": "context_length_exceeded",
    "anthropic": "prompt is too long",
    "gemini": "input token count",
    "ollama": "prompt too long",
    "bedrock": "input is too long",
}


def raised(sdk, stream=False):
    with pytest.raises(SDK_ERRORS) as caught:
        sdk.ask([sdk.user("Hi")], stream)
    return caught.value


def answered(bridge, message, provider, stream):
    """The reply that the client reads, when the provider gives this message."""
    client = bridge._client.name
    if not stream:
        return cc.loads(bridge.reply(cc.reply(message, provider)), format=client).last
    accumulator = cc.Accumulator(client)
    accumulator.feed_bytes(bridge.feed(cc.Emitter(provider).end(message)) + bridge.feed(b""))
    return accumulator.message()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("client", "name"),
    [
        ("openai-chat", "RateLimitError"),
        ("openai-responses", "RateLimitError"),
        ("anthropic", "RateLimitError"),
        ("gemini", "ClientError"),
        ("ollama", "ResponseError"),
        ("bedrock", "ThrottlingException"),
    ],
)
def test_an_sdk_raises_its_own_class_with_the_providers_words(gateway, client, name, stream):
    body = b'{"error":{"message":"Slow down, sk-abcdefgh12345678."}}'
    error = raised(gateway.prepare(client, "openai-chat", body, 429), stream)
    assert type(error).__name__ == name
    assert "Slow down" in str(error)
    assert "abcdefgh" not in str(error)


@pytest.mark.parametrize(("client", "provider"), list(product(PROVIDERS, PROVIDERS)))
def test_a_full_window_is_known_as_one(gateway, client, provider):
    error = raised(gateway.prepare(client, provider, FULL_WINDOW[provider], 400))
    assert SIGNS_OF_A_FULL_WINDOW[client] in str(error).lower()


def test_a_streaming_responses_client_gets_a_full_window_as_an_event(gateway):
    client = gateway.prepare("openai-responses", "anthropic", FULL_WINDOW["anthropic"], 400)
    *_, last = client.sdk.responses.create(model="m", input="Hi", stream=True)
    assert (last.type, last.response.error.code) == ("response.failed", "context_length_exceeded")


@pytest.mark.parametrize(("client", "provider"), list(product(PROVIDERS, PROVIDERS)))
@pytest.mark.parametrize("rest", [[], [b"\1damage\n\n" * 3]])
def test_an_sdk_learns_of_a_stream_that_is_cut_or_damaged(gateway, client, provider, rest):
    half = frames(text_events(provider, list("abcdef")), provider)[:5]
    sdk = gateway.prepare(client, provider, half + rest)
    if client == "openai-responses":  # Its SDK raises for no event.
        assert sdk.ask([sdk.user("Hi")], True).stop == "failed"
    else:
        raised(sdk, stream=True)
    assert gateway.bridge.message().is_unfinished


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("provider", ["openai-chat", "anthropic", "gemini", "bedrock", "ollama"])
def test_codex_sees_its_custom_and_namespaced_tools(provider, stream):
    function = {
        "type": "function",
        "name": "read",
        "parameters": {"type": "object", "properties": {}},
    }
    tools = [
        {
            "type": "custom",
            "name": "apply_patch",
            "format": {"type": "grammar", "syntax": "lark", "definition": "start: /.+/"},
        },
        {"type": "namespace", "name": "files", "description": "", "tools": [function]},
        {"type": "namespace", "name": "mail", "description": "", "tools": [function]},
    ]
    body = {"model": "m", "input": "Hi", "tools": tools, "stream": stream}
    bridge = cc.Bridge("openai-responses", provider, on_loss="ignore")
    patch, _, mail = (it.name for it in cc.Request.loads(bridge.request(body), provider).tools)
    calls = [cc.ToolCall("a", patch, {"input": "*** Begin"}), cc.ToolCall("b", mail, {})]
    reply = answered(bridge, cc.AssistantMessage(calls), provider, stream)
    first, second = items = cc.render([reply], "openai-responses")["input"]
    assert (first["type"], first["name"], first["input"]) == (
        "custom_tool_call",
        "apply_patch",
        "*** Begin",
    )
    assert (second["name"], second["namespace"]) == ("read", "mail")

    results = [
        {"type": f"{it['type']}_output", "call_id": it["call_id"], "output": "ok"} for it in items
    ]
    body["input"] = [{"role": "user", "content": "Hi"}, *items, *results]
    sent = cc.Bridge("openai-responses", provider, on_loss="ignore").request(body)
    again = cc.loads(sent, format=provider)[1].tool_calls
    assert [(it.name, it.arguments) for it in again] == [(it.name, it.arguments) for it in calls]


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_sees_its_own_names_and_ids_that_are_new(stream):
    tool = cc.ToolSpec("files.read", parameters={"type": "object", "properties": {"a b": {}}})
    earlier = [
        cc.AssistantMessage(cc.ToolCall("one", "files.read", {})),
        cc.ToolMessage(cc.ToolResult("one", "files.read", "ok")),
    ]
    bridge = cc.Bridge("gemini", "anthropic", on_loss="ignore")
    sent = bridge.request(cc.request(QUESTION + earlier, "gemini", tools=[tool]), stream=stream)
    [spec] = cc.Request.loads(sent, "anthropic").tools
    [argument] = spec.parameters["properties"]
    assert (spec.name, argument) != ("files.read", "a b")
    given = cc.AssistantMessage(cc.ToolCall("one", spec.name, {argument: 1}))
    [call] = answered(bridge, given, "anthropic", stream).tool_calls
    assert (call.name, call.arguments) == ("files.read", {"a b": 1})
    assert call.id not in (None, "one")
    assert bridge.message().tool_calls[0].id == call.id


def test_claude_codes_billing_header_stays_with_anthropic():
    system = "x-anthropic-billing-header: cc_version=2\nYou are Claude Code."
    body = cc.request([cc.SystemMessage(system), *QUESTION], "anthropic", max_tokens=9)
    assert (
        cc.loads(cc.Bridge("anthropic", "openai-chat").request(body))[0].text
        == "You are Claude Code."
    )
    assert cc.loads(cc.Bridge("anthropic", "anthropic").request(body))[0].text == system


def second_turn(client, stream=False):
    bridge = cc.Bridge(client, "anthropic")
    bridge.request(cc.request(QUESTION, client), stream=stream)
    reply = answered(bridge, cc.AssistantMessage([THOUGHT, "Hello."]), "anthropic", stream)
    return cc.request([*QUESTION, reply, cc.UserMessage("More.")], client)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("client", ["openai-chat", "openai-responses", "gemini", "bedrock"])
def test_a_wrapped_signature_reaches_only_its_provider(client, stream):
    body = second_turn(client, stream)
    assert b"Y2hhdGNvZGVj" in body
    for provider in PROVIDERS:
        sent = cc.Bridge(client, provider, on_loss="ignore").request(body)
        assert b"Y2hhdGNvZGVj" not in sent
        assert (b"c2lnbmVk" in sent) == (provider == "anthropic")


@pytest.mark.parametrize("client", ["openai-chat", "openai-responses", "gemini", "bedrock"])
def test_a_damaged_signature_is_dropped_and_reported(client):
    body, losses = second_turn(client).replace(b"Y2hhdGNvZGVj", b"Y2hhdGNvZGVjAAAA"), []
    sent = cc.Bridge(client, "anthropic", on_loss=losses.append).request(body)
    assert "damaged or forged" in str(losses[0])
    assert json.loads(sent)["messages"][1]["content"] in (
        "Hello.",
        [{"type": "text", "text": "Hello."}],
    )


def test_ollama_has_no_place_for_a_signature():
    with pytest.warns(cc.LossWarning, match="signatures"):
        second_turn("ollama")
