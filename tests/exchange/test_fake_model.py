import httpx
import pytest

import chatcodec as cc
from chatcodec.testing import FakeModel
from tests.exchange.clients import CLIENTS, MODEL, STOPS
from tests.exchange.test_bridge import SDK_ERRORS
from tests.exchange.wire import PROVIDERS

CALL = cc.AssistantMessage(["Let me see.", cc.ToolCall("call_1", "weather", {"city": "Oslo"})])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("format", PROVIDERS)
def test_each_sdk_gets_the_replies_in_turn_and_a_400_for_an_open_call(format, stream):
    with FakeModel([CALL, "It is cold."]) as model:
        sdk = CLIENTS[format](model.url)
        first = sdk.ask([sdk.user("Weather?")], stream, ["weather"])
        with pytest.raises(SDK_ERRORS, match="unanswered call"):
            sdk.ask([*first.history[:-1], sdk.user("Well?")], stream, ["weather"])
        second = sdk.ask(first.history, stream, ["weather"])
        with pytest.raises(SDK_ERRORS, match="no reply left"):
            sdk.ask(first.history, stream, ["weather"])
    assert (first.text, first.calls) == ("Let me see.", [("weather", {"city": "Oslo"})])
    assert (first.stop, second.stop) == (STOPS[format]["tool_calls"], STOPS[format]["done"])
    assert (second.text, 0 < first.tokens[0] < second.tokens[0]) == ("It is cold.", True)
    asked = model.requests[0]
    assert (asked.format, asked.model, bool(asked.stream)) == (format, MODEL, stream)
    assert (asked.messages.text, asked.tools[0].name) == ("Weather?", "weather")


def test_a_function_answers_and_its_error_is_a_500():
    with FakeModel(lambda request: str(12 // int(request.messages.last.text))) as model:

        def post(text, path="/v1/chat/completions"):
            return httpx.post(
                model.url + path, content=cc.request([cc.UserMessage(text)], "openai-chat")
            )

        assert cc.loads(post("4").content).last.text == "3"
        assert (post("0").status_code, post("4", "/other").status_code) == (500, 404)
