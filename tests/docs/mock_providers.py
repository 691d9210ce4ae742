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
    clients = ((openai, "OpenAI", "openai-chat"), (anthropic, "Anthropic", "anthropic"))
    for sdk, name, format in clients:
        respond = partial(_answer, format)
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


def _answer(format, request):
    body = json.loads(request.content)
    text, city = _next_step(body, format)
    if format == "anthropic":
        # The whole conversation has come along, with the result that OpenAI's model asked for.
        assert body["system"] == "Be brief."
        assert body["messages"][2]["content"][0]["content"] == '{"celsius":4}'
    tools = cc.Request.loads(body, format).tools
    calls = [cc.ToolCall(next(_CALL_IDS), tools[0].name, {"city": city})] if city else []
    reply = cc.AssistantMessage(text, tool_calls=calls, model=body["model"], usage=cc.Usage(22, 3))
    return httpx2.Response(200, json=json.loads(cc.reply(reply, format)))
