"""Reads what only a reply has: its usage, and details that are stored but never sent back."""

from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node, without_blanks
from chatcodec.formats.shared.stored_dicts import REPLY, add_to_extension
from chatcodec.message import Usage

_DEFAULT_TIERS = ("standard", "default", "auto", "on_demand", "ON_DEMAND")
_MAX_USD = 9 * 10**9


def as_reply(message: Json, format: str, details: Json, **fields: Any) -> Json:
    """Add what only a reply has: stored `fields`, and `details` that have no field."""
    if details := without_blanks(details):
        add_to_extension(message, format, REPLY, details)
    return message | {key: value for key, value in fields.items() if value not in (None, "", [])}


def with_cost(counts: Json, usage: Node) -> Json | None:
    """Stored usage, with the price that some gateways add. `None` if the reply gave no usage."""
    if not usage.value:
        return None
    cost: Any = usage.value.get("cost")
    if type(cost) in (int, float) and 0 <= cost < _MAX_USD:
        return counts | Usage(cost=cost)._stored()
    return counts


def billed(usage: Node, *keys: str) -> Json:
    """Those members of a reply's usage that its price depends on, and that no count holds."""
    return {key: value for key in keys if _is_billed(value := usage.value.get(key))}


def _is_billed(value: Any) -> bool:
    if isinstance(value, dict):
        return value.get("modality") != "TEXT" and any(map(_is_billed, value.values()))
    if isinstance(value, list):
        return any(map(_is_billed, value))
    return bool(value) and value not in _DEFAULT_TIERS


def count_each_reply_once(messages: list[Json], format: str, id_key: str) -> None:
    """Count usage once, where a log has a reply as several entries that each give the usage so far.

    A later entry keeps only what it adds, so that no message depends on one after it.
    """
    counted: dict[tuple[str, int], tuple[Json, Json]] = {}
    for message in messages:
        usage = message.get("usage")
        if not usage:
            is_answer = any(
                type(part) is dict and part["type"] == "tool_result" for part in message["content"]
            )
            if message["role"] == "user" and not is_answer:
                counted.clear()
            continue
        details = message.get("extensions", {}).get(format, {}).get(REPLY, {})
        if not isinstance(details.get(id_key), str):
            continue
        key, extras = (details[id_key], usage["input_tokens"]), details.get("usage", {})
        if key not in counted:
            counted[key] = usage, extras
            continue
        before, billed_before = counted[key]
        added = {
            name: max((count or 0) - (before.get(name) or 0), 0) for name, count in usage.items()
        }
        message["usage"] = added if any(added.values()) else None
        if extras:
            details["usage"] = {
                k: v for k, v in extras.items() if isinstance(v, str) or k not in billed_before
            }
        counted[key] = (
            {name: (before.get(name) or 0) + added[name] for name in added},
            extras | billed_before,
        )
