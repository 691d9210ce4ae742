"""These tests need a real model server: `scripts/live-server` starts one and runs them."""

import os
from urllib.parse import urlsplit

import pytest

from chatcodec.processor import AnthropicInvoker, OpenAIChatInvoker, OpenAIResponsesInvoker
from tests.conftest import skip_outside_ci


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def url():
    url = os.environ.get("CHATCODEC_LIVE_URL")
    if not url:
        skip_outside_ci("needs a model server in $CHATCODEC_LIVE_URL: run scripts/live-server")
    if urlsplit(url).hostname not in ("127.0.0.1", "::1", "localhost"):
        pytest.fail("$CHATCODEC_LIVE_URL must be a server on loopback")
    return url


@pytest.fixture
async def invokers(url):
    """An invoker for each of the three APIs that the server speaks."""
    from anthropic import AsyncAnthropic
    from openai import AsyncOpenAI

    def invoker(cls, client, limit):
        return cls("smollm2", client=client, default_hyperparameters={"temperature": 0, limit: 48})

    async with (
        AsyncOpenAI(base_url=f"{url}/v1", api_key="not-needed", timeout=120) as openai,
        AsyncAnthropic(base_url=url, api_key="not-needed", timeout=120) as anthropic,
    ):
        yield {
            "chat": invoker(OpenAIChatInvoker, openai, "max_tokens"),
            "responses": invoker(OpenAIResponsesInvoker, openai, "max_output_tokens"),
            "anthropic": invoker(AnthropicInvoker, anthropic, "max_tokens"),
        }
