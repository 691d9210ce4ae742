"""The gateway and the `useChat` endpoint, with real clients and agent frameworks in front."""

import asyncio
import json
import os
import time
from contextlib import ExitStack

import httpx
import pytest

import chatcodec as cc
from chatcodec.store import open_store
from chatcodec.testing import FakeModel
from tests.docs.pages import ROOT
from tests.exchange.clients import CLIENTS, SCHEMA
from tests.exchange.serving import serving
from tests.exchange.wire import PROVIDERS, frames, text_events
from tests.processor.loopback import LoopbackServer, Reply

os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "PYDANTIC_AI_NO_BANNER": "1"}
pytestmark = pytest.mark.one_backend
UNSIGNED = "ignore:anthropic has no place for thinking that is unsigned"
THOUGHT = cc.Thinking("Look it up.", extensions={"anthropic": {"signature": "c2lnbmVk"}})


def weather_model(request):
    if isinstance(result := request.messages.last.parts[-1], cc.ToolResult):
        return f"It is {result.text}."
    return cc.AssistantMessage([THOUGHT, cc.ToolCall("toolu_1", "weather", {"city": "Oslo"})])


@pytest.fixture
def start(monkeypatch):
    with ExitStack() as stack:

        def started(upstream, example, **options):
            monkeypatch.setenv("UPSTREAM_URL", stack.enter_context(upstream).url)
            monkeypatch.setenv("UPSTREAM_MODEL", "upstream-model")
            monkeypatch.setenv("UPSTREAM_KEY", "upstream-key")
            return stack.enter_context(serving(example, **options))

        yield started


@pytest.fixture
def model():
    return FakeModel(weather_model)


@pytest.fixture
def url(start, model, tmp_path):
    return start(model, "gateway", provider="anthropic", database=tmp_path / "log.db")


def test_the_gateway_is_short():
    assert len((ROOT / "examples" / "gateway.py").read_text().splitlines()) < 60


@pytest.mark.filterwarnings("ignore:ollama has no place for the signatures", UNSIGNED)
def test_each_sdk_runs_a_tool_loop_and_each_exchange_is_logged(url, model, tmp_path):
    for name in PROVIDERS:
        for stream in (False, True):
            sdk = CLIENTS[name](url)
            first = sdk.ask([sdk.user("Weather?")], stream, ["weather"])
            assert first.calls == [("weather", {"city": "Oslo"})]
            assert sdk.ask(first.history, stream, ["weather"]).text.startswith("It is")
            asked = model.requests[-1]
            assert (asked.model, bool(asked.stream)) == ("upstream-model", stream)
            assert asked.tools == (cc.ToolSpec("weather", parameters=SCHEMA),)
            assert (THOUGHT in asked.messages[1].parts) == (name != "ollama")
    with open_store(tmp_path / "log.db") as store:
        deadline = time.monotonic() + 30  # A log is written after its answer is sent.
        while len(entries := store.recent(limit=100)) < 24 and time.monotonic() < deadline:
            time.sleep(0.05)
        logged = [store.load(entry.id) for entry in entries]
    assert sorted(map(len, logged)) == [2] * 12 + [4] * 12
    assert not any(history.last.is_unfinished for history in logged)


@pytest.mark.parametrize("stream", [False, True])
def test_the_agents_sdk_runs_a_tool_loop(url, model, stream):
    import agents
    from openai import AsyncOpenAI

    @agents.function_tool
    def weather(city: str) -> str:
        return f"4 degrees in {city}"

    async def run():
        async with AsyncOpenAI(base_url=f"{url}/v1", api_key="client-key") as client:
            agent = agents.Agent(
                "a", tools=[weather], model=agents.OpenAIResponsesModel("m", client)
            )
            if not stream:
                return await agents.Runner.run(agent, "Weather?")
            result = agents.Runner.run_streamed(agent, "Weather?")
            assert [event async for event in result.stream_events()]
            return result

    assert asyncio.run(run()).final_output == "It is 4 degrees in Oslo."
    assert THOUGHT in model.requests[-1].messages[1].parts


@pytest.mark.filterwarnings(UNSIGNED, "ignore:.* at ..(toolConfig|reasoning.context)")
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "gemini"])
def test_pydantic_ai_runs_a_tool_loop(url, model, api, stream):
    from pydantic_ai import Agent
    from pydantic_ai.models import anthropic, google, openai
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.providers.google import GoogleProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    model_class, provider_class, path = {
        "chat": (openai.OpenAIChatModel, OpenAIProvider, "/v1"),
        "responses": (openai.OpenAIResponsesModel, OpenAIProvider, "/v1"),
        "anthropic": (anthropic.AnthropicModel, AnthropicProvider, ""),
        "gemini": (google.GoogleModel, GoogleProvider, ""),
    }[api]

    def weather(city: str) -> str:
        return f"4 degrees in {city}"

    async def drain(context, events):
        async for _ in events:
            pass

    async def run():
        provider = provider_class(base_url=url + path, api_key="client-key")
        agent = Agent(
            model_class("gpt-5.4" if api == "responses" else "m", provider=provider),
            tools=[weather],
        )
        return await agent.run("Weather?", event_stream_handler=drain if stream else None)

    assert "4 degrees in Oslo" in asyncio.run(run()).output
    # Its chat model sends back no key that it does not know.
    assert THOUGHT in model.requests[-1].messages[1].parts or api == "chat"


def test_bad_input_is_a_400_in_the_clients_form_and_a_web_page_is_refused(url, model):
    body = {"model": "m", "messages": [{"role": "user", "content": 7}]}
    answer = httpx.post(f"{url}/v1/messages", json=body)
    assert (answer.status_code, answer.json()["error"]["type"]) == (400, "invalid_request_error")
    assert "$.messages[0].content" in answer.json()["error"]["message"]
    body["messages"][0]["content"] = "Hi"
    page = httpx.post(f"{url}/v1/messages", json=body, headers={"origin": "https://page.test"})
    assert (page.status_code, model.requests) == (404, [])


def test_the_clients_key_stays_here_and_a_cut_stream_is_an_error(start, tmp_path):
    import anthropic

    upstream = LoopbackServer()
    half = b"".join(frames(text_events("openai-chat", ["It ", "is"]), "openai-chat")[:3])
    upstream.replies += [Reply(half, 200, "text/event-stream", "broken"), Reply(b"<html>")]
    sdk = CLIENTS["anthropic"](start(upstream, "gateway", database=tmp_path / "log.db"))
    with pytest.raises(anthropic.APIStatusError, match="before its final event"):
        sdk.ask([sdk.user("Hi")], True)
    with pytest.raises(anthropic.InternalServerError):
        sdk.ask([sdk.user("Hi")], False)
    assert "upstream-key" in str(upstream.headers[0])
    assert "client-key" not in "".join(map(str, upstream.headers))


def test_use_chat_gets_chunks_that_pydantic_ai_takes_for_the_sdks(start):
    from pydantic_ai.ui.vercel_ai import response_types

    model = FakeModel([cc.AssistantMessage([cc.Thinking("Hm."), "It is cold."])])
    url = f"{start(model, 'use_chat')}/api/chat"
    question = {"id": "1", "role": "user", "parts": [{"type": "text", "text": "Weather?"}]}
    body = {"id": "chat", "messages": [question], "trigger": "submit-message"}

    def chunks():
        answer = httpx.post(url, json=body)
        assert answer.headers["x-vercel-ai-ui-message-stream"] == "v1"
        *events, done, _ = answer.text.split("\n\n")
        assert done == "data: [DONE]"
        return [json.loads(event.removeprefix("data: ")) for event in events]

    found = chunks()
    classes = {
        it.model_fields["type"].default: it for it in response_types.BaseChunk.__subclasses__()
    }
    for chunk in found:
        classes[chunk["type"]].model_validate(chunk)
    assert "".join(it["delta"] for it in found if it["type"] == "text-delta") == "It is cold."
    assert (found[0]["type"], found[-1]["finishReason"]) == ("start", "stop")
    assert model.requests[0].messages.last.text == "Weather?"
    assert chunks()[-1]["type"] == "error"
    assert httpx.post(url, json={"messages": [7]}).status_code == 400
    assert httpx.post(url, content=json.dumps(body)).status_code == 415
