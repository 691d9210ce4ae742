"""Computes list prices for very many replies with only a few calls of `genai-prices`.

Within one tier a price is linear in the counts, so replies that are priced alike are added first.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from decimal import Decimal
from operator import add
from typing import Any, NamedTuple

from chatcodec._backend import current_backend
from chatcodec._extras import require
from chatcodec.history.billing import BILLING, Charge, charges_of
from chatcodec.history.costing import calculation_for, list_price
from chatcodec.message import Message

_PLAIN_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
# The formats whose own units are added up too, and the path of the usage that has them.
_SUMMED = {name: f"extensions.{name}.{it.usage[0]}" for name, it in BILLING.items() if it.units}
# What is added up, by its name in `genai-prices` and its path in a stored message.
_ADDED = {name: f"usage.{name}" for name in _PLAIN_COUNTS}
_ADDED["output_reasoning_tokens"] = "usage.reasoning_tokens"
_ADDED |= {
    unit: f"{usage}.{path}"
    for name, usage in _SUMMED.items()
    for path, unit in BILLING[name].units.items()
}
# The paths of what selects a rate.
_CONTEXT = [
    f"{usage}.{key}"
    for name, usage in _SUMMED.items()
    for key in (*BILLING[name].tiers, BILLING[name].speed_key)
]
# Other formats' usage. If it is flat it names only a tier, and so selects a rate as a whole.
_OTHER_USAGE = [
    f"extensions.{name}.{path}"
    for name, it in BILLING.items()
    if name not in _SUMMED and not it.extension_units
    for path in it.usage
]
# A reply that has something at one of these paths is priced by itself.
_PRICED_SINGLY = (
    *("usage.cost_nano_usd", "usage.input_audio_tokens", "usage.output_audio_tokens"),
    "usage.input_image_tokens",
    *(
        f"extensions.{name}"
        for name, it in BILLING.items()
        if it.local_models or it.extension_units
    ),
)
_PATHS = (*_ADDED.values(), *_CONTEXT, *_OTHER_USAGE, *_PRICED_SINGLY)


class _Rates(NamedTuple):
    """A model's prices on one day, the input sizes at which they change, and each tier's sums."""

    prices: Any
    tier_starts: list[int]
    sums: dict[tuple[int, ...], list[int]]


class Ledger:
    """Adds up prices by account. An account is one model's replies of one day in UTC."""

    def __init__(self) -> None:
        self._rates: dict[tuple[Hashable, Hashable], _Rates | None] = {}
        self._unlisted: set[Hashable] = set()
        self._one_by_one: dict[Hashable, Decimal] = {}

    def add(self, account: Hashable, model: str | None, replies: list[Message]) -> int:
        """Add replies, each with usage and of one charge. Returns how many have no price."""
        alike: dict[tuple[Any, ...], list[tuple[int, ...]]] = {}
        alone, rates, last_context = [], None, None
        for reply, (counts, context, has_more) in zip(replies, _rows_of(replies), strict=True):
            if context != last_context and not has_more:
                rates, last_context = self._rates_for(account, context, reply, model), context
            given, made, read, written, thought, _searches, brief, long = counts
            agrees = read + written <= given and thought <= made and brief + long <= written
            if has_more or rates is None or not (agrees and given):
                alone.append(reply)
            else:
                # An absent count may be priced differently from a given one, so they stay apart.
                kind = context, bisect_left(rates.tier_starts, given), not brief, not long
                alike.setdefault(kind, []).append(counts)
        for (context, *tier), rows in alike.items():
            rates = self._rates[account, context]
            assert rates is not None
            sums = [len(rows), *map(sum, zip(*rows, strict=True))]
            earlier = rates.sums.get(tuple(tier))
            rates.sums[tuple(tier)] = sums if earlier is None else list(map(add, earlier, sums))
        return sum(not self.add_charge(account, it, _charge_of(it, model)) for it in alone)

    def add_charge(self, account: Hashable, reply: Message, charge: Charge) -> bool:
        """Add one charge of a reply. Returns whether it has a price."""
        if (price := charge.usage.cost) is None and account not in self._unlisted:
            price = list_price(reply, charge)
        if price is not None:
            self._one_by_one[account] = self._one_by_one.get(account, 0) + price
        return price is not None

    def totals(self) -> dict[Hashable, Decimal]:
        totals = dict(self._one_by_one)
        for (account, _), rates in self._rates.items():
            for price in _prices_of_sums(rates) if rates else ():
                totals[account] = totals.get(account, 0) + price
        return totals

    def _rates_for(
        self, account: Hashable, context: Hashable, reply: Message, model: str | None
    ) -> _Rates | None:
        if (account, context) not in self._rates:
            selecting = _charge_of(reply, model).context
            found = calculation_for(reply, model, {"input_tokens": 1}, selecting)
            self._rates[account, context] = found and _rates_of(found)
            self._unlisted.update(() if found or selecting else (account,))
        return self._rates[account, context]


def _charge_of(reply: Message, model: str | None) -> Charge:
    assert reply.usage is not None
    return charges_of(reply, model, reply.usage)[0]


def _rows_of(replies: list[Message]) -> Iterator[tuple[tuple[int, ...], Hashable, bool]]:
    """Each reply's counts, what selects its rate, and whether its price depends on more."""
    columns = current_backend.split_columns(current_backend.encode_lines(replies), _PATHS)
    assert columns is not None
    start = len(_ADDED) + len(_CONTEXT)
    end = start + len(_OTHER_USAGE)
    counts = zip(*map(_as_counts, columns[: len(_ADDED)]), strict=True)
    contexts = zip(*columns[len(_ADDED) : end], strict=True)
    nested = [list(map(_is_nested, column)) for column in filter(any, columns[start:end])]
    more = zip([None] * len(replies), *nested, *filter(any, columns[end:]), strict=True)
    return zip(counts, contexts, map(any, more), strict=True)


def _is_nested(json: Any) -> bool:
    return json is not None and (b":{" in json or b":[" in json)


def _as_counts(column: list[Any]) -> list[int]:
    if not any(column):
        return [0] * len(column)
    if all(column) and b"".join(column).isdigit():
        return list(map(int, column))
    return [int(cell) if cell and cell.isdigit() else 0 for cell in column]


def _rates_of(found: Any) -> _Rates | None:
    """The rates in a price calculation, or `None` if they change within a day."""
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
        named = zip(_ADDED, counts, strict=True)
        used = prices.Usage(**{name: count for name, count in named if count})
        yield type(rates.prices)(**flat).calc_price(used)["total_price"]


def _rate_at(input_tokens: int, rate: Any) -> Any:
    if not hasattr(rate, "tiers"):
        return rate
    return next((t.price for t in reversed(rate.tiers) if input_tokens > t.start), rate.base)
