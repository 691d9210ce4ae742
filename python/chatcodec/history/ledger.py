"""List prices for very many replies, at the cost of a few calls of `genai-prices`.

Within one tier a price is linear in the counts, so replies that are priced alike are added first.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from operator import add, attrgetter
from typing import Any, NamedTuple

from chatcodec._extras import require
from chatcodec.history.billing import billing_of
from chatcodec.history.costing import calculation_for, list_price
from chatcodec.message import Message, Usage

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_REASONING = "output_reasoning_tokens"
_UNITS = ("cache_write_5m_tokens", "cache_write_1h_tokens", "web_searches")
_usual_counts = attrgetter(*_COUNTS, "reasoning_tokens")

Reply = tuple[Message, Usage]
_Key = tuple[Hashable, ...]


class _Rates(NamedTuple):
    """A model's prices on one day, the input sizes at which they change, and each tier's sums."""

    prices: Any
    tier_starts: list[int]
    sums: dict[tuple[int, ...], list[int]]


class Ledger:
    """Adds up prices by account. An account is one model's replies of one day in UTC."""

    def __init__(self) -> None:
        self._rates: dict[_Key, _Rates | None] = {}
        self._unlisted: set[_Key] = set()
        self._one_by_one: dict[Hashable, Decimal] = {}

    def add(self, account: Hashable, model: str | None, replies: Iterable[Reply]) -> int:
        """Returns how many of them have no price."""
        alike: dict[tuple[_Key, int, bool, bool], list[tuple[int, ...]]] = {}
        unpriced = 0
        for message, usage in replies:
            if (price := usage.cost) is None:
                extensions = message._member("extensions") or {}
                units, context = billing_of(extensions) if extensions else ({}, {})
                key = (account, "ollama" in extensions, *context.items())
                rates = self._rates.get(key) or self._look_up(key, message, model, context)
                if rates and (counts := _linear_counts(usage, units)):
                    tier = bisect_left(rates.tier_starts, counts[0])
                    # A count that is absent may be taken otherwise than one that is given.
                    alike.setdefault((key, tier, not counts[5], not counts[6]), []).append(counts)
                    continue
                price = None if key in self._unlisted else list_price(message, model, usage)
            if price is None:
                unpriced += 1
            else:
                self._one_by_one[account] = self._one_by_one.get(account, 0) + price
        for (key, *kind), rows in alike.items():
            rates = self._rates[key]
            assert rates is not None
            sums = [len(rows), *map(sum, zip(*rows, strict=True))]
            earlier = rates.sums.get(tuple(kind))
            rates.sums[tuple(kind)] = sums if earlier is None else list(map(add, earlier, sums))
        return unpriced

    def totals(self) -> dict[Hashable, Decimal]:
        totals = dict(self._one_by_one)
        for (account, *_), rates in self._rates.items():
            for price in _prices_of_sums(rates) if rates else ():
                totals[account] = totals.get(account, 0) + price
        return totals

    def _look_up(
        self, key: _Key, message: Message, model: str | None, context: dict[str, str]
    ) -> _Rates | None:
        if key not in self._rates:
            found = calculation_for(message, model, {"input_tokens": 1}, context)
            self._rates[key] = found and _rates_of(found)
            self._unlisted.update(() if found else (key,))
        return self._rates[key]


def _linear_counts(usage: Usage, units: dict[str, int]) -> tuple[int, ...] | None:
    """Nothing if they are unusual, or contradict each other."""
    given, made, read, written, thought = _usual_counts(usage)
    brief = long = searches = 0
    if units:
        brief, long, searches = (
            units.pop("cache_write_5m_tokens", 0),
            units.pop("cache_write_1h_tokens", 0),
            units.pop("web_searches", 0),
        )
    if units or usage.input_audio_tokens or usage.output_audio_tokens or usage.input_image_tokens:
        return None
    agrees = given and read + written <= given and thought <= made and brief + long <= written
    return (given, made, read, written, thought, brief, long, searches) if agrees else None


def _rates_of(found: Any) -> _Rates | None:
    """Nothing if the price changes within a day."""
    conditions = [*(found.model.price_variants or ())]
    conditions += found.model.prices if isinstance(found.model.prices, list) else ()
    if any(hasattr(condition.constraint, "start_time") for condition in conditions):
        return None
    tiers = (
        tier for rate in vars(found.model_price).values() for tier in getattr(rate, "tiers", ())
    )
    return _Rates(found.model_price, sorted({tier.start for tier in tiers}), {})


def _prices_of_sums(rates: _Rates) -> Iterator[Decimal]:
    prices = require("genai_prices", "prices")
    for (tier, *_), (requests, *counts) in rates.sums.items():
        size = rates.tier_starts[tier - 1] + 1 if tier else 0
        flat = {key: _rate_at(size, rate) for key, rate in vars(rates.prices).items()}
        if flat.get("requests_kcount"):
            flat["requests_kcount"] *= requests
        named = zip((*_COUNTS, _REASONING, *_UNITS), counts, strict=True)
        used = prices.Usage(**{name: count for name, count in named if count})
        yield type(rates.prices)(**flat).calc_price(used)["total_price"]


def _rate_at(input_tokens: int, rate: Any) -> Any:
    if not hasattr(rate, "tiers"):
        return rate
    return next((t.price for t in reversed(rate.tiers) if input_tokens > t.start), rate.base)
