import asyncio
import dataclasses
import subprocess
import sys
import threading

import pydantic
import pytest

import chatcodec as cc
from chatcodec.processor import (
    BaseOutputParser,
    Event,
    EventEmitter,
    JSONOutputParser,
    LMOutput,
    LMRequestProcessor,
    PendingToolCallsWarning,
    PromptBuilder,
    StructuredOutputError,
    Tool,
)
from tests.processor.scripted import Recorder, Scripted, calling, get_weather, processor_on, roles

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("error::UserWarning")]

WEATHER = ("get_weather", {"city": "Oslo"})


@dataclasses.dataclass
class City:
    name: str


class Country(pydantic.BaseModel):
    name: str


async def test_a_tool_loop_returns_all_that_is_new():
    first = calling(WEATHER, WEATHER, reasoning_content="Look.", usage=cc.Usage(10, 1, cost="0.5"))
    last = LMOutput(cc.AssistantMessage("Cold.", usage=cc.Usage(20, 2)), duration=5.0)
    invoker = Scripted(first, last, tools=[get_weather])
    history = cc.MessageList([cc.UserMessage("Hi"), cc.AssistantMessage("Hello")])
    hyperparameters, emitter = {"temperature": 0}, Recorder()

    output = await processor_on(invoker).process(
        question="Oslo?", history=history, hyperparameters=hyperparameters, event_emitter=emitter
    )

    assert (output.text, output.tool_calls, output.structured_output) == ("Cold.", (), None)
    assert output.usage == output.token_usage == cc.Usage(30, 3, cost="0.5")
    assert output.duration >= 5.0
    assert roles(output.messages) == ["user", "assistant", "tool", "tool", "assistant"]
    assert output.messages[1] is first
    assert output.messages[2].tool_results == (cc.ToolResult("c0", "get_weather", {"celsius": 4}),)
    assert len(history) == 2
    assert invoker.calls[0][0] == [cc.SystemMessage("Be brief."), *history, output.messages[0]]
    assert invoker.calls[1][0][1:] == history + output.messages[:-1]
    assert all(h is hyperparameters and e is emitter for _, h, e in invoker.calls)
    assert emitter.types == ["tool_call", "tool_call", "tool_result", "tool_result"]


async def test_turns_add_up_without_repeats():
    invoker, history = Scripted("Yes."), cc.MessageList()
    for _ in range(2):
        history += (await processor_on(invoker).process(question="Q", history=history)).messages
    assert roles(history) == ["user", "assistant", "user", "assistant"]
    assert roles(invoker.calls[1][0]) == ["system", "user", "assistant", "user"]


async def test_without_a_user_template_only_the_reply_is_new():
    processor = LMRequestProcessor(PromptBuilder("s"), Scripted("Yes."))
    assert roles((await processor.process(history=[cc.UserMessage("Q")])).messages) == ["assistant"]


async def test_prompt_kwargs_is_deprecated_and_keywords_win(caplog):
    invoker = Scripted("")
    processor = LMRequestProcessor(PromptBuilder(user_template="{a}{b}"), invoker)
    await processor.process({"a": 1, "b": 2}, b=3)
    assert invoker.calls[0][0].last.text == "13"
    assert "deprecated" in caplog.text
    with pytest.raises(TypeError, match="as keywords"):
        await processor.process("a question")


@pytest.mark.parametrize("key", ["history", "max_lm_calls", "event_emitter"])
async def test_reserved_names_never_reach_the_templates(key):
    processor = LMRequestProcessor(PromptBuilder(user_template=f"{{{key}}}"), Scripted(""))
    with pytest.raises(ValueError, match=f"missing keys.*{key}"):
        await processor.process({key: "x"}, history=[], max_lm_calls=2)


@pytest.mark.parametrize(("limit", "model_calls"), [(5, 5), (2, 2), (1, 1), (0, 1), (-1, 1)])
async def test_the_limit_warns_and_leaves_calls_pending(limit, model_calls):
    invoker = Scripted(calling(WEATHER), tools=[get_weather])
    with pytest.warns(PendingToolCallsWarning, match="get_weather") as caught:
        output = await processor_on(invoker).process(question="Q", max_lm_calls=limit)
    assert caught[0].filename == __file__
    assert len(invoker.calls) == model_calls
    assert roles(output.messages).count("tool") == model_calls - 1
    assert [call.name for call in output.tool_calls] == ["get_weather"]


async def test_calls_can_be_left_to_the_caller():
    processor = processor_on(Scripted(calling(WEATHER), tools=[get_weather]))
    output = await processor.process(question="Q", auto_execute_tools=False)
    [call] = output.tool_calls
    assert roles(output.messages) == ["user", "assistant"]
    assert (await processor.tool_dict[call.name].run(call)).value == {"celsius": 4}


async def test_failed_calls_are_told_to_the_model():
    def slow():
        raise TimeoutError("too slow")

    reply = calling(("slow", {}), ("nope", {}), ("get_weather", {"town": 1}), WEATHER)
    invoker = Scripted(reply, "Sorry.", tools=[slow, get_weather])
    assert (await processor_on(invoker).process(question="Q")).text == "Sorry."
    results = [message.tool_results[0] for message in invoker.calls[1][0][-4:]]
    assert [result.is_error for result in results] == [True, True, True, False]
    kinds = [result.value["type"] for result in results[:3]]
    assert kinds == ["TimeoutError", "NoSuchToolError", "InvalidArgumentsError"]


async def test_many_sync_tools_run_at_once():
    barrier = threading.Barrier(40, timeout=20)

    def meet(n: int):
        barrier.wait()
        return n

    invoker = Scripted(calling(*[("meet", {"n": n}) for n in range(40)]), "", tools=[meet])
    output = await processor_on(invoker).process(question="Q")
    assert [m.tool_results[0].value for m in output.messages if m.is_tool] == list(range(40))


async def test_results_are_emitted_as_they_come_and_sent_in_call_order():
    released, emitter = asyncio.Event(), Recorder()

    async def slow():
        await released.wait()

    @emitter.subscribe
    async def release(event):
        if event.type == "tool_result":
            released.set()

    invoker = Scripted(calling(("slow", {}), WEATHER), "", tools=[slow, get_weather])
    output = await processor_on(invoker).process(question="Q", event_emitter=emitter)
    assert [result.id for result in emitter.values("tool_result")] == ["c1", "c0"]
    assert [m.tool_results[0].id for m in output.messages if m.is_tool] == ["c0", "c1"]


@pytest.mark.parametrize("cause", ["the caller", "a tool", "a handler"])
async def test_an_interruption_propagates_and_stops_the_tools(cause):
    started, stopped = asyncio.Event(), []

    async def wait():
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.append(True)

    async def other():
        await started.wait()
        if cause == "a tool":
            raise asyncio.CancelledError

    def handler(event):
        if event.type == "tool_result":
            if cause == "a handler":
                raise KeyError
            task.cancel()

    invoker = Scripted(calling(("wait", {}), ("other", {})), tools=[wait, other])
    request = processor_on(invoker).process(question="Q", event_emitter=EventEmitter(handler))
    task = asyncio.create_task(request)
    with pytest.raises(KeyError if cause == "a handler" else asyncio.CancelledError):
        await task
    assert (stopped, len(invoker.calls)) == ([True], 1)


async def test_the_parser_replaces_the_output_even_with_calls_pending():
    reply = cc.AssistantMessage('So {"a": 1}', tool_calls=calling(WEATHER).tool_calls)
    processor = processor_on(Scripted(reply), JSONOutputParser())
    assert await processor.process(question="Q", auto_execute_tools=False) == {"a": 1}


def test_tools_and_schema_reach_the_invoker():
    invoker = Scripted(tools=[get_weather])
    processor = processor_on(invoker)
    invoker.clear_tools()
    assert list(processor.tool_dict) == ["get_weather"]
    processor.set_tools([Tool(get_weather, name="other")])
    assert invoker.tools == [processor.tool_dict["other"]]
    processor.clear_tools()
    assert (invoker.tools, processor.tool_dict) == ([], {})
    for clear in (processor.clear_response_schema, lambda: processor.set_response_schema(None)):
        processor.set_response_schema(City)
        assert invoker.response_schema is City
        clear()
        assert invoker.response_schema is None
    with pytest.raises(TypeError, match="an instance of City"):
        processor.set_response_schema(City("Oslo"))


@pytest.mark.parametrize("text", ['{"name": "Oslo"}', '```json\n{"name": "Oslo"}\n```\n'])
@pytest.mark.parametrize(
    ("schema", "value"),
    [(City, City("Oslo")), (Country, Country(name="Oslo")), ({"type": "object"}, {"name": "Oslo"})],
)
async def test_structured_output_is_read_from_the_last_reply(schema, value, text):
    invoker = Scripted(calling(WEATHER), text, tools=[get_weather], response_schema=schema)
    assert (await processor_on(invoker).process(question="Q")).structured_output == value


@pytest.mark.parametrize(("text", "reason"), [('{"name": 7}', r"\$\.name"), ('{"na', "expected")])
async def test_a_reply_that_does_not_fit_raises_and_is_kept(text, reason):
    with pytest.raises(StructuredOutputError, match=reason) as caught:
        await processor_on(Scripted(text, response_schema=City)).process(question="Q")
    assert caught.value.partial.text == text


async def test_handlers_run_in_order_until_unsubscribed():
    seen = []

    async def first(event):
        await asyncio.sleep(0)
        seen.append("first")
        emitter.unsubscribe(first)

    emitter = EventEmitter([first, lambda event: seen.append(event.value)])
    await emitter.emit(Event("text", "a"))
    await emitter.emit(Event("text", "b"))
    assert seen == ["first", "a", "b"]


def test_a_missing_extra_is_named():
    script = """
import sys
import chatcodec.processor as p
packages = ["pydantic", "openai", "anthropic", "google.genai", "ollama"]
assert not set(packages) & set(sys.modules)
sys.modules.update(dict.fromkeys(packages))
for make in (p.OpenAIChatInvoker, p.AnthropicInvoker, p.GeminiInvoker, p.OllamaInvoker, p.Tool):
    try:
        make("a-model")
    except ImportError as error:
        print(str(error).split()[-1])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    extras = ["openai", "anthropic", "gemini", "ollama", "processor"]
    assert printed.split() == [f"'chatcodec[{extra}]'" for extra in extras]


async def test_an_invoker_may_give_an_output_by_its_fields():
    call = cc.ToolCall("c0", "get_weather", {"city": "Oslo"})
    invoker = Scripted(
        LMOutput(tool_calls=[call], usage=cc.Usage(1, 2)),
        LMOutput(text="Cold.", usage=cc.Usage(3, 4)),
        tools=[get_weather],
    )
    output = await processor_on(invoker).process(question="?")
    assert (output.text, output.messages[1].tool_calls) == ("Cold.", (call,))
    assert output.usage == output.messages.usage == cc.Usage(4, 6)
    assert LMOutput(structured_output={"k": 1}).text == ""
    with pytest.raises(TypeError, match="both"):
        LMOutput(output.message, text="Warm.")


async def test_an_invoker_may_give_what_parse_gave():
    parsed = cc.MessageList([cc.AssistantMessage(text, usage=cc.Usage(1, 1)) for text in "ab"])
    output = await processor_on(Scripted(parsed)).process(question="?")
    assert (output.text, output.messages[1:], output.usage) == ("b", parsed, cc.Usage(2, 2))


@pytest.mark.parametrize("reply", [None, [], ["a"], {"text": "a"}])
async def test_any_other_reply_is_refused(reply):
    with pytest.raises(TypeError, match="as a reply"):
        await processor_on(Scripted(reply)).process(question="?")


async def test_a_parser_may_be_async():
    class Shouting(BaseOutputParser):
        async def parse(self, result):
            return result.upper()

    assert await processor_on(Scripted("hi"), Shouting()).process(question="?") == "HI"


async def test_handlers_may_be_given_one_by_one():
    seen, event = [], Event("text", "a")
    await EventEmitter(seen.append, seen.append).emit(event)
    await EventEmitter(None).emit(event)
    assert seen == [event, event]
