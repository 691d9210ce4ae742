"""What each real SDK raises, as the invokers report it."""

import asyncio
import pickle
import traceback

import pytest

import chatcodec as cc
from chatcodec import processor as p
from tests.processor.loopback import Reply, json_reply
from tests.processor.providers import CHAT, KEY, PROVIDERS, RESPONSES
from tests.processor.scripted import Recorder

pytestmark = pytest.mark.anyio
each_provider = pytest.mark.parametrize("provider", PROVIDERS, ids=repr)

QUESTION = [cc.UserMessage("Q")]


async def failure(invoker, emitter=None):
    with pytest.raises(p.BaseInvokerError) as caught:
        await invoker.invoke(QUESTION, None, emitter)
    assert caught.value.__cause__ is not None
    assert "a-model" in str(caught.value)
    return caught.value


@each_provider
@pytest.mark.parametrize("emitter", [None, p.EventEmitter()], ids=["whole", "streamed"])
async def test_statuses(provider, server, emitter):
    invoker = provider.invoker(server.url)
    for status, message, kind in [
        (400, "temperature is out of range", p.ProviderInvalidArgsError),
        (400, "This model's maximum context length is 8192 tokens", p.ContextOverflowError),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", p.ContextOverflowError),
        (400, "The input token count (9) exceeds the maximum (8)", p.ContextOverflowError),
        (400, "API key not valid. Please pass a valid API key.", p.ProviderAuthError),
        (401, "no", p.ProviderAuthError),
        (403, "no", p.ProviderAuthError),
        (404, "no", p.ModelNotFoundError),
        (408, "no", p.APITimeoutError),
        (409, "no", p.ProviderConflictError),
        (413, "no", p.ContextOverflowError),
        (422, "no", p.ProviderInvalidArgsError),
        (429, "too many tokens per minute", p.ProviderRateLimitError),
        (500, "no", p.ProviderInternalError),
        (503, "no", p.ProviderOverloadedError),
        (529, "no", p.ProviderOverloadedError),
    ]:
        server.replies.append(provider.error(status, message))
        error = await failure(invoker, emitter)
        assert (type(error), error.status_code) == (kind, status)
        assert message in str(error)


@each_provider
async def test_an_echoed_key_is_in_no_text(provider, server):
    server.replies.append(provider.error(401, f"Wrong key {KEY}, or sk-proj-abc***wxyz123."))
    error = await failure(provider.invoker(server.url))
    printed = "".join(traceback.format_exception(error)) + repr(error) + repr(error.__cause__)
    assert "Wrong key" in str(error)
    assert KEY not in printed
    assert "wxyz" not in printed


@each_provider
async def test_an_error_inside_a_stream(provider, server):
    server.replies.append(provider.stream([*provider.events()[:-1], provider.overload_event()]))
    error = await failure(provider.invoker(server.url), Recorder())
    assert type(error) is p.ProviderOverloadedError
    # Once Dask is imported, pickle takes an error's cause too, which holds the SDK's connection.
    error.__cause__ = error.__context__ = None
    assert pickle.loads(pickle.dumps(error)).partial.text == "Hi there"


@each_provider
async def test_a_stream_that_stalls(provider, server):
    server.replies.append(provider.stream(provider.events()[:-1], "stalled"))
    error = await failure(provider.invoker(server.url, timeout=0.2), Recorder())
    assert type(error) is p.APITimeoutError


@each_provider
@pytest.mark.parametrize("emitter", [None, p.EventEmitter()], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    "reply", [Reply(b"<html>", content_type="text/html"), Reply(b'{"a'), Reply(b"{}"), Reply()]
)
async def test_a_200_that_is_no_reply(provider, server, reply, emitter):
    server.replies.append(reply)
    error = await failure(provider.invoker(server.url), emitter)
    # Where the SDK skips the body, or finds nothing in it, the stream has simply ended too soon.
    unreadable = {p.GeminiInvoker: (b"<html>", b'{"a'), p.OllamaInvoker: (b"<html>", b'{"a', b"{}")}
    has_ended = emitter is not None and reply.body not in unreadable.get(provider.invoker_class, ())
    assert type(error) is (p.APIConnectionError if has_ended else p.InvokerRuntimeError)


async def test_a_200_that_holds_an_error(server):
    failed = {"status": "failed", "error": {"code": "rate_limit_exceeded", "message": "Wait"}}
    server.replies += [
        json_reply({"error": {"code": 429, "message": "Upstream"}}),
        json_reply(failed),
        RESPONSES.stream([{"type": "response.failed", "response": failed}]),
    ]
    for provider, emitter in [(CHAT, None), (RESPONSES, None), (RESPONSES, Recorder())]:
        error = await failure(provider.invoker(server.url), emitter)
        assert type(error) is p.ProviderRateLimitError


@each_provider
@pytest.mark.parametrize("kind", [ConnectionError, asyncio.CancelledError])
async def test_a_handlers_error_is_its_own_and_the_connection_is_released(provider, server, kind):
    def handler(event):
        raise kind

    server.replies.append(provider.stream(provider.events(), "stalled"))
    invoker = provider.invoker(server.url)
    with pytest.raises(kind):
        await invoker.invoke(QUESTION, None, p.EventEmitter(handler))
    assert await asyncio.to_thread(server.hung_up.wait, 10)


async def test_retries_are_the_sdks(server):
    server.replies += [CHAT.error(500), CHAT.text("Second try")]
    invoker = p.OpenAIChatInvoker("a-model", client=CHAT.client(server.url, 30, retries=1))
    assert (await invoker.invoke(QUESTION)).text == "Second try"
