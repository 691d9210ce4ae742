"""What each real SDK is made to send, and what comes of its replies."""

import base64
import dataclasses
import json
import os
from typing import Annotated, Literal

import anthropic
import ollama
import openai
import pydantic
import pytest

import chatcodec as cc
from chatcodec import processor as p
from tests.processor.providers import ANTHROPIC, CHAT, GEMINI, KEY, OLLAMA, PROVIDERS, RESPONSES
from tests.processor.scripted import Recorder, get_weather, processor_on

pytestmark = pytest.mark.anyio
each_provider = pytest.mark.parametrize("provider", PROVIDERS, ids=repr)

QUESTION = [cc.UserMessage("Q")]


@dataclasses.dataclass
class City:
    name: str
    people: int = 0


class Tree(pydantic.BaseModel):
    children: list["Tree"] = []


class Scores(pydantic.BaseModel):
    by_name: dict[str, int] = {}


async def sent(provider, server, hyperparameters=None, messages=QUESTION, **options):
    server.replies.append(provider.text('{"name": "Oslo"}'))
    await provider.invoker(server.url, **options).invoke(messages, hyperparameters)
    return server.requests[-1]


def at(data, path):
    for step in path.split("."):
        data = data[int(step) if step.isdigit() else step]
    return data


@each_provider
async def test_a_tool_loop(provider, server):
    server.replies += [provider.call("get_weather", {"city": "Oslo"}), provider.text("Cold.")]
    processor = processor_on(provider.invoker(server.url, tools=[get_weather]))
    output = await processor.process(question="Oslo?")

    assert (output.text, output.usage) == ("Cold.", cc.Usage(10, 4))
    assert output.messages.check() == []
    assert output.message.response is not None
    offered = json.dumps(server.requests[0]["tools"])
    assert all(text in offered for text in ("get_weather", "The weather now.", "A city's name."))
    system, user, call, result = cc.parse(server.requests[1], provider.format)
    assert (system.text, user.text) == ("Be brief.", "Oslo?")
    assert call.tool_calls[0].arguments == {"city": "Oslo"}
    assert json.loads(result.text) == {"celsius": 4}


@each_provider
async def test_a_history_from_elsewhere_passes_the_sdk(provider, server):
    image = cc.Image(b"\x89PNG\r\n\x1a\n\xff\xfe", mime_type="image/png")
    signed = cc.Thinking("Hm.", extensions={"bedrock": {"signature": "abc"}})
    history = [
        cc.UserMessage(["Look \ud83d", image]),
        cc.AssistantMessage(
            [signed, cc.ToolCall("a.b:1", "f", {"n": None}), cc.ToolCall(None, "f")]
        ),
        cc.ToolMessage(
            [cc.ToolResult("a.b:1", "f", [1]), cc.ToolResult(None, "f", "no", is_error=True)]
        ),
        cc.Message("ui-waiting", "..."),
    ]
    request = await sent(provider, server, messages=history, on_loss="ignore")
    arrived = cc.parse(request, provider.format)
    assert arrived.check() == []
    assert (arrived[0].text, arrived[0].files[0].data) == ("Look \ufffd", image.data)
    assert [call.arguments for m in arrived for call in m.tool_calls] == [{"n": None}, {}]


@each_provider
async def test_an_emitter_makes_it_stream(provider, server):
    server.replies.append(provider.stream(provider.events()))
    emitter = Recorder()
    output = await provider.invoker(server.url).invoke(QUESTION, None, emitter)
    assert emitter.events == [p.Event("text", "Hi"), p.Event("text", " there")]
    assert output.text == "Hi there"
    assert not server.requests[0].get("tools")


@pytest.mark.parametrize(
    ("provider", "path"),
    [
        (CHAT, "response_format.json_schema.schema"),
        (RESPONSES, "text.format.schema"),
        (ANTHROPIC, "output_config.format.schema"),
        (GEMINI, "generationConfig.responseJsonSchema"),
        (OLLAMA, "format"),
    ],
    ids=repr,
)
async def test_a_response_schema(provider, path, server):
    server.replies.append(provider.text('{"name": "Oslo"}'))
    output = await provider.invoker(server.url, response_schema=City).invoke(QUESTION)
    assert output.structured_output == City("Oslo")
    assert list(at(server.requests[0], path)["properties"]) == ["name", "people"]

    scores = at(await sent(provider, server, response_schema=Scores), path)
    assert scores["properties"]["by_name"]["additionalProperties"] == {"type": "integer"}
    assert at(await sent(provider, server, response_schema=Tree), path)["type"] == "object"


async def test_openai_is_strict_where_it_can_be(server):
    async def json_schema(schema):
        return (await sent(CHAT, server, response_schema=schema))["response_format"]["json_schema"]

    city = await json_schema(City)
    assert (city["name"], city["strict"]) == ("City", True)
    assert city["schema"]["required"] == ["name", "people"]
    assert (await json_schema(Tree))["strict"] is True
    assert (await json_schema(Scores))["strict"] is False
    loose = {"type": "object", "properties": {"name": {"type": "string"}}}
    assert await json_schema(loose) == {"name": "response", "schema": loose, "strict": False}
    assert (await json_schema(city["schema"]))["strict"] is True


@pytest.mark.parametrize(
    ("provider", "temperature", "top_k"),
    [
        (CHAT, "temperature", "top_k"),
        (ANTHROPIC, "temperature", "top_k"),
        (GEMINI, "generationConfig.temperature", "generationConfig.topK"),
        (OLLAMA, "options.temperature", "options.top_k"),
    ],
    ids=repr,
)
async def test_hyperparameters_reach_the_server(provider, temperature, top_k, server):
    given, defaults = {"temperature": 0.5}, {"temperature": 1, "top_k": 3}
    request = await sent(provider, server, given, default_hyperparameters=defaults)
    assert (at(request, temperature), at(request, top_k)) == (0.5, 3)
    assert given == {"temperature": 0.5}


async def test_a_hyperparameter_with_no_place_is_reported_and_not_sent(server):
    with pytest.warns(cc.LossWarning, match="top_k"):
        request = await sent(RESPONSES, server, {"temperature": 0.5, "top_k": 3})
    assert (request["temperature"], "top_k" in request) == (0.5, False)


async def test_ollama_gets_options_that_its_sdk_does_not_know(server):
    request = await sent(OLLAMA, server, {"min_p": 0.1, "think": True, "options": {"seed": 1}})
    assert (request["options"], request["think"]) == ({"min_p": 0.1, "seed": 1}, True)


async def test_a_providers_own_tools_are_offered_beside_ours(server):
    request = await sent(
        RESPONSES, server, {"tools": [{"type": "web_search"}]}, tools=[get_weather]
    )
    assert [tool["type"] for tool in request["tools"]] == ["function", "web_search"]


@pytest.mark.parametrize(
    ("provider", "key"),
    [(CHAT, "stream"), (CHAT, "n"), (RESPONSES, "input"), (GEMINI, "candidate_count")],
    ids=repr,
)
async def test_hyperparameters_that_cannot_work_are_refused(provider, key, server):
    with pytest.raises(ValueError, match=key):
        await sent(provider, server, {key: 2})
    assert not server.requests


async def test_a_schema_does_not_silently_replace_a_hyperparameter(server):
    with pytest.raises(ValueError, match="follows from the response schema"):
        await sent(CHAT, server, {"response_format": {"type": "text"}}, response_schema=City)
    server.replies.clear()
    request = await sent(RESPONSES, server, {"text": {"verbosity": "low"}}, response_schema=City)
    assert request["text"].keys() == {"verbosity", "format"}


async def test_anthropics_token_limit(server):
    assert (await sent(ANTHROPIC, server))["max_tokens"] == 4096
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 8000}}
    assert (await sent(ANTHROPIC, server, thinking))["max_tokens"] == 12096
    server.replies.append(ANTHROPIC.stream(ANTHROPIC.events()))
    output = await ANTHROPIC.invoker(server.url).invoke(QUESTION, {"max_tokens": 64_000})
    assert output.text == "Hi there"


async def test_ollamas_sdk_loses_nothing_of_a_tools_schema(server):
    def visit(
        city: City,
        tree: Tree,
        days: Annotated[int, pydantic.Field(ge=1)],
        note: str | None,
        by: Literal["bus", "air"],
    ): ...

    parameters = at(await sent(OLLAMA, server, tools=[visit]), "tools.0.function.parameters")
    city, tree, days, note, by = parameters["properties"].values()
    assert city["type"] == tree["type"] == "object"
    assert '"people":{' in city["description"]
    assert "Tree" in parameters["$defs"]
    assert days == {"type": "integer", "description": 'Schema: {"minimum":1}'}
    assert note == {"type": ["string", "null"]}
    assert by == {"type": "string", "enum": ["bus", "air"]}


async def test_an_image_whose_base64_spells_a_path_reads_no_file(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "password").write_text("private")
    image = cc.Image(base64.b64decode("password"), mime_type="image/png")
    request = await sent(OLLAMA, server, messages=[cc.UserMessage(["Q", image])])
    assert request["messages"][0]["images"] == ["password"]


async def test_file_root_and_on_loss_are_renders(server, tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    messages = [cc.UserMessage(["Q", cc.Image(path=tmp_path / "a.png")])]
    assert "iVBORw0KGgo=" in str(await sent(CHAT, server, messages=messages, file_root=tmp_path))
    with pytest.raises(cc.LossError):
        await sent(CHAT, server, messages=messages, on_loss="raise")


def test_a_sync_client_is_refused(server):
    for invoker, client in [
        (p.OpenAIChatInvoker, openai.OpenAI(base_url=server.url, api_key=KEY)),
        (p.AnthropicInvoker, anthropic.Anthropic(base_url=server.url, api_key=KEY)),
        (p.OllamaInvoker, ollama.Client(server.url)),
        (p.GeminiInvoker, CHAT.client(server.url, 1)),
    ]:
        with pytest.raises(TypeError, match="needs the async client"):
            invoker("a-model", client=client)


@pytest.mark.parametrize(
    ("provider", "url_variable", "key_variable"),
    [
        (CHAT, "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        (ANTHROPIC, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        (GEMINI, "GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY"),
        (OLLAMA, "OLLAMA_HOST", "OLLAMA_API_KEY"),
    ],
    ids=repr,
)
async def test_without_a_client_it_makes_one(
    provider, url_variable, key_variable, server, monkeypatch
):
    monkeypatch.setenv(url_variable, server.url)
    monkeypatch.setenv(key_variable, KEY)
    server.replies.append(provider.text("Hi"))
    async with provider.invoker_class("a-model") as invoker:
        assert base_url_of(invoker.client).startswith(server.url)
        assert (await invoker.invoke(QUESTION)).text == "Hi"


@pytest.mark.parametrize("invoker_class", [p.OpenAIChatInvoker, p.GeminiInvoker])
def test_a_missing_key_is_an_auth_error(invoker_class, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    with pytest.raises(p.ProviderAuthError):
        invoker_class("a-model")


def base_url_of(client):
    if hasattr(client, "aio"):
        return client._api_client._http_options.base_url
    return str(client._client.base_url if hasattr(client, "ps") else client.base_url)


async def test_a_given_client_stays_open(server):
    async with CHAT.invoker(server.url) as invoker:
        pass
    assert not invoker.client.is_closed()
