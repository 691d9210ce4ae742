"""What a history cost: the stored prices, and list prices from `genai-prices` for the rest."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from chatcodec._extras import require
from chatcodec.history.billing import BILLING, billing_of
from chatcodec.message import Message, Usage

# The formats whose models run on the user's machine, and those models' names.
_LOCAL = {name: re.compile(it.local_models) for name, it in BILLING.items() if it.local_models}


class Cost(NamedTuple):
    """US dollars, and the messages whose usage is missing from them for want of a price."""

    total: Decimal
    unpriced: list[Message]


def cost(messages: Iterable[Message]) -> Cost:
    """Add up the messages that have usage."""
    # `Usage` rounds and adds alike whatever the caller's decimal context is.
    total = Usage(cost=0)
    unpriced = []
    for message in messages:
        if (usage := message.usage) is None:
            continue
        price = list_price(message, message.model, usage) if usage.cost is None else usage.cost
        if price is None:
            unpriced.append(message)
        else:
            total += Usage(cost=price)
    return Cost(total.cost or Decimal(0), unpriced)


def list_price(message: Message, model: str | None, usage: Usage) -> Decimal | None:
    """The price on the day of the message, if the model is known and the counts make sense."""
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
    units, context = billing_of(message.extensions)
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
            return prices.calc_price(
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
    return None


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
