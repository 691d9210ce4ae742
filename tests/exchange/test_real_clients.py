"""Each provider's SDK in front of a bridge, with each recorded reply and stream behind it."""

import json
from itertools import product

import pytest

import chatcodec as cc
from tests.exchange.clients import STOPS
from tests.exchange.wire import PROVIDERS, frames, text_events

pytestmark = [pytest.mark.one_backend, pytest.mark.filterwarnings("ignore::UserWarning")]
SIGNATURE_KEYS = ("signature", "thoughtSignature", "encrypted_content", "redactedContent")


def upstream(case, provider):
    """The provider's answer, and the message in it."""
    if "response" in case:
        answer = json.dumps(case["response"]).encode()
        return answer, cc.loads(answer, format=provider).last
    accumulator = cc.Accumulator(provider)
    for event in case["events"]:
        accumulator.feed(event)
    return frames(case["events"], provider), accumulator.message()


def signatures(value):
    if isinstance(value, list):
        return [found for item in value for found in signatures(item)]
    if not isinstance(value, dict):
        return []
    if value.get("type") == "web_search_result":  # Encrypted, but no request needs it.
        return []
    keys = ("data",) if value.get("type") == "redacted_thinking" else SIGNATURE_KEYS
    # A value for Gemini is base64 in either alphabet.
    own = [value[key].replace("_", "/").replace("-", "+") for key in keys if value.get(key)]
    return own + signatures(list(value.values()))


@pytest.mark.parametrize(("client", "provider"), list(product(PROVIDERS, PROVIDERS)))
def test_the_sdk_sees_the_reply_and_brings_its_signatures_back(gateway, recorded, client, provider):
    problems, tried = [], 0
    for number, case in enumerate(recorded(provider)):
        try:
            answer, message = upstream(case, provider)
        except cc.StreamError:
            continue
        tried += 1
        try:
            check_exchange(gateway, client, provider, answer, message)
        except Exception as error:
            problems.append(f"{number} {case['source'][-50:]}: {error!s:.300}")
    assert not problems, "\n".join(problems)
    assert tried >= 30


def check_exchange(gateway, client, provider, answer, message):
    sdk, is_streamed = gateway.prepare(client, provider, answer), isinstance(answer, list)
    names = list(dict.fromkeys(call.name for call in message.tool_calls))
    seen = sdk.ask([sdk.user("Hello.")], is_streamed, names)

    assert seen.text == "".join(part.text for part in message.parts if isinstance(part, cc.Text))
    assert [name for name, _ in seen.calls] == [call.name for call in message.tool_calls]
    for (_, arguments), call in zip(seen.calls, message.tool_calls, strict=True):
        assert arguments == call.arguments or (call.arguments is None and message.is_unfinished)
    usage, ending = message.usage or cc.Usage(), message.ending
    stop = STOPS[client][ending or ("tool_calls" if seen.calls else "done")]
    # A reply in the client's own format is passed on, with its own words and its own sums.
    has_own_sums = client == provider and "iterations" in str(answer)
    assert seen.stop == stop or (seen.stop in (message.stop_reason, "queued"))
    assert seen.tokens == (usage.input_tokens, usage.output_tokens) or has_own_sums
    assert gateway.bridge.message().text == message.text

    gateway.prepare(client, provider, frames(text_events(provider, ["Fine."]), provider))
    history = seen.history if seen.calls else [*seen.history, sdk.user("Go on.")]
    assert sdk.ask(history, True, names).text == "Fine."
    assert "Y2hhdGNvZGVj" not in json.dumps(gateway.sent), "a wrapped signature went upstream"
    # These programs answer only the calls of their own functions.
    found = cc.parse(gateway.sent, provider).check()
    problems = {problem.call_id for problem in found if problem.kind != "invalid_arguments"}
    assert not problems or (
        client == provider and problems.isdisjoint(c.id for c in message.tool_calls)
    )
    if client != "ollama":
        results = [
            cc.ToolMessage(cc.ToolResult(it.id, it.name, content="ok")) for it in message.tool_calls
        ]
        direct = [cc.UserMessage("Hello."), message, *(results or [cc.UserMessage("Go on.")])]
        assert signatures(gateway.sent) == signatures(cc.render(direct, provider, on_loss="ignore"))
