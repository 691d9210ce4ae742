"""Fits a JSON schema to what a provider, or its SDK, can take."""

import json
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]

_STRICT_KEYWORDS = {
    *("type", "title", "description", "enum", "const", "anyOf", "$ref", "$defs", "items"),
    *("properties", "required", "additionalProperties", "pattern", "format", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems"),
}
_STRICT_FORMATS = {
    *(None, "date-time", "time", "date", "duration"),
    *("email", "hostname", "ipv4", "ipv6", "uuid"),
}
_FLAT_KEYWORDS = ("type", "items", "description", "enum")


def has_open_object(schema: Schema) -> bool:
    """Whether it allows keys that it does not name, as a `dict` field does."""
    return any(
        node.get("additionalProperties", "properties" not in node) is not False
        for node in _nodes(schema)
        if _is_object(node)
    )


def closed(schema: Schema) -> Schema:
    """A narrower schema, in which every property is required and no other is allowed."""
    narrower = deepcopy(schema)
    for node in _nodes(narrower):
        node.pop("default", None)
        if "properties" in node:
            node["required"] = list(node["properties"])
            node.setdefault("additionalProperties", False)
        if "$ref" in node and len(node) > 1:
            node["anyOf"] = [{"$ref": node.pop("$ref")}]
    return narrower


def is_strict(schema: Schema) -> bool:
    """Whether OpenAI's strict mode takes it as it is."""
    return schema.get("type") == "object" and all(map(_is_strict_node, _nodes(schema)))


def flattened(parameters: Schema) -> Schema:
    """For Ollama's SDK, which drops all but four keywords of a parameter.

    References are filled in, and the other keywords move into the description.
    """
    definitions = parameters.get("$defs", {})
    inlined = _inlined({k: v for k, v in parameters.items() if k != "$defs"}, definitions, ())
    flat = {name: _flat(node) for name, node in inlined.get("properties", {}).items()}
    is_recursive = any("$ref" in node for node in _nodes(inlined))
    return {**inlined, "properties": flat} | ({"$defs": definitions} if is_recursive else {})


def _nodes(schema: object) -> Iterator[Schema]:
    if not isinstance(schema, dict):
        return
    yield schema
    for key in ("properties", "$defs", "definitions"):
        for child in schema.get(key, {}).values():
            yield from _nodes(child)
    for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
        for child in schema.get(key, ()):
            yield from _nodes(child)
    for key in ("items", "additionalProperties"):
        yield from _nodes(schema.get(key))


def _is_object(node: Schema) -> bool:
    kind = node.get("type")
    return "properties" in node or "object" in (kind if isinstance(kind, list) else [kind])


def _is_strict_node(node: Schema) -> bool:
    if not node.keys() <= _STRICT_KEYWORDS or node.get("format") not in _STRICT_FORMATS:
        return False
    if "$ref" in node:
        return len(node) == 1
    if _is_object(node):
        all_required = set(node.get("required", ())) == set(node.get("properties", ()))
        return all_required and node.get("additionalProperties") is False
    return "type" in node or "anyOf" in node


def _inlined(value: Any, definitions: Mapping[str, Schema], parents: tuple[str, ...]) -> Any:
    if isinstance(value, list):
        return [_inlined(item, definitions, parents) for item in value]
    if not isinstance(value, dict):
        return value
    node = {key: _inlined(item, definitions, parents) for key, item in value.items()}
    name = str(node.get("$ref")).removeprefix("#/$defs/")
    if name not in definitions or name in parents:
        return node
    del node["$ref"]
    return _inlined(definitions[name], definitions, (*parents, name)) | node


def _flat(node: Schema | bool) -> Schema:
    if isinstance(node, bool):  # The schema of anything, or of nothing.
        return {}
    choices = node.get("anyOf", ())
    if choices and all(
        isinstance(choice, dict) and isinstance(choice.get("type"), str) for choice in choices
    ):
        node = {**node, "type": list(dict.fromkeys(choice["type"] for choice in choices))}
        if all(len(choice) == 1 for choice in choices):
            del node["anyOf"]
    flat = {key: node[key] for key in _FLAT_KEYWORDS if key in node}
    if rest := {key: item for key, item in node.items() if key not in (*_FLAT_KEYWORDS, "title")}:
        note = json.dumps(rest, ensure_ascii=False, separators=(",", ":"))
        flat["description"] = f"{flat.get('description', '')} Schema: {note}".lstrip()
    return flat
