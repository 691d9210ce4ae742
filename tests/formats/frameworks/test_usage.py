"""Counts and reasons that frameworks spell in more than one way."""

import json
from decimal import Decimal

import pytest

import chatcodec as cc


def span(attributes, replies=1):
    said = [{"role": "assistant", "parts": [{"type": "text", "content": "Done."}]}] * replies
    messages = json.dumps(said, separators=(",", ":"))
    return {"name": "chat", "attributes": attributes | {"gen_ai.output.messages": messages}}


def read(value, format):
    history = cc.loads(cc.dumps(cc.parse(value, format)))
    if format == "otel":
        assert json.loads(cc.dumps(history, format=format)) == value
    return history


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("cache_write.input_tokens", "cache_write_tokens"),
        ("cache_creation.input_tokens", "cache_write_tokens"),
        ("audio.input_tokens", "input_audio_tokens"),
        ("audio.output_tokens", "output_audio_tokens"),
        ("image.input_tokens", "input_image_tokens"),
    ],
)
def test_a_spans_counts(name, field):
    counts = {"input_tokens": 900, "output_tokens": 80, name: 60}
    value = span({f"gen_ai.usage.{key}": count for key, count in counts.items()})
    assert read(value, "otel").usage == cc.Usage(900, 80, **{field: 60})


@pytest.mark.parametrize("reasons", [["stop", "length"], '["stop","length"]'])
def test_a_spans_finish_reasons_are_its_replies_stop_reasons(reasons):
    history = read(span({"gen_ai.response.finish_reasons": reasons}, replies=2), "otel")
    assert [(m.stop_reason, m.is_unfinished) for m in history] == [
        ("stop", False),
        ("length", True),
    ]


@pytest.mark.parametrize(("tier", "total"), [("default", "2"), ("priority", "3.5")])
def test_a_span_is_priced_once_and_at_its_tier(tier, total):
    pytest.importorskip("genai_prices")
    attributes = {"gen_ai.usage.input_tokens": 10**6, "gen_ai.response.model": "gpt-4.1"}
    value = span(attributes | {"openai.response.service_tier": tier}, replies=2)
    value["end_time"] = "2026-11-01T00:00:00Z"
    assert read(value, "otel").cost() == (Decimal(total), [])


LIFETIMES = {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 8000}


def langchain(details):
    counts = {"input_tokens": 10_050, "output_tokens": 20, "total_tokens": 10_070}
    stored = {"content": "Done.", "usage_metadata": counts | {"input_token_details": details}}
    stored["response_metadata"] = {"model_name": "claude-sonnet-4-5"}
    return read([{"type": "ai", "data": stored}], "langchain")


@pytest.mark.parametrize("whole", [{}, {"cache_creation": 0}, {"cache_creation": 10_000}])
def test_langchains_cache_writes_by_lifetime_are_priced_and_written_back(whole):
    pytest.importorskip("genai_prices")
    history = langchain(whole | LIFETIMES)
    assert history.usage == cc.Usage(10_050, 20, cache_write_tokens=10_000)
    assert history.cost() == (Decimal("0.05595"), [])
    [written] = json.loads(cc.dumps(history, format="langchain"))
    assert written["data"]["usage_metadata"]["input_token_details"] == whole | LIFETIMES


def test_langchains_cache_reads_of_a_tier_are_cache_reads():
    usage = langchain({"flex": 50, "flex_cache_read": 10_000}).usage
    assert usage == cc.Usage(10_050, 20, cache_read_tokens=10_000)
