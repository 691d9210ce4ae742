"""One call of an invoker on a long history, beside the SDK's `create` with ready data."""

import asyncio

import anthropic
import httpx2
import openai
import pytest

import chatcodec as cc
from benches.histories import History
from tests.processor.providers import ANTHROPIC, CHAT, KEY, RESPONSES


@pytest.mark.parametrize("provider", [CHAT, RESPONSES, ANTHROPIC], ids=repr)
def test_invoke(request, race, figure, provider):
    history = cc.loads(History(request.config.getoption("--corpus"), "agent", 2000).stored).repair()
    reply = provider.text("Hi")
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(
            200, content=reply.body, headers={"content-type": reply.content_type}
        )
    )
    cls = anthropic.AsyncAnthropic if provider is ANTHROPIC else openai.AsyncOpenAI
    client = cls(api_key=KEY, http_client=httpx2.AsyncClient(transport=transport))
    invoker = provider.invoker_class("m", client=client, on_loss="ignore")
    data = cc.render(history, provider.format, on_loss="ignore")
    data |= {"model": "m"} | ({"max_tokens": 4096} if provider is ANTHROPIC else {})
    with asyncio.Runner() as runner:
        times = race(
            lambda: runner.run(invoker.invoke(history)),
            {"sdk": lambda: runner.run(invoker._resource.create(**data))},
        )
    label = f"The SDK's `create` over `invoke`, 2,000 messages to {provider.format}"
    figure(label, times["sdk"] / times["chatcodec"], "x")
