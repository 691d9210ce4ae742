"""The bytes that go through OpenAI's and Anthropic's clients, on transports in this process."""

import functools
import json
from unittest import mock

import anthropic
import httpx2
import openai
import pytest

import chatcodec as cc
from chatcodec import processor as p
from tests.processor.providers import ANTHROPIC, CHAT, KEY, PROVIDERS, RESPONSES
from tests.processor.scripted import Recorder, get_weather

pytestmark = pytest.mark.anyio
each_provider = pytest.mark.parametrize("provider", [CHAT, RESPONSES, ANTHROPIC], ids=repr)

HISTORY = [
    cc.SystemMessage("Be brief."),
    cc.UserMessage("Oslo?"),
    cc.AssistantMessage(tool_calls=[cc.ToolCall("call:1", "get_weather", {"city": "Oslo"})]),
    cc.ToolMessage(cc.ToolResult("call:1", "get_weather", 4)),
]


class Wire:
    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []
        self.options = {"http_client": httpx2.AsyncClient(transport=httpx2.MockTransport(self))}

    def __call__(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0)
        headers = {"content-type": reply.content_type, "retry-after-ms": "1"}
        return httpx2.Response(reply.status, content=reply.body, headers=headers)

    def client(self, provider, **options):
        cls = anthropic.AsyncAnthropic if provider is ANTHROPIC else openai.AsyncOpenAI
        return cls(api_key=KEY, **self.options, **options)

    @property
    def body(self):
        return json.loads(self.requests[-1].content)


@each_provider
async def test_the_client_posts_the_bytes_of_request_and_retries_them(provider):
    wire = Wire(provider.error(500), provider.text("Cold."))
    client, tools = wire.client(provider), [p.Tool(get_weather)]
    given = {"max_tokens": 9} if provider is ANTHROPIC else {}
    invoker = provider.invoker_class("m", client=client, tools=tools)
    with mock.patch.object(client, "post", wraps=client.post) as post:
        assert (await invoker.invoke(HISTORY, given | {"top_p": 1})).text == "Cold."
    expected = cc.request(HISTORY, provider.format, model="m", tools=tools, top_p=1, **given)
    assert wire.body == json.loads(expected)
    assert [each.content for each in wire.requests] == [post.call_args.kwargs["content"]] * 2


@each_provider
@pytest.mark.parametrize("is_streamed", [False, True])
async def test_the_server_gets_what_the_sdk_would_have_sent(provider, is_streamed):
    reply = provider.stream(provider.events()) if is_streamed else provider.text("Hi there")
    wire, seen = Wire(reply, reply), []
    options = {
        "extra_headers": {"x-trace": "1"},
        "extra_query": {"q": "2"},
        "extra_body": {"top_k": 3, "model": "other"},
        "timeout": 7,
        "unknown": {"a": None},
        "tools": [{"type": "web_search"}],
    } | ({"workspace_id": "w"} if provider is ANTHROPIC else {})
    for is_wrapped in (False, True):
        invoker = provider.invoker_class("m", client=wire.client(provider), tools=[get_weather])
        if is_wrapped:  # As tracing libraries do.
            create = invoker._resource.create
            invoker._resource.create = functools.wraps(create)(
                lambda create=create, **arguments: seen.append(arguments) or create(**arguments)
            )
        output = await invoker.invoke(HISTORY, options, Recorder() if is_streamed else None)
        assert output.text == "Hi there"
    ours, theirs = wire.requests
    assert json.loads(ours.content) == json.loads(theirs.content)
    assert (ours.url, ours.extensions["timeout"]) == (theirs.url, theirs.extensions["timeout"])
    assert dict(ours.headers) | {"content-length": ""} == {**theirs.headers, "content-length": ""}
    assert "Oslo?" in json.dumps(seen)


async def test_the_sdks_marks_and_a_system_prompt_among_the_hyperparameters():
    wire = Wire(ANTHROPIC.text("Hi"))
    invoker = p.AnthropicInvoker("m", client=wire.client(ANTHROPIC))
    await invoker.invoke(HISTORY[1:], {"system": "Given.", "metadata": anthropic.omit})
    assert (wire.body["system"], "metadata" in wire.body) == ("Given.", False)


async def test_middleware_still_reads_the_body():
    wire, seen = Wire(ANTHROPIC.text("Hi")), []

    async def middleware(request, call_next):
        seen.append(request.json)
        return await call_next(request)

    client = wire.client(ANTHROPIC, middleware=[middleware])
    await p.AnthropicInvoker("m", client=client).invoke(HISTORY)
    assert seen == [wire.body]


@pytest.mark.parametrize(
    ("provider", "cls", "options", "path"),
    [
        (
            CHAT,
            openai.AsyncAzureOpenAI,
            {"api_key": KEY, "api_version": "v", "azure_endpoint": "http://127.0.0.1"},
            "/openai/deployments/m/chat/completions",
        ),
        (
            ANTHROPIC,
            anthropic.AsyncAnthropicBedrock,
            {"aws_access_key": "a", "aws_secret_key": KEY, "aws_region": "r"},
            "/model/m/invoke",
        ),
        (
            ANTHROPIC,
            anthropic.AsyncAnthropicVertex,
            {"access_token": KEY, "region": "r", "project_id": "p"},
            "/v1/projects/p/locations/r/publishers/anthropic/models/m:rawPredict",
        ),
    ],
    ids=["azure", "bedrock", "vertex"],
)
async def test_clients_that_rewrite_the_body(provider, cls, options, path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    wire = Wire(provider.text("Cold."))
    invoker = provider.invoker_class("m", client=cls(**options, **wire.options))
    assert (await invoker.invoke(HISTORY)).text == "Cold."
    assert wire.requests[0].url.path == path
    assert wire.body["messages"] == cc.render(HISTORY, provider.format)["messages"]
    assert ("anthropic_version" in wire.body) == (provider is ANTHROPIC)


@pytest.mark.parametrize("options", [{}, {"seed": openai.omit}], ids=["bytes", "data"])
async def test_a_servers_rules_apply(options):
    wire = Wire(CHAT.text("Cold."))
    invoker = p.OpenAIChatInvoker("m", client=wire.client(CHAT), server="mistral")
    await invoker.invoke(HISTORY, options)
    assert wire.body["messages"] == cc.render(HISTORY, "openai-chat", server="mistral")["messages"]
    assert len(wire.body["messages"][-1]["tool_call_id"]) == 9


@pytest.mark.parametrize("provider", PROVIDERS, ids=repr)
def test_an_unknown_server_is_refused_at_once(provider, server):
    with pytest.raises(ValueError, match="nowhere"):
        provider.invoker(server.url, server="nowhere")
