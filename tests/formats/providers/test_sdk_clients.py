"""The manual's examples, run with the official clients against a server on the loopback."""

import re
from pathlib import Path

import anthropic
import boto3
import ollama
import openai
import pytest
from botocore.config import Config
from google import genai

import chatcodec as cc
from chatcodec.testing import FakeModel
from tests.formats.providers.building import PNG, exchange
from tests.formats.providers.normalize import PROVIDERS, history_of

PAGE = Path(__file__).parents[3] / "docs" / "providers.md"


def client_for(format, url):
    if format.startswith("openai"):
        return openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)
    if format == "anthropic":
        return anthropic.Anthropic(base_url=url, api_key="none", max_retries=0)
    if format == "gemini":
        return genai.Client(vertexai=False, api_key="none", http_options={"base_url": url})
    if format == "ollama":
        return ollama.Client(host=url)
    # With keys and a region given, boto3 looks nowhere else for them.
    session = boto3.Session("none", "none", region_name="us-east-1")
    config = Config(proxies={}, defaults_mode="legacy")
    return session.client("bedrock-runtime", endpoint_url=url, config=config)


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with FakeModel(["Seen."]) as model:
        yield model


@pytest.mark.parametrize("format", PROVIDERS)
def test_the_client_sends_what_was_rendered_and_its_reply_is_read(model, format):
    examples = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(code, examples)
    # No ids, since Ollama's client drops them.
    history = exchange(cc.ToolResult(None, "look", content=["Here.", cc.Image(PNG)]))
    history.insert(0, cc.SystemMessage("Be brief."))
    request = cc.render(history, format)

    client = client_for(format, model.url)
    examples[f"ask_{format.replace('-', '_')}"](client, "model", history)

    assert history_of(cc.render(model.requests[0].messages, format), format) == history_of(
        request, format
    )
    assert (len(history), history.last.role, history.last.text) == (5, "assistant", "Seen.")
