"""The manual's examples, run with the official clients against a server on the loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import anthropic
import boto3
import ollama
import openai
import pytest
from botocore.config import Config
from google import genai

import chatcodec as cc
from tests.formats.providers.building import PNG, exchange
from tests.formats.providers.normalize import PROVIDERS, history_of

PAGE = Path(__file__).parents[3] / "docs" / "providers.md"
SAID = {"role": "assistant", "content": "Seen."}

REPLIES = {
    "openai-chat": {"choices": [{"message": SAID}]},
    "openai-responses": {
        "object": "response",
        "output": [
            SAID | {"type": "message", "content": [{"type": "output_text", "text": "Seen."}]}
        ],
    },
    "anthropic": SAID
    | {"type": "message", "content": [{"type": "text", "text": "Seen."}], "usage": {}},
    "gemini": {"candidates": [{"content": {"role": "model", "parts": [{"text": "Seen."}]}}]},
    "ollama": {"message": SAID, "done": True},
    "bedrock": {"output": {"message": SAID | {"content": [{"text": "Seen."}]}}},
}


def client_for(format, url):
    if format.startswith("openai"):
        return openai.OpenAI(base_url=url, api_key="none", max_retries=0)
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


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(self.server.reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.mark.parametrize("format", PROVIDERS)
def test_the_client_sends_what_was_rendered_and_its_reply_is_read(server, format):
    examples = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(code, examples)
    # No ids, since Ollama's client drops them.
    history = exchange(cc.ToolResult(None, "look", content=["Here.", cc.Image(PNG)]))
    history.insert(0, cc.SystemMessage("Be brief."))
    request = cc.render(history, format)

    server.reply = REPLIES[format]
    client = client_for(format, f"http://127.0.0.1:{server.server_port}")
    examples[f"ask_{format.replace('-', '_')}"](client, "model", history)

    assert history_of(server.received, format) == history_of(request, format)
    assert (len(history), history.last.role, history.last.text) == (5, "assistant", "Seen.")
