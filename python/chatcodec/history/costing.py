"""What a history cost: the stored prices, and list prices from `genai-prices` for the rest."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from chatcodec._extras import require
from chatcodec.history.billing import BILLING, Charge, charges_of, lacking_usage
from chatcodec.message import Message, Usage

# The formats whose models run on the user's machine, and those models' names.
_LOCAL = {name: re.compile(it.local_models) for name, it in BILLING.items() if it.local_models}


class Cost(NamedTuple):
    """US dollars, and the replies whose cost is missing from them, wholly or in part."""

    total: Decimal
    unpriced: list[Message]


def cost(messages: Iterable[Message]) -> Cost:
    """Add up the replies."""
    messages = list(messages)
    # `Usage` rounds and adds alike whatever the caller's decimal context is.
    total = Usage(cost=0)
    unpriced = []
    lacking = set(map(id, lacking_usage(messages)))
    for message in messages:
        prices: list[Decimal | None]
        if (usage := message.usage) is None:
            prices = [None] if id(message) in lacking else []
        elif usage.cost is not None:
            prices = [usage.cost]
        else:
            prices = [list_price(message, it) for it in charges_of(message, message.model, usage)]
        if None in prices:
            unpriced.append(message)
        for price in filter(None, prices):
            total += Usage(cost=price)
    return Cost(total.cost or Decimal(0), unpriced)


def list_price(message: Message, charge: Charge) -> Decimal | None:
    """The price on the day of the message, if the rate is known and the counts make sense."""
    model, usage, units, context = charge
    if usage.total_tokens and not (usage.input_tokens or usage.output_tokens):
        return None
    counts = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cache_read_tokens": usage.cache_read_tokens,
        "cache_write_tokens": usage.cache_write_tokens,
        "input_audio_tokens": usage.input_audio_tokens,
        "output_audio_tokens": usage.output_audio_tokens,
        "input_image_tokens": usage.input_image_tokens,
        "output_reasoning_tokens": usage.reasoning_tokens,
    }
    found = calculation_for(message, model, counts | units, context)
    return None if found is None else Decimal(found.total_price)


def calculation_for(
    message: Message, model: str | None, counts: dict[str, int], context: dict[str, str]
) -> Any:
    """The `PriceCalculation` of `genai-prices`, or `None`."""
    if not model or any(
        name in message.extensions or it.fullmatch(model) for name, it in _LOCAL.items()
    ):
        return None
    prices = require("genai_prices", "prices")
    used = prices.Usage(**{name: count for name, count in counts.items() if count})
    for provider, name in _readings(model):
        try:
            found = prices.calc_price(
                used,
                name,
                provider_id=provider,
                genai_request_timestamp=message.created_at,
                price_context=context,
            )
        except LookupError:
            continue
        except ValueError:  # The counts contradict each other, or overlap by an unknown amount.
            return None
        return found if not context or _has_rate(found, context, message.created_at) else None
    return None


def _has_rate(found: Any, context: dict[str, str], when: datetime | None) -> bool:
    """Whether the list has that tier and speed. If not, it gives the standard price instead."""
    # It ignores the variants of a model that it found under another provider.
    if not any(model is found.model for model in found.provider.models):
        return False
    priced: set[str] = set()
    for variant in found.model.price_variants or ():
        is_active = not variant.constraint or variant.constraint.active(when or datetime.now(UTC))
        if is_active and variant.when.items() <= context.items():
            priced.update(variant.when)
    return priced == context.keys()


def _readings(model: str) -> Iterator[tuple[str | None, str]]:
    """The providers and names that a model's name may stand for, likeliest first."""
    yield None, model.removeprefix("models/")
    for separator in "/:":
        provider, _, name = model.partition(separator)
        if provider and name:
            yield provider, name
    if "/" in model:
        yield "openrouter", model
    if "." in model:
        yield "aws", model
