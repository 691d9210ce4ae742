"""Token counts and cost."""

from collections.abc import Mapping
from decimal import ROUND_HALF_EVEN, Context, Decimal, InvalidOperation
from typing import Any, final

from chatcodec.errors import EncodeError
from chatcodec.message.values import Immutable, make, wrong_type

COUNTS = (
    "input_tokens",
    "output_tokens",
    "reasoning_tokens",
    "input_audio_tokens",
    "output_audio_tokens",
    "input_image_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "total_tokens",
)

_MAX_COUNT = 2**63 - 1
_NANO = Decimal("1e-9")
# The caller's decimal context must not change what is stored.
_EXACT = Context(prec=60, rounding=ROUND_HALF_EVEN, traps=[InvalidOperation])


@final
class Usage(Immutable):
    """What a reply used. Input includes cached tokens, and output includes reasoning."""

    __slots__ = (*COUNTS, "_nano_usd")
    input_tokens: int
    output_tokens: int
    reasoning_tokens: int
    input_audio_tokens: int
    output_audio_tokens: int
    input_image_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    total_tokens: int
    _nano_usd: int | None

    def __init__(
        self,
        input_tokens: int = 0,
        output_tokens: int = 0,
        *,
        reasoning_tokens: int = 0,
        input_audio_tokens: int = 0,
        output_audio_tokens: int = 0,
        input_image_tokens: int = 0,
        cache_read_tokens: int = 0,
        cache_write_tokens: int = 0,
        total_tokens: int | None = None,
        cost: Decimal | int | float | str | None = None,
    ) -> None:
        given = (
            *(input_tokens, output_tokens, reasoning_tokens, input_audio_tokens),
            *(output_audio_tokens, input_image_tokens, cache_read_tokens, cache_write_tokens),
            total_tokens,
        )
        counts = {name: _checked(count, name) for name, count in zip(COUNTS, given, strict=True)}
        if not counts["total_tokens"]:
            total = counts["input_tokens"] + counts["output_tokens"]
            counts["total_tokens"] = _checked(total, "total_tokens")
        self._fill(**counts, _nano_usd=None if cost is None else _to_nano_usd(cost))

    @property
    def cost(self) -> Decimal | None:
        """US dollars, to nine places, or `None` if unknown."""
        return None if self._nano_usd is None else _to_usd(self._nano_usd)

    def __add__(self, other: "Usage") -> "Usage":
        if not isinstance(other, Usage):
            return NotImplemented
        costs = [nano for nano in (self._nano_usd, other._nano_usd) if nano is not None]
        counts = {name: getattr(self, name) + getattr(other, name) for name in COUNTS}
        return make(Usage, **counts, cost=_to_usd(sum(costs)) if costs else None)

    def __radd__(self, other: int) -> "Usage":
        # Lets `sum()` start from its default of 0.
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        return self._stored() == other._stored() if isinstance(other, Usage) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self._stored().items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return usage_from_stored, (self._stored(),)

    def __repr__(self) -> str:
        shown = [f"{name}={getattr(self, name)}" for name in COUNTS if getattr(self, name)]
        if self.cost is not None:
            shown.append(f"cost=Decimal('{self.cost:f}')")
        return f"Usage({', '.join(shown)})"

    def _stored(self) -> dict[str, int]:
        stored = {name: count for name in COUNTS if (count := getattr(self, name))}
        return stored if self._nano_usd is None else stored | {"cost_nano_usd": self._nano_usd}


def usage_from_stored(stored: Mapping[str, Any]) -> Usage:
    """The usage for stored data that a backend has validated. Pickles name this function."""
    usage = object.__new__(Usage)
    counts = {name: stored.get(name, 0) for name in COUNTS}
    usage._fill(**counts, _nano_usd=stored.get("cost_nano_usd"))
    return usage


def checked_usage(value: object) -> Usage:
    """A `Usage`, or a mapping of its arguments or its stored keys."""
    if isinstance(value, Usage):
        return value
    if not isinstance(value, Mapping):
        raise wrong_type("a Usage", value, "$.usage")
    arguments = dict(value)
    if (nano_usd := arguments.pop("cost_nano_usd", None)) is not None:
        arguments["cost"] = _to_usd(_checked(nano_usd, "cost_nano_usd"))
    for key in arguments:
        if key not in (*COUNTS, "cost"):
            raise EncodeError(f"expected one of {', '.join(COUNTS)} or cost", f"$.usage.{key}")
    return make(Usage, **arguments)


def _checked(count: object, name: str) -> int:
    if count is None:
        return 0
    if isinstance(count, bool) or not isinstance(count, int):
        raise wrong_type("a whole number", count, f"$.usage.{name}")
    if not 0 <= count <= _MAX_COUNT:
        raise EncodeError("expected a whole number from 0 to 2**63 - 1", f"$.usage.{name}")
    return int(count)


def _to_usd(nano_usd: int) -> Decimal:
    return _EXACT.divide(nano_usd, 10**9)


def _to_nano_usd(cost: object) -> int:
    if isinstance(cost, bool) or not isinstance(cost, Decimal | int | float | str):
        raise wrong_type("a Decimal or a number", cost, "$.usage.cost")
    try:
        # A float counts as the digits that it prints as.
        dollars = Decimal(str(cost), _EXACT)
        nano_usd = int(_EXACT.scaleb(_EXACT.quantize(dollars, _NANO), 9))
    except (InvalidOperation, ValueError):
        nano_usd = -1
    if not 0 <= nano_usd <= _MAX_COUNT:
        raise EncodeError("expected a cost from 0 to 9 billion US dollars", "$.usage.cost")
    return nano_usd
