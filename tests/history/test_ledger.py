from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.formats.shared.timestamps import id_at
from chatcodec.history.ledger import Ledger

# With tiers, with a fee for each request, with cheaper hours, local, and unknown.
MODELS = ["claude-sonnet-4-5", "gemini-2.5-pro", "gpt-5", "sonar-pro", "deepseek-chat", "x:8b", "?"]
DAY = datetime(2026, 11, 1, tzinfo=UTC).timestamp()
sizes = st.sampled_from([0, 1, 700, 90_000, 200_000, 200_001])


@st.composite
def replies(draw):
    names = ("input", "output", "cache_read", "cache_write", "reasoning")
    counts = {f"{name}_tokens": draw(sizes) for name in names}
    if draw(st.integers(0, 3)):
        counts["input_tokens"] += counts["cache_read_tokens"] + counts["cache_write_tokens"]
        counts["output_tokens"] += counts["reasoning_tokens"]
    long = draw(st.sampled_from([0, counts["cache_write_tokens"], 700]))
    billed = {"cache_creation": {"ephemeral_1h_input_tokens": long}}
    billed["server_tool_use"] = {"web_search_requests": draw(st.integers(0, 1))}
    billed = billed if draw(st.integers(0, 3)) else {}
    billed["service_tier"] = draw(st.sampled_from([None, None, "batch", "default", "priority"]))
    return cc.AssistantMessage(
        "x",
        id=id_at(DAY + draw(st.sampled_from([60, 40_000, 80_000]))),
        usage=cc.Usage(**counts, cost=draw(st.sampled_from([None, None, None, 1]))),
        extensions={
            draw(st.sampled_from(["anthropic", "anthropic", "openai-responses", "ollama"])): {
                "$reply": {"usage": billed}
            }
        },
    )


@pytest.mark.parametrize("model", MODELS)
@given(st.lists(replies(), max_size=6))
def test_sums_cost_what_their_replies_do(model, messages):
    history = cc.MessageList(message.replace(model=model) for message in messages)
    ledger = Ledger()
    unpriced = sum(ledger.add("account", model, run) for run in (history[:2], history[2:]))
    wanted = history.cost()
    assert unpriced == len(wanted.unpriced)
    assert abs(ledger.totals().get("account", 0) - wanted.total) < Decimal("1e-8")
