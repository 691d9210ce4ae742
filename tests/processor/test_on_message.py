import asyncio

import pytest

import chatcodec as cc
from chatcodec import processor as p
from tests.processor.scripted import Recorder, Scripted, calling, get_weather, processor_on, roles

pytestmark = pytest.mark.anyio

OSLO = ("get_weather", {"city": "Oslo"})


async def test_each_new_message_comes_once_and_emitters_see_nothing_new():
    taken, emitter = [], Recorder()
    processor = processor_on(Scripted(calling(OSLO, OSLO), "Cold.", tools=[get_weather]))
    output = await processor.process(
        question="Q",
        history=[cc.UserMessage("old")],
        event_emitter=emitter,
        on_message=taken.append,
    )
    assert cc.dumps(taken) == cc.dumps(output.messages)
    assert roles(taken) == ["user", "assistant", "tool", "tool", "assistant"]
    assert set(emitter.types) == {"tool_call", "tool_result"}


async def test_a_crash_loses_no_finished_step():
    taken, has_result = cc.MessageList(), asyncio.Event()

    async def forever():
        await asyncio.Event().wait()

    async def take(message):
        taken.append(message)
        if message.is_tool:
            has_result.set()

    invoker = Scripted(calling(OSLO, ("forever", {})), tools=[get_weather, forever])
    running = asyncio.create_task(processor_on(invoker).process(question="Q", on_message=take))
    await asyncio.wait_for(has_result.wait(), 10)
    running.cancel()
    await asyncio.wait([running])
    assert roles(taken) == ["user", "assistant", "tool"]
    assert [problem.call_id for problem in taken.check()] == ["c1"]


async def test_declined_calls_are_answered_there_too():
    taken, invoker = [], Scripted(calling(OSLO, stop_reason="length"), tools=[get_weather])
    with pytest.warns(p.PendingToolCallsWarning):
        output = await processor_on(invoker).process(question="Q", on_message=taken.append)
    assert taken == output.messages
    assert taken[-1].tool_results[0].is_error


async def test_an_attempt_that_gets_no_reply_leaves_no_second_question():
    taken, prompt = [], p.PromptBuilder(user_template="Q")
    busy = Scripted(p.ProviderRateLimitError("later"))
    second = p.FallbackLMRequestProcessor(prompt, Scripted("Hi"), None, [processor_on(busy)])
    first = p.FallbackLMRequestProcessor(prompt, busy, None, [second])
    output = await first.process(on_message=taken.append)
    assert cc.dumps(taken) == cc.dumps(output.messages)


async def test_a_template_gets_that_name_only_through_prompt_kwargs():
    processor = p.LMRequestProcessor(p.PromptBuilder(user_template="{on_message}"), Scripted("Hi"))
    output = await processor.process(prompt_kwargs={"on_message": "text"})
    assert output.messages[0].text == "text"
    with pytest.raises(TypeError, match="a function as on_message"):
        await processor.process(on_message="text")
