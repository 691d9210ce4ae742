"""Takes the neutral parameters out of a request's body, from where its provider declares them."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from chatcodec._json import value_at
from chatcodec.declarations import DECLARATIONS
from chatcodec.declarations.fields import Declaration, Keys, Parameter
from chatcodec.errors import EncodeError, FormatError, format_path
from chatcodec.exchange.keys import leaves, merge, nested, take
from chatcodec.exchange.parameter_writer import (
    LEVELS,
    SCHEMA_MEMBERS,
    checked_flag,
    checked_number,
    checked_stop,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.nodes import json_in
from chatcodec.formats.shared.tools import Tool
from chatcodec.message.values import checked_text

# In this order, since the first that a body has is taken as its `reasoning`.
_REASONING = ("no_reasoning", "budget", "effort", "default_reasoning")
_ANY_NAME = "\0"


def read_parameters(body: Json, provider: Provider) -> tuple[Json, dict[str, Json]]:
    """The fields, and for each the keys that it was read from. `body` keeps the rest."""
    declared = provider.declaration
    if declared.request.aliases:
        _respell(body, declared)
    fields: Json = {}
    sources: dict[str, Json] = {}
    for name, place, path in _places(provider.name):
        if path[0] not in body:
            continue
        field = "reasoning" if name in _REASONING else name
        if field in fields or (given := value_at(body, path)) is None:
            continue
        try:
            value = _value(name, place, given, provider, path)
        except EncodeError as error:
            item = (error.path or "").partition("[")
            raise FormatError(error.reason, format_path(path) + item[1] + item[2]) from None
        if value is None:
            continue
        fields[field], sources[field] = value, nested(path, take(body, path))
        if place.members or place.with_keys or name == "effort":
            fields |= _take_others(body, name, place, sources[field], declared)
    for path, mode, keys in _choices(provider):
        if path[0] in body and (choice := _take_choice(body, mode, keys)):
            fields["tool_choice"], sources["tool_choice"] = choice
            break
    if declared.endpoint.streams_by_default and "stream" not in fields:
        fields["stream"], sources["stream"] = True, {}
    return fields, sources


def changes_the_model(extra_body: Json, declared: Declaration) -> Iterator[tuple[str, ...]]:
    """The paths of the other keys that are neither bookkeeping nor defaults."""
    known, found = declared.other_keys, dict[tuple[str, ...], None]()
    names = {".".join(path[:n]) for _, _, path in _places(declared.name) for n in range(len(path))}
    for path, value in leaves(extra_body):
        dotted = [".".join(path[: count + 1]) for count in range(len(path))]
        is_default = dotted[-1] in known.defaults and known.defaults[dotted[-1]] == value
        if value in (None, [], {}) or is_default or not set(dotted).isdisjoint(known.bookkeeping):
            continue
        # An unknown object is one setting, but those that hold parameters have several.
        found[path[: next((n for n, it in enumerate(dotted, 1) if it not in names), len(path))]] = (
            None
        )
    return iter(found)


@cache
def _places(format: str) -> list[tuple[str, Parameter, Keys]]:
    declared = DECLARATIONS[format]
    places = {"model": Parameter(), "max_tokens": Parameter(), **declared.parameters}
    for name in ("model", "max_tokens"):
        places[name] = places[name]._replace(path=getattr(declared.request, name))
    order = sorted(places, key=lambda name: _REASONING.index(name) if name in _REASONING else -1)
    return [
        (name, places[name], path)
        for name in order
        for path in (places[name].path, *places[name].other_paths)
        if path
    ]


def _value(name: str, place: Parameter, given: Any, provider: Provider, path: Keys) -> Any:
    """The neutral value, or `None` for one that only this provider has."""
    match name:
        case "model":
            return checked_text(given, "$")
        case "max_tokens" if (
            type(given) is int
            and given < 0
            and provider.declaration.other_keys.defaults.get(".".join(path))
        ):
            return None
        case "stop":
            return checked_stop(given)
        case "parallel_calls" | "stream":
            return checked_flag(name, given) != place.is_negated
        case "no_reasoning" | "default_reasoning":
            is_it = given == place.value and type(given) is type(place.value)
            return (place.means or "none") if is_it else None
        case "budget":
            budget = checked_number("seed", given)
            return budget if budget > 0 else None
        case "effort":
            return given.lower() if isinstance(given, str) and given.lower() in LEVELS else None
        case "schema":
            schema = json_in(given) if place.is_text and isinstance(given, str) else given
            if not isinstance(schema, dict):
                return None
            return schema if path is place.path else provider.read_schema(schema)
    return checked_number(name, given)


def _take_others(
    body: Json, name: str, place: Parameter, source: Json, declared: Declaration
) -> Json:
    """Move the keys that belong with a parameter to its source. Returns a schema's members."""
    others = list(leaves(place.with_keys)) if name in (*_REASONING, "schema") else []
    if name == "effort" and (automatic := declared.parameters.get("default_reasoning")):
        others.append((tuple(automatic.path), automatic.value))
    for path, value in others:
        if value_at(body, path) == value:
            merge(source, nested(path, take(body, path)), {})
    members = {}
    for key in place.members:
        if value_at(body, path := (*place.path[:-1], key)) is not None:
            members[key] = take(body, path)
            merge(source, nested(path, members[key]), {})
    return {SCHEMA_MEMBERS: members} if members else {}


@cache
def _choices(provider: Provider) -> list[tuple[Keys, str, list[tuple[tuple[str, ...], Any]]]]:
    """How the provider writes each kind of choice, the narrowest first."""
    kinds: list[str | Tool] = [
        Tool(_ANY_NAME),
        Tool(_ANY_NAME, custom={}),
        "required",
        "none",
        "auto",
    ]
    written = ((kind, list(leaves(provider.write_choice(kind) or {}))) for kind in kinds)
    return [
        (keys[0][0], kind if isinstance(kind, str) else "", keys) for kind, keys in written if keys
    ]


def _take_choice(
    body: Json, mode: str, keys: list[tuple[tuple[str, ...], Any]]
) -> tuple[str, Json] | None:
    for path, wanted in keys:
        given = value_at(body, path)
        if wanted == [_ANY_NAME] and isinstance(given, list) and len(given) == 1:
            wanted, given = _ANY_NAME, given[0]
        if wanted == _ANY_NAME and isinstance(given, str):
            mode = given
        elif given != wanted and not (isinstance(given, str) and given.upper() == wanted):
            return None
    source: Json = {}
    for path, _ in keys:
        merge(source, nested(path, take(body, path)), {})
    return mode, source


def _respell(owner: Json, declared: Declaration) -> None:
    """Give the keys that lead to parameters the names that the declaration has for them."""
    aliases = declared.request.aliases
    for key in [key for key in owner if key in aliases and aliases[key] not in owner]:
        owner[aliases[key]] = owner.pop(key)
    for key, inner in owner.items():
        if type(inner) is dict and key.endswith("Config"):
            _respell(inner, declared)
