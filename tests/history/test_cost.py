import decimal
import sys
from decimal import Decimal

import genai_prices
import pytest

import chatcodec as cc
from tests.history.building import history, reply, user


def spent(model, usage=None, **keywords):
    return cc.AssistantMessage("x", model=model, usage=usage or cc.Usage(1000, 100), **keywords)


def list_price(model, provider=None, **counts):
    usage = genai_prices.Usage(**{"input_tokens": 1000, "output_tokens": 100} | counts)
    return genai_prices.calc_price(usage, model, provider_id=provider).total_price


def test_stored_costs_come_first_and_list_prices_fill_in():
    unknown, nameless = spent("my-finetune"), spent(None)
    stored = spent("gpt-4o", cc.Usage(1000, 100, cost="7"))
    free = spent("gpt-4o", cc.Usage(1000, 100, cost=0))
    cost = history(user(), reply(), stored, free, spent("gpt-4o"), unknown, nameless).cost()
    assert cost.total == 7 + list_price("gpt-4o")
    assert cost.unpriced == [unknown, nameless]


def test_nothing_costs_nothing():
    cost = history().cost()
    assert (type(cost.total), cost.total, cost.unpriced) == (Decimal, 0, [])


def test_cached_tokens_are_a_cheaper_share_of_the_input():
    usage = cc.Usage(1000, 100, cache_read_tokens=800, cache_write_tokens=50, reasoning_tokens=40)
    total = history(spent("claude-sonnet-4-5", usage)).cost().total
    assert total == list_price("claude-sonnet-4-5", cache_read_tokens=800, cache_write_tokens=50)
    assert total < list_price("claude-sonnet-4-5")


@pytest.mark.parametrize(
    ("model", "name", "provider"),
    [
        ("models/gemini-2.5-flash", "gemini-2.5-flash", None),
        ("openai/gpt-4o", "gpt-4o", None),
        ("openai:gpt-4o", "gpt-4o", None),
        ("us.amazon.nova-micro-v1:0", "us.amazon.nova-micro-v1:0", "aws"),
    ],
)
def test_a_model_is_found_under_a_provider_prefix(model, name, provider):
    assert history(spent(model)).cost().total == list_price(name, provider) > 0


def test_the_price_is_that_of_the_day():
    before_a_price_cut = spent("o3", id="01968c00-0000-7000-8000-000000000000")
    assert history(before_a_price_cut).cost().total > history(spent("o3")).cost().total


@pytest.mark.parametrize(
    "message",
    [
        spent("gpt-4o", cc.Usage(10, 1, cache_read_tokens=500)),
        spent("gpt-4o", cc.Usage(total_tokens=500)),
        spent("deepseek-r1:8b"),
        spent("deepseek-r1", extensions={"ollama": {"total_duration": 1}}),
    ],
    ids=["contradictory", "total only", "local tag", "from ollama"],
)
def test_no_price_is_made_up(message):
    assert history(message).cost() == (0, [message])


def test_the_decimal_context_changes_nothing():
    messages = history(*[spent(None, cc.Usage(cost="1234.000000001"))] * 2)
    with decimal.localcontext(prec=3):
        assert messages.cost().total == Decimal("2468.000000002")


def test_the_extra_is_named_and_needed_only_for_list_prices(monkeypatch):
    monkeypatch.setitem(sys.modules, "genai_prices", None)
    assert history(spent("gpt-4o", cc.Usage(cost=1))).cost().total == 1
    with pytest.raises(ImportError, match=r"chatcodec\[prices\]"):
        history(spent("gpt-4o")).cost()
