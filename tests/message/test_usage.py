import decimal
from decimal import Decimal

import pytest

import chatcodec as cc

COUNTS = [
    "input_tokens",
    "output_tokens",
    "reasoning_tokens",
    "input_audio_tokens",
    "output_audio_tokens",
    "input_image_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "total_tokens",
]


def test_counts_add_field_by_field_and_survive_a_reload():
    usage = cc.Usage(**{name: index + 1 for index, name in enumerate(COUNTS)}, cost="0.00255")
    [message] = cc.loads(cc.dumps([cc.AssistantMessage(usage=usage + usage)]))
    assert message.usage == message.token_usage == sum([usage, usage])
    assert [getattr(message.usage, name) for name in COUNTS] == list(range(2, 20, 2))
    assert message.to_dict()["usage"]["cost_nano_usd"] == 5_100_000


def test_the_total_defaults_to_input_and_output():
    assert cc.Usage(21, 9, cache_read_tokens=20, reasoning_tokens=5).total_tokens == 30
    assert cc.Usage(21, 9, total_tokens=99).total_tokens == 99


def test_no_cost_is_not_a_cost_of_zero():
    assert (cc.Usage() + cc.Usage()).cost is None
    assert (cc.Usage() + cc.Usage(cost=2)).cost == 2
    assert cc.AssistantMessage(usage=cc.Usage(cost=0)).usage.cost == 0
    assert cc.AssistantMessage(usage=cc.Usage()).usage == cc.Usage() != cc.Usage(cost=0)


@pytest.mark.parametrize(
    ("given", "cost"),
    [("0.0000000005", "0"), ("0.0000000015", "2e-9"), (0.1, "0.1"), (Decimal("1234.5"), "1234.5")],
)
def test_cost_is_rounded_half_even_whatever_the_context(given, cost):
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_UP):
        rounded = cc.Usage(cost=given).cost
    assert (type(rounded), rounded) == (Decimal, Decimal(cost))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("input_tokens", value) for value in (-1, 1.5, True, "3", 2**63)),
        *(("cost", value) for value in (-1, "free", float("nan"), float("inf"), 10**10, [])),
    ],
)
def test_a_bad_value_is_named(name, value):
    with pytest.raises(cc.EncodeError, match=name):
        cc.Usage(**{name: value})


def test_usage_is_a_value():
    usage = cc.Usage(1, 2, cost="0.5")
    assert len({usage, cc.Usage(1, 2, cost=0.5), cc.Usage(2, 1)}) == 2
    assert eval(repr(usage), {"Usage": cc.Usage, "Decimal": Decimal}) == usage
    assert cc.AssistantMessage(usage={"input_tokens": 1, "output_tokens": 2}).usage == cc.Usage(
        1, 2
    )
    with pytest.raises(AttributeError):
        usage.input_tokens = 5
