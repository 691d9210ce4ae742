"""Replies that several models made, and replies whose price is not known."""

import json
from datetime import UTC, datetime

import pytest

import chatcodec as cc
from chatcodec.formats.shared.timestamps import id_at

prices = pytest.importorskip("genai_prices")

MARCH, NOVEMBER = (datetime(2026, month, 10, tzinfo=UTC) for month in (3, 11))
SONNET, OPUS, FABLE = "claude-sonnet-4-5", "claude-opus-4-8", "claude-fable-5"


def price(model, given, made, **context):
    usage = prices.Usage(input_tokens=given, output_tokens=made)
    found = prices.calc_price(usage, model, genai_request_timestamp=NOVEMBER, price_context=context)
    return found.total_price


def step(kind, model, given, made):
    return {"type": kind, "model": model, "input_tokens": given, "output_tokens": made}


def claude(model, **usage):
    reply = {"type": "message", "id": "msg_1", "role": "assistant", "model": model, "content": "x"}
    return reply | {"usage": {"input_tokens": 1000, "output_tokens": 100} | usage}


def cost_on(day, value):
    messages = (message.replace(id=id_at(day.timestamp())) for message in cc.parse(value))
    return cc.loads(cc.dumps(list(messages))).cost()


SERVED = step("fallback_message", OPUS, 1000, 100)


@pytest.mark.parametrize(
    ("model", "steps", "apart"),
    [
        (SONNET, [step("message", None, 1000, 100)], []),
        (SONNET, [step("advisor_message", OPUS, 5000, 400)], [(OPUS, 5000, 400)]),
        # Together they would be over the size at which the rate doubles.
        (SONNET, [step("compaction", None, 199_500, 70)], [(SONNET, 199_500, 70)]),
        (OPUS, [step("message", FABLE, 900, 300), SERVED], [(FABLE, 900, 300)]),
        (OPUS, [step("message", FABLE, 900, 0), SERVED], []),
        (OPUS, [step("message", OPUS, 400, 30), SERVED], []),
    ],
    ids=["plain", "advisor", "compaction", "declined", "declined at once", "the server's own loop"],
)
def test_each_step_is_counted_and_priced_at_its_own_models_rate(model, steps, apart):
    reply, charges = claude(model, iterations=steps), [(model, 1000, 100), *apart]
    stream = cc.Accumulator("anthropic")
    stream.feed({"type": "message_start", "message": claude(model) | {"content": []}})
    stream.feed({"type": "message_delta", "delta": {}, "usage": reply["usage"]})
    native = cc.loads(json.dumps(reply))
    assert cc.parse(reply)[0].extensions == native[0].extensions == stream.message().extensions
    wanted = cc.Usage(sum(it[1] for it in charges), sum(it[2] for it in charges))
    assert cc.parse(reply).usage == native.usage == stream.message().usage == wanted
    assert cost_on(NOVEMBER, reply) == (sum(price(*it) for it in charges), [])


def test_an_advisor_is_priced_where_a_framework_passes_the_usage_on():
    usage = claude(SONNET, iterations=[step("advisor_message", OPUS, 5000, 400)])["usage"]
    stored = {"type": "ai", "content": "x", "response_metadata": {"model": SONNET, "usage": usage}}
    stored["usage_metadata"] = {"input_tokens": 1000, "output_tokens": 100}
    assert cost_on(NOVEMBER, [stored]) == (price(SONNET, 1000, 100) + price(OPUS, 5000, 400), [])


def test_an_unknown_advisor_leaves_the_reply_unpriced():
    reply = claude(SONNET, iterations=[step("advisor_message", "mine", 5000, 400)])
    assert cost_on(NOVEMBER, reply) == (price(SONNET, 1000, 100), cc.parse(reply))


@pytest.mark.parametrize(
    ("day", "reply"),
    [
        (MARCH, claude("claude-opus-4-6", speed="fast")),
        (MARCH, claude(SONNET, service_tier="batch")),
        (NOVEMBER, claude(OPUS, speed="fast", service_tier="priority")),
    ],
    ids=["no fast rate", "no rate on that day", "a rate for only one of two"],
)
def test_a_rate_that_the_list_lacks_is_not_the_standard_one(day, reply):
    assert cost_on(day, reply) == (0, cc.parse(reply))


def test_a_fast_reply_has_the_fast_rate():
    total, unpriced = cost_on(NOVEMBER, claude(OPUS, speed="fast"))
    assert (total, unpriced) == (price(OPUS, 1000, 100, speed="fast"), [])
    assert total > price(OPUS, 1000, 100)


@pytest.mark.parametrize(("tier", "is_priced"), [("default", True), ("flex", False)])
def test_bedrocks_tier_is_heeded(tier, is_priced):
    reply = {"output": {"message": {"role": "assistant", "content": [{"text": "x"}]}}}
    reply |= {"usage": {"inputTokens": 9, "outputTokens": 1}, "serviceTier": {"type": tier}}
    message = cc.parse(reply, "bedrock")[0].replace(model="us.amazon.nova-micro-v1:0")
    assert cc.MessageList([message]).cost().unpriced == ([] if is_priced else [message])


def test_a_models_reply_with_no_usage_is_unpriced_and_not_free():
    replies = [
        cc.AssistantMessage("a", model="gpt-4o"),
        cc.AssistantMessage("b", stop_reason="stop"),
    ]
    unbilled = [cc.AssistantMessage("An example."), cc.AssistantMessage("x", model="<synthetic>")]
    assert cc.MessageList([cc.UserMessage("?"), *unbilled, *replies]).cost() == (0, replies)


def test_a_reply_that_is_logged_as_several_entries_is_priced_once():
    assert cost_on(NOVEMBER, [claude(SONNET)] * 2) == (price(SONNET, 1000, 100), [])
