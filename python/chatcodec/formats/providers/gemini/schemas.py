"""Gemini's own kind of schema (google-genai, types.py, `Schema`) as JSON Schema."""

import re
from typing import Any

# Protocol buffers write 64-bit integers as text.
_BOUNDS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_KEYS = (*_BOUNDS, "anyOf", "additionalProperties", "propertyOrdering")
_NAMES = {re.sub("[A-Z]", r"_\g<0>", key).lower(): key for key in _KEYS} | {
    "ref": "$ref",
    "defs": "$defs",
}
_INTEGER = re.compile(r"-?[0-9]{1,19}")


def json_schema_of(schema: Any) -> Any:
    """Only what holds a schema is changed: `default`, `enum` and `example` hold values."""
    if isinstance(schema, list):
        return [json_schema_of(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    named: dict[Any, Any] = {_NAMES.get(key, key): value for key, value in schema.items()}
    result = {
        key: _member(key, value)
        for key, value in named.items()
        if value is not None or key == "default"
    }
    result.pop("propertyOrdering", None)
    if "example" in result:
        result["examples"] = [result.pop("example")]
    if result.get("type") == "type_unspecified":
        del result["type"]
    if result.get("format") == "enum":
        del result["format"]
    if result.get("type") in ("integer", "number") and isinstance(result.get("enum"), list):
        result["enum"] = [_number(item) for item in result["enum"]]
    return _with_null(result) if result.pop("nullable", None) is True else result


def _member(key: str, value: Any) -> Any:
    if key in ("items", "anyOf", "additionalProperties"):
        return json_schema_of(value)
    if key in ("properties", "$defs") and isinstance(value, dict):
        return {name: json_schema_of(item) for name, item in value.items()}
    if key == "type" and isinstance(value, str):
        return value.lower()
    if key == "$ref" and isinstance(value, str):
        return value.replace("#/defs/", "#/$defs/", 1)
    return _number(value) if key in _BOUNDS else value


def _number(value: Any) -> Any:
    return int(value) if isinstance(value, str) and _INTEGER.fullmatch(value) else value


def _with_null(schema: dict[str, Any]) -> dict[str, Any]:
    if not schema.keys().isdisjoint(("anyOf", "$ref", "enum")):
        notes = {
            key: schema.pop(key) for key in ("description", "title", "default") if key in schema
        }
        return notes | {"anyOf": [schema, {"type": "null"}]}
    kind = schema.get("type")
    return schema | {"type": [kind, "null"]} if isinstance(kind, str) and kind != "null" else schema
