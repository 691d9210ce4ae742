"""What a reply's price depends on beyond its counts, in the units of `genai-prices`.

Each reader keeps this in the message's extensions, and its declaration's `billing` says where.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from chatcodec._json import value_at
from chatcodec.declarations import DECLARATIONS

BILLING = {name: declared.billing for name, declared in DECLARATIONS.items()}

_UNITS = {path: unit for it in BILLING.values() for path, unit in it.units.items()}
_LISTS = {key: rule for it in BILLING.values() for key, rule in it.lists.items()}
_TIERS = {key: names for it in BILLING.values() for key, names in it.tiers.items()}
_SPEED_KEYS = [it.speed_key for it in BILLING.values() if it.speed_key]


def billing_of(extensions: Mapping[str, Any]) -> tuple[dict[str, int], dict[str, str]]:
    """The units, and what selects a rate, such as the service tier."""
    units: dict[str, int] = {}
    context: dict[str, str] = {}
    for name, extension in extensions.items():
        if (declared := BILLING.get(name)) is None:
            continue
        for path in declared.usage:
            if (usage := value_at(extension, path.split("."))) and type(usage) is dict:
                units |= _added([*_counts_at(usage, _UNITS), *_listed_counts(usage)])
                context |= _context(usage)
        units |= _counts_at(extension, declared.extension_units)
    return units, context


def _counts_at(members: Any, units: Mapping[str, str]) -> Iterator[tuple[str, int]]:
    counts = ((unit, value_at(members, path.split("."))) for path, unit in units.items())
    return ((unit, count) for unit, count in counts if _is_count(count))


def _listed_counts(usage: dict[str, Any]) -> Iterator[tuple[str, int]]:
    for key, rule in _LISTS.items():
        for item in usage[key] if type(usage.get(key)) is list else ():
            unit = rule["units"].get(str(value_at(item, [rule["by"]])))
            if unit and (count := next(filter(_is_count, map(item.get, rule["count"])), 0)):
                yield unit, count


def _added(counts: list[tuple[str, int]]) -> dict[str, int]:
    return {unit: sum(n for other, n in counts if other == unit) for unit, _ in counts}


def _context(usage: Mapping[str, Any]) -> dict[str, str]:
    tiers = (it.get(str(usage.get(key))) if it else usage.get(key) for key, it in _TIERS.items())
    tier = next(filter(None, tiers), None)
    context = {
        "processing" if tier == "batch" else "service_tier": tier,
        "speed": next(filter(None, map(usage.get, _SPEED_KEYS)), None),
    }
    return {key: value.lower() for key, value in context.items() if isinstance(value, str)}


def _is_count(count: object) -> bool:
    return type(count) is int and count > 0
