import asyncio
import socket

import pytest

import chatcodec as cc
from chatcodec import processor as p
from tests.processor.loopback import Reply
from tests.processor.providers import PROVIDERS
from tests.processor.scripted import Recorder, Scripted, calling, processor_on, roles

pytestmark = pytest.mark.anyio


def chain(primary, *others, parser=None):
    fallbacks = [processor_on(invoker) for invoker in others]
    builder = p.PromptBuilder("Primary.", "{question}")
    return p.FallbackLMRequestProcessor(builder, primary, parser, fallbacks)


async def assert_takes_over(invoker, kind):
    emitter = Recorder()
    output = await chain(invoker, Scripted("Spare.")).process(question="Q", event_emitter=emitter)
    assert output.messages.text == "user: Q\nassistant: Spare."
    assert emitter.types[-1] == "fallback"
    assert type(emitter.events[-1].value) is kind
    return emitter


@pytest.mark.parametrize("provider", PROVIDERS, ids=repr)
class TestOnRealClients:
    async def test_a_429(self, provider, server):
        server.replies.append(provider.error(429))
        await assert_takes_over(provider.invoker(server.url), p.ProviderRateLimitError)

    async def test_a_500(self, provider, server):
        server.replies.append(provider.error(500))
        await assert_takes_over(provider.invoker(server.url), p.ProviderInternalError)

    async def test_a_timeout(self, provider, server):
        server.replies.append(Reply(ending="silent"))
        await assert_takes_over(provider.invoker(server.url, timeout=0.1), p.APITimeoutError)

    async def test_a_refused_connection(self, provider):
        with socket.socket() as bound_but_not_listening:
            bound_but_not_listening.bind(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{bound_but_not_listening.getsockname()[1]}"
            await assert_takes_over(provider.invoker(url), p.APIConnectionError)

    @pytest.mark.parametrize("ending", ["whole", "broken"])
    async def test_a_stream_cut_short(self, provider, server, ending):
        server.replies.append(provider.stream(provider.events()[:-1], ending))
        emitter = await assert_takes_over(provider.invoker(server.url), p.APIConnectionError)
        assert emitter.values("text") == ["Hi", " there"]
        assert emitter.events[-1].value.partial.text == "Hi there"
        assert emitter.events[-1].value.partial.is_unfinished


async def test_the_first_success_wins_and_each_gets_the_same_arguments():
    invokers = [
        Scripted(TimeoutError()),
        Scripted(p.ProviderAuthError()),
        Scripted("3"),
        Scripted(),
    ]
    history, emitter = iter([cc.UserMessage("Earlier")]), Recorder()
    output = await chain(*invokers).process(None, history, "More", {"t": 1}, emitter, question="Q")
    assert output.text == "3"
    assert emitter.types == ["fallback", "fallback"]
    for invoker, system in zip(invokers, ["Primary.", "Be brief.", "Be brief."], strict=False):
        [(messages, hyperparameters, _)] = invoker.calls
        assert [message.text for message in messages] == [system, "Earlier", "Q\nMore"]
        assert hyperparameters == {"t": 1}
    assert not invokers[3].calls


@pytest.mark.parametrize("count", [1, 3])
async def test_the_last_error_is_raised_when_all_fail(count):
    errors, emitter = [p.ProviderInternalError(str(n)) for n in range(count)], Recorder()
    with pytest.raises(p.ProviderInternalError) as caught:
        await chain(*map(Scripted, errors)).process(question="Q", event_emitter=emitter)
    assert caught.value is errors[-1]
    assert emitter.values("fallback") == errors[:-1]


async def test_a_parsers_error_is_final():
    spare = Scripted("{}")
    with pytest.raises(ValueError, match="JSON object"):
        await chain(Scripted("prose"), spare, parser=p.JSONOutputParser()).process(question="Q")
    assert not spare.calls


@pytest.mark.parametrize("error", [KeyError(), asyncio.CancelledError()])
async def test_other_errors_are_final_in_a_fallback_too(error):
    spare = Scripted("")
    with pytest.raises(type(error)):
        await chain(Scripted(TimeoutError()), Scripted(error), spare).process(question="Q")
    assert not spare.calls


async def test_a_reply_that_misses_the_schema_moves_on():
    invoker = Scripted("prose", response_schema={"type": "object"})
    await assert_takes_over(invoker, p.StructuredOutputError)


def ordering(*others):
    """A chain whose first model has a tool run and then fails, and the cities that it ran for."""
    cities = []

    def get_weather(city: str) -> str:
        cities.append(city)
        return "Cold."

    asking = calling(("get_weather", {"city": "A"}), usage=cc.Usage(10, 5))
    partial = cc.AssistantMessage("It is", usage=cc.Usage(15, 1))
    processor = chain(Scripted(asking, p.APIConnectionError(partial=partial)), *others)
    processor.set_tools([get_weather])
    return processor, cities


@pytest.mark.parametrize("is_nested", [False, True])
async def test_a_fallback_goes_on_from_the_calls_that_were_answered(is_nested):
    spare, taken = Scripted(cc.AssistantMessage("Spare.", usage=cc.Usage(20, 2))), []
    processor, cities = ordering(Scripted(TimeoutError()), spare)
    if is_nested:
        processor.fallback_lmrp = [chain(Scripted(TimeoutError()), spare)]
    output = await processor.process(question="Q", on_message=taken.append)
    assert (cities, output.text, output.usage.input_tokens) == (["A"], "Spare.", 45)
    assert roles(output.messages) == ["user", "assistant", "tool", "assistant"]
    assert cc.dumps(taken) == cc.dumps(output.messages)
    assert spare.calls[0][0] == [cc.SystemMessage("Be brief."), *output.messages[:3]]
    assert not spare.tools


async def test_a_reply_that_is_cut_off_is_not_parsed_and_counts_once():
    cut = cc.AssistantMessage('{"a": 1} {"b', stop_reason="length", usage=cc.Usage(10, 5))
    with pytest.raises(p.InvokerRuntimeError, match="did not finish") as caught:
        await processor_on(Scripted(cut), p.JSONOutputParser()).process(question="Q")
    assert caught.value.partial == cut
    processor = chain(Scripted(cut), Scripted("Spare."), parser=p.JSONOutputParser())
    assert (await processor.process(question="Q")).usage.input_tokens == 10


async def test_a_paused_turn_is_not_sent_to_the_fallback():
    paused, spare = cc.AssistantMessage("So", stop_reason="pause_turn"), Scripted("Spare.")
    await chain(Scripted(paused, TimeoutError()), spare).process(question="Q")
    assert roles(spare.calls[0][0]) == ["system", "user"]


async def test_a_handlers_timeout_among_the_results_is_final():
    def handle(event):
        if event.type == "tool_result":
            raise TimeoutError

    spare = Scripted("Spare.")
    processor, cities = ordering(spare)
    with pytest.raises(TimeoutError):
        await processor.process(question="Q", event_emitter=p.EventEmitter(handle))
    assert (cities, spare.calls) == (["A"], [])


async def test_a_fallback_that_could_only_start_over_is_not_tried_once_a_tool_has_run():
    class Foreign:
        async def process(self, question):
            return "Foreign."

    processor, _ = ordering()
    processor.fallback_lmrp = [Foreign()]
    with pytest.raises(p.APIConnectionError):
        await processor.process(question="Q")
    assert await processor.process(question="Q") == "Foreign."


def test_an_invoker_is_no_fallback():
    with pytest.raises(TypeError, match=r"fallback_lmrp\[0\], found Scripted"):
        p.FallbackLMRequestProcessor(p.PromptBuilder("s"), Scripted(), None, [Scripted()])
