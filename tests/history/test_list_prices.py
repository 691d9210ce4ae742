"""`cost()` against what genai-prices makes of the same reply."""

from decimal import Decimal

import pytest

import chatcodec as cc

prices = pytest.importorskip("genai_prices")


def assert_list_price(reply, provider, flavor="default", context=None):
    history = cc.parse(reply)
    extracted = prices.extract_usage(reply, provider_id=provider, api_flavor=flavor)
    when = history.last.created_at
    wanted = extracted.calc_price(genai_request_timestamp=when, price_context=context).total_price
    cost = history.cost()
    assert float(cost.total) == pytest.approx(float(wanted), abs=1e-8)
    assert cost.unpriced == []


def claude_reply(**usage):
    content = [{"type": "text", "text": "Done."}]
    reply = {"type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    return reply | {"content": content, "stop_reason": "end_turn", "usage": usage}


def gemini_reply(model, **usage):
    candidate = {"content": {"role": "model", "parts": [{"text": "Done."}]}, "finishReason": "STOP"}
    return {"modelVersion": model, "candidates": [candidate], "usageMetadata": usage}


def test_generated_images_cost_their_own_rate():
    """Image output has its own price (genai-prices, `output_image_tokens`)."""
    reply = gemini_reply(
        "gemini-2.5-flash-image",
        promptTokenCount=10,
        candidatesTokenCount=1290,
        candidatesTokensDetails=[{"modality": "IMAGE", "tokenCount": 1290}],
    )
    assert_list_price(reply, "google")


def test_cached_audio_is_priced():
    """The reply says how much of the cache is audio (genai-prices, `cache_audio_read_tokens`)."""
    reply = gemini_reply(
        "gemini-2.5-flash",
        promptTokenCount=100_000,
        cachedContentTokenCount=90_000,
        candidatesTokenCount=10,
        promptTokensDetails=[
            {"modality": "AUDIO", "tokenCount": 99_000},
            {"modality": "TEXT", "tokenCount": 1000},
        ],
        cacheTokensDetails=[{"modality": "AUDIO", "tokenCount": 90_000}],
    )
    assert_list_price(reply, "google")


def test_a_one_hour_cache_write_costs_its_own_rate():
    """It costs more than a five-minute one (genai-prices, `cache_write_1h_tokens`)."""
    reply = claude_reply(
        input_tokens=0,
        output_tokens=0,
        cache_creation_input_tokens=100_000,
        cache_creation={"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 100_000},
    )
    assert_list_price(reply, "anthropic")


def test_web_searches_are_counted():
    """Each search is billed beside the tokens (genai-prices, `web_searches`)."""
    searches = {"web_search_requests": 5, "web_fetch_requests": 0}
    reply = claude_reply(input_tokens=1000, output_tokens=100, server_tool_use=searches)
    assert_list_price(reply, "anthropic")


def test_the_service_tier_sets_the_rate():
    """A reply's `service_tier` selects the price (genai-prices, `calc_price(price_context=)`)."""
    reply = {
        "object": "chat.completion",
        "model": "gpt-4.1",
        "service_tier": "priority",
        "choices": [
            {"message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}
        ],
        "usage": {"prompt_tokens": 100_000, "completion_tokens": 1000, "total_tokens": 101_000},
    }
    assert_list_price(reply, "openai", "chat", {"service_tier": "priority"})


def anthropic_reply(usage, block=None):
    content = [block or {"type": "text", "text": "Done."}]
    reply = {"type": "message", "id": "msg_1", "role": "assistant", "model": "claude-sonnet-4-5"}
    return reply | {"content": content, "stop_reason": "end_turn", "usage": usage}


def test_a_one_hour_cache_write_costs_twice_the_input_price():
    """It is 2 times the input price, not 1.25, also after a reload:
    https://github.com/earendil-works/pi/issues/5737
    """
    pytest.importorskip("genai_prices")
    split = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 100_000}
    usage = {
        "input_tokens": 0,
        "output_tokens": 0,
        "cache_creation_input_tokens": 100_000,
        "cache_creation": split,
    }
    written = cc.loads(cc.dumps(cc.parse(anthropic_reply(usage))))
    plain = cc.parse(anthropic_reply({"input_tokens": 100_000, "output_tokens": 0}))
    assert written.cost().total == plain.cost().total * Decimal(2)


@pytest.mark.parametrize(
    ("format", "provider", "flavor"),
    [
        ("anthropic", "anthropic", "default"),
        ("gemini", "google", "default"),
        ("openai-chat", "openai", "chat"),
        ("openai-responses", "openai", "responses"),
    ],
)
def test_recorded_replies_cost_what_genai_prices_says_also_after_a_reload(
    recorded, format, provider, flavor
):
    compared = 0
    for reply in (case["response"] for case in recorded(format) if "response" in case):
        history = cc.loads(cc.dumps(cc.parse(reply, format)))
        try:
            extracted = prices.extract_usage(reply, provider_id=provider, api_flavor=flavor)
            context = {"service_tier": reply.get("service_tier") or "default"}
            price = extracted.calc_price(
                genai_request_timestamp=history.last.created_at, price_context=context
            )
        except (LookupError, ValueError):
            continue
        # genai-prices does not read the steps that are billed apart.
        steps = {step["type"] for step in reply.get("usage", {}).get("iterations") or ()}
        if history.last.usage.cost is None and steps <= {"message"}:
            assert float(history.cost().total) == pytest.approx(float(price.total_price), abs=1e-9)
            compared += 1
    assert compared >= 25


@pytest.mark.parametrize(
    "stored",
    [
        {
            "kind": "response",
            "parts": [],
            "model_name": "claude-sonnet-4-5",
            "usage": {
                "input_tokens": 1000,
                "cache_write_tokens": 1000,
                "cache_write_1h_tokens": 1000,
            },
        },
        {
            "type": "ai",
            "content": "",
            "response_metadata": {"model_name": "claude-sonnet-4-5"},
            "usage_metadata": {
                "input_tokens": 1000,
                "input_token_details": {"cache_creation": 1000, "ephemeral_1h_input_tokens": 1000},
            },
        },
    ],
)
def test_a_frameworks_one_hour_cache_write_costs_its_own_rate(stored):
    assert cc.parse([stored]).cost().total == Decimal("0.006")
