"""Converts `RequestUsage`, whose counts mean the same as chatcodec's."""

from decimal import Decimal
from operator import itemgetter
from typing import Any

from chatcodec.errors import EncodeError, Path
from chatcodec.formats.frameworks.shared.stored_dicts import count_at
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as, mismatch
from chatcodec.message import Usage

_COUNTS = {
    "input_tokens": "input_tokens",
    "cache_write_tokens": "cache_write_tokens",
    "cache_read_tokens": "cache_read_tokens",
    "output_tokens": "output_tokens",
    "output_reasoning_tokens": "reasoning_tokens",
    "input_audio_tokens": "input_audio_tokens",
    "output_audio_tokens": "output_audio_tokens",
}
_OLDER_COUNTS = {"request_tokens": "input_tokens", "response_tokens": "output_tokens"}
_OTHER_FIELDS = {"cache_write_1h_tokens": 0, "cache_audio_read_tokens": 0, "audio_seconds": 0.0}
_REASONING_DETAILS = ("reasoning_tokens", "thoughts_tokens")
_has_value = itemgetter(1)


def read_usage(given: Any, path: Path) -> tuple[Json | None, Json]:
    """The stored usage, or `None` if nothing was counted; and the members that it leaves."""
    if type(given) is not dict:
        raise mismatch("an object", given, path)
    usage: Json = {}
    rest: Json = {}
    for key, value in filter(_has_value, given.items()):
        if key in _COUNTS:
            is_plain = type(value) is int and 0 < value < 1 << 30
            usage[_COUNTS[key]] = value if is_plain else count_at(given, key, path)
            continue
        rest[key] = value
        if key in _OLDER_COUNTS:
            usage[_OLDER_COUNTS[key]] = count_at(given, key, path)
    if not rest:
        if usage:
            # The loader would add it, but only on its slower path.
            usage["total_tokens"] = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
        return usage or None, rest
    if "reasoning_tokens" not in usage and (reasoning := _reasoning_in(rest)):
        usage["reasoning_tokens"] = reasoning
    if (nano_usd := _nano_usd(rest.get("cost"))) is not None:
        usage["cost_nano_usd"] = nano_usd
        if rest["cost"] == _dollars(nano_usd):
            del rest["cost"]
    if "reasoning_tokens" in usage and not given.get("output_reasoning_tokens"):
        rest["output_reasoning_tokens"] = 0
    return usage or None, rest


def _reasoning_in(rest: Json) -> int:
    """Older versions count reasoning only among the details."""
    details = get_as(rest, "details", dict)
    counts = (get_as(details, key, int) for key in _REASONING_DETAILS)
    return next((count for count in counts if 0 < count < 2**60), 0)


def _nano_usd(cost: object) -> int | None:
    if not isinstance(cost, str | int | float):
        return None
    try:
        return Usage(cost=cost)._stored()["cost_nano_usd"]
    except EncodeError:
        return None


def _dollars(nano_usd: int) -> str:
    digits = f"{Decimal(f'{nano_usd}e-9'):f}"
    return digits.rstrip("0").rstrip(".")


def write_usage(usage: Json, rest: Json) -> Json:
    if not rest.keys().isdisjoint(_OLDER_COUNTS):
        counts = {theirs: usage.get(ours, 0) for theirs, ours in _OLDER_COUNTS.items()}
        return {"details": None} | {k: v for k, v in rest.items() if k not in _COUNTS} | counts
    written = {theirs: usage.get(ours, 0) for theirs, ours in _COUNTS.items()}
    written |= _OTHER_FIELDS | {"details": {}, "cost": None} | rest
    nano_usd = usage.get("cost_nano_usd")
    if nano_usd != _nano_usd(rest.get("cost")):
        written["cost"] = None if nano_usd is None else _dollars(nano_usd)
    return written
