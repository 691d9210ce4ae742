"""A span's attributes, as an object or as OTLP's list of typed values."""

from collections.abc import Iterator
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import objects_in

# The keys that lead from an export down to a span or a log record, and on to its events.
_NESTING = (
    *("resourceSpans", "scopeSpans", "spans", "events"),
    *("resourceLogs", "scopeLogs", "logRecords"),
)
_SCALARS = {str: "stringValue", bool: "boolValue", float: "doubleValue"}


def spans_in(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """The object, and each span, event or log record within it, with their paths."""
    yield path, value
    for key in _NESTING:
        for index, item in enumerate(get_as(value, key, list)):
            if isinstance(item, dict):
                yield from spans_in(item, (*path, key, index))


def places_in(span: Json) -> dict[str, Path]:
    """Where each attribute's value is. An object may be the attributes themselves."""
    attributes = span.get("attributes")
    places: dict[str, Path] = {name: (name,) for name in span}
    if isinstance(attributes, dict):
        places |= {name: ("attributes", name) for name in attributes}
    for index, item in enumerate(attributes if isinstance(attributes, list) else ()):
        if isinstance(item, dict) and isinstance(item.get("key"), str) and "value" in item:
            places[item["key"]] = ("attributes", index, "value")
    return places


def is_typed(place: Path) -> bool:
    return len(place) == 3


def value_at(span: Json, place: Path | None) -> Any:
    value: Any = span
    for step in place or ():
        value = value[step]
    return None if place is None else untyped(value) if is_typed(place) else value


def replaced(value: Any, path: Path, new: Any) -> Any:
    """A copy with `new` at `path`, which shares all that is off that path."""
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new) if path[1:] else new
    return copy


def untyped(value: Any) -> Any:
    match value:
        case {"arrayValue": dict(array)}:
            return [untyped(item) for item in get_as(array, "values", list)]
        case {"kvlistValue": dict(pairs)}:
            listed = objects_in(pairs.get("values"))
            return {get_as(pair, "key", str): untyped(pair.get("value")) for pair in listed}
        case {"intValue": str(digits)} if digits.removeprefix("-").isdecimal() and len(digits) < 99:
            return int(digits)
        case dict():
            return next(iter(value.values()), None)
    return value


def typed(value: Any) -> Json:
    if isinstance(value, list):
        return {"arrayValue": {"values": [typed(item) for item in value]}}
    if isinstance(value, dict):
        pairs = [{"key": key, "value": typed(item)} for key, item in value.items()]
        return {"kvlistValue": {"values": pairs}}
    if type(value) is int:
        return {"intValue": str(value)}
    return {} if value is None else {_SCALARS[type(value)]: value}
