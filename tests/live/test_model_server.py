import dataclasses
import subprocess
import sys
from pathlib import Path
from typing import Literal

import httpx2
import pytest

import chatcodec as cc
from chatcodec.processor import (
    ContextOverflowError,
    FallbackLMRequestProcessor,
    LMRequestProcessor,
    PromptBuilder,
    Tool,
)
from tests.processor.scripted import Recorder, roles

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("error::UserWarning")]
each_api = pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])

PROMPT = PromptBuilder("You are a helpful assistant.", "{question}")
CAPITAL = "What is the capital of France?"
WEATHER = "Call get_weather for Paris."


def get_weather(city: str) -> dict:
    """The temperature in a city."""
    return {"celsius": 37}


@dataclasses.dataclass
class Capital:
    city: Literal["Paris", "Oslo"]
    is_large: bool


@each_api
async def test_text(invokers, api):
    output = await LMRequestProcessor(PROMPT, invokers[api]).process(question=CAPITAL)
    assert "Paris" in output.text
    assert output.usage.input_tokens > output.usage.cache_read_tokens
    assert output.usage.output_tokens > 0


@each_api
async def test_streaming(invokers, api):
    emitter = Recorder()
    processor = LMRequestProcessor(PROMPT, invokers[api])
    output = await processor.process(question=CAPITAL, event_emitter=emitter)
    assert len(emitter.events) > 3
    assert "".join(emitter.values("text")) == output.text
    assert "Paris" in output.text
    assert output.usage.output_tokens > 0


@each_api
@pytest.mark.parametrize("is_streamed", [False, True], ids=["whole", "streamed"])
async def test_a_tool_loop(invokers, api, is_streamed):
    emitter = Recorder() if is_streamed else None
    processor = LMRequestProcessor(PROMPT, invokers[api])
    processor.set_tools([get_weather])
    output = await processor.process(question=WEATHER, event_emitter=emitter)

    assert roles(output.messages) == ["user", "assistant", "tool", "assistant"]
    assert output.messages[1].tool_calls[0].arguments == {"city": "Paris"}
    assert output.messages.check() == []
    # Only the tool's result holds this number.
    assert "37" in output.text
    assert output.usage == output.messages[1].usage + output.message.usage
    if is_streamed:
        assert list(dict.fromkeys(emitter.types)) == ["tool_call", "tool_result", "text"]


async def test_a_json_schema(invokers):
    processor = LMRequestProcessor(PROMPT, invokers["chat"])
    processor.set_response_schema(Capital)
    output = await processor.process(question=CAPITAL)
    assert isinstance(output.structured_output, Capital)
    assert output.structured_output.city == "Paris"


async def test_begun_on_openai_and_continued_on_anthropic(invokers, tmp_path):
    first = LMRequestProcessor(PROMPT, invokers["chat"])
    first.set_tools([get_weather])
    begun = (await first.process(question=WEATHER)).messages
    cc.save(tmp_path / "chat.json", begun)

    history = cc.load(tmp_path / "chat.json")
    assert history == begun
    second = LMRequestProcessor(PROMPT, invokers["anthropic"])
    output = await second.process(question="How many degrees is it in Paris?", history=history)
    history += output.messages

    assert "37" in output.text
    assert roles(history) == ["user", "assistant", "tool", "assistant", "user", "assistant"]
    assert history.check() == []


@each_api
async def test_a_real_overflow_falls_back_on_a_shorter_prompt(invokers, api):
    emitter, short = Recorder(), LMRequestProcessor(PROMPT, invokers[api])
    long = PromptBuilder("many words " * 2000, "{question}")
    processor = FallbackLMRequestProcessor(long, invokers[api], fallback_lmrp=[short])
    output = await processor.process(question=CAPITAL, event_emitter=emitter)
    assert [type(error) for error in emitter.values("fallback")] == [ContextOverflowError]
    assert "Paris" in output.text


def test_the_example(url, tmp_path):
    example = Path(__file__).parents[2] / "examples" / "agent.py"
    command = [sys.executable, example, "--base-url", f"{url}/v1", "--history", tmp_path / "a.json"]
    printed = subprocess.check_output([*command, WEATHER], text=True)
    assert "-> get_weather({'city': 'Paris'})\n<- {\"celsius\":12}\n" in printed
    subprocess.check_output([*command, "Call get_weather for Oslo."])
    assert roles(cc.load(tmp_path / "a.json")) == ["user", "assistant", "tool", "assistant"] * 2


@pytest.mark.parametrize(
    ("format", "path"),
    [
        ("openai-chat", "chat/completions"),
        ("openai-responses", "responses"),
        ("anthropic", "messages"),
    ],
)
def test_a_turn_with_the_bodies_of_request(url, format, path):
    history = cc.MessageList(
        [cc.SystemMessage("You are a helpful assistant."), cc.UserMessage(WEATHER)]
    )

    def answer(**options):
        body = cc.request(
            history,
            format,
            model="smollm2",
            tools=[Tool(get_weather)],
            temperature=0,
            cache=True,
            **options,
        )
        headers = {"content-type": "application/json"}
        with httpx2.Client(trust_env=False, timeout=120) as client:
            response = client.post(f"{url}/v1/{path}", content=body, headers=headers)
        [reply] = cc.loads(response.raise_for_status().content)
        return reply

    assert answer(max_tokens=16).usage.output_tokens == 16  # The least that Responses takes.
    history.append(answer(max_tokens=48, tool_choice="auto"))
    assert history.last.tool_calls[0].arguments == {"city": "Paris"}
    history += [cc.ToolMessage(call()) for call in history.last.functions([get_weather])]
    assert "37" in answer(max_tokens=48).text
