"""Puts a scripted model behind OpenAI's and Anthropic's real clients, for the tutorial.

Like the providers, it refuses a request that breaks their rules.
"""

import json
from functools import partial
from itertools import count

import anthropic
import httpx2
import openai

import chatcodec as cc
from tests.formats.providers.rules import check_rules

_CALL_IDS = (f"call_{number}" for number in count())


def install():
    for sdk, name, respond in ((openai, "OpenAI", _chat), (anthropic, "Anthropic", _messages)):
        client = httpx2.Client(transport=httpx2.MockTransport(respond), trust_env=False)
        options = {"api_key": "made-up", "max_retries": 0, "http_client": client}
        setattr(sdk, name, partial(getattr(sdk, name), **options))


def _next_step(body, format):
    """The model's text, or else the city that it asks the tool about."""
    check_rules(body, format)
    history = cc.parse(body, format)
    assert history.check() == []
    city = "Rome" if "Rome" in history.text else "Oslo"
    if isinstance(result := history.last.parts[-1], cc.ToolResult):
        return f"It is {json.loads(result.text)['celsius']} °C in {city}.", None
    return (None, city) if "tools" in body else ("Oslo.", None)


def _chat(request):
    body = json.loads(request.content)
    text, city = _next_step(body, "openai-chat")
    message = {"role": "assistant", "content": text}
    if city:
        name = body["tools"][0]["function"]["name"]
        function = {"name": name, "arguments": json.dumps({"city": city})}
        message["tool_calls"] = [{"id": next(_CALL_IDS), "type": "function", "function": function}]
    reply = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1_800_000_000,
        "model": body["model"],
        "choices": [
            {"index": 0, "message": message, "finish_reason": "tool_calls" if city else "stop"}
        ],
        "usage": {"prompt_tokens": 22, "completion_tokens": 3, "total_tokens": 25},
    }
    return httpx2.Response(200, json=reply)


def _messages(request):
    body = json.loads(request.content)
    text, city = _next_step(body, "anthropic")
    # The whole conversation has come along, with the result that OpenAI's model asked for.
    assert body["system"] == "Be brief."
    assert body["messages"][2]["content"][0]["content"] == '{"celsius":4}'
    block = {"type": "text", "text": text}
    if city:
        name = body["tools"][0]["name"]
        block = {"type": "tool_use", "id": next(_CALL_IDS), "name": name, "input": {"city": city}}
    reply = {
        "id": f"msg_{len(body['messages'])}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [block],
        "stop_reason": "tool_use" if city else "end_turn",
        "usage": {"input_tokens": 22, "output_tokens": 3},
    }
    return httpx2.Response(200, json=reply)
