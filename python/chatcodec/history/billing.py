"""What a reply's price depends on beyond its counts, in the units of `genai-prices`.

Each reader keeps this in the message's extensions, and its declaration's `billing` says where.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from chatcodec._json import value_at
from chatcodec.declarations import DECLARATIONS
from chatcodec.message import Message, Usage
from chatcodec.message.usage import COUNTS

BILLING = {name: declared.billing for name, declared in DECLARATIONS.items()}

_UNITS = {path: unit for it in BILLING.values() for path, unit in it.units.items()}
_LISTS = {key: rule for it in BILLING.values() for key, rule in it.lists.items()}
_TIERS = {key: names for it in BILLING.values() for key, names in it.tiers.items()}
_SPEED_KEYS = [it.speed_key for it in BILLING.values() if it.speed_key]
[_STEPS] = [it.steps for it in BILLING.values() if it.steps]
_UNBILLED = frozenset(model for it in BILLING.values() for model in it.unbilled_models)
_STANDARD = ("", "standard", "default", "auto", "on_demand", "unspecified")

# What the stored JSON of a reply has, if the reply may be several charges.
STEPS_KEY = b'"%b":' % _STEPS["key"].encode()


class Charge(NamedTuple):
    """What one model used for a reply. `context` selects a rate other than the standard one."""

    model: str | None
    usage: Usage
    units: dict[str, int]
    context: dict[str, str]


def charges_of(reply: Message, model: str | None, usage: Usage) -> list[Charge]:
    """The reply's own charge, and then one for each advisor, compaction and declined attempt."""
    units: dict[str, int] = {}
    context: dict[str, str] = {}
    steps: list[Any] = []
    are_in_usage = False
    for name, extension in reply.extensions.items():
        if (declared := BILLING.get(name)) is None:
            continue
        for path in declared.usage:
            if (given := value_at(extension, path.split("."))) and type(given) is dict:
                units |= _units_in(given)
                context |= _context(given)
                if type(listed := given.get(_STEPS["key"])) is list:
                    # A framework that passes the steps on has counted only the top.
                    steps, are_in_usage = listed, bool(declared.steps)
        units |= _counts_at(extension, declared.extension_units)
    if not steps or usage.cost is not None:
        return [Charge(model, usage, units, context)]
    apart = [_charge_of_step(steps[at], model, context) for at in billed_apart(steps)]
    if apart and are_in_usage:
        own = {
            name: getattr(usage, name) - sum(getattr(step.usage, name) for step in apart)
            for name in COUNTS
        }
        if min(own.values()) < 0:  # The usage was replaced, so nobody knows whose it is.
            return [Charge(None, usage, {}, {})]
        usage = Usage(**own)
    return [Charge(model, usage, units, context), *apart]


def billed_apart(steps: list[Any]) -> list[int]:
    """The indexes of the steps that are billed, though the counts at the top leave them out."""
    typed = [(at, step, step.get("type")) for at, step in enumerate(steps) if type(step) is dict]
    serving = [step.get("model") or None for _, step, kind in typed if kind == _STEPS["serving"]]
    return [
        at
        for at, step, kind in typed
        if kind in _STEPS["apart"]
        # A model that declined before it made any output is not billed.
        or (
            kind == _STEPS["attempt"]
            and serving
            and (step.get("model") or None) != serving[-1]
            and _step_count(step, "output_tokens")
        )
    ]


def _charge_of_step(step: dict[str, Any], model: str | None, context: dict[str, str]) -> Charge:
    if isinstance(step.get("model"), str) or step["type"] == _STEPS["attempt"]:
        model = step["model"] if isinstance(step.get("model"), str) else None
    if step["type"] in _STEPS["at_standard_speed"]:
        context = {key: value for key, value in context.items() if key != "speed"}
    usage = Usage(**{name: _step_count(step, name) for name in _STEPS["counts"]})
    return Charge(model, usage, _units_in(step), context | _context(step))


def _step_count(step: dict[str, Any], name: str) -> int:
    counts = map(step.get, _STEPS["counts"][name])
    return sum(count for count in counts if type(count) is int and 0 < count < 2**60)


def lacking_usage(messages: list[Message]) -> list[Message]:
    """The models' replies that have no usage, and so cost an amount that is not known."""
    lacking = [
        message
        for message in messages
        if message.role == "assistant"
        and message.usage is None
        and (message.model or message.stop_reason)
        and message.model not in _UNBILLED
    ]
    if not any(map(_reply_id, lacking)):
        return lacking
    # A reply that is logged as several entries has its usage on only some of them.
    counted = {_reply_id(message) for message in messages if message.usage is not None} - {None}
    return [message for message in lacking if _reply_id(message) not in counted]


def _reply_id(message: Message) -> str | None:
    ids = (value_at(extension, ("$reply", "id")) for extension in message.extensions.values())
    return next((id for id in ids if isinstance(id, str)), None)


def _units_in(usage: dict[str, Any]) -> dict[str, int]:
    return _added([*_counts_at(usage, _UNITS), *_listed_counts(usage)])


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
    tier = tier.get("type") if type(tier) is dict else tier
    context = {
        "processing" if tier == "batch" else "service_tier": tier,
        "speed": next(filter(None, map(usage.get, _SPEED_KEYS)), None),
    }
    named = {key: value.lower() for key, value in context.items() if isinstance(value, str)}
    return {key: value for key, value in named.items() if value not in _STANDARD}


def _is_count(count: object) -> bool:
    return type(count) is int and count > 0
