"""Fits the schemas in tools' definitions to what a provider declares under `tools.schemas`.

A change that keeps a schema's meaning is silent, and any other is reported. Tools' names are fitted
by the plan, together with their calls.
"""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from chatcodec._json import value_at
from chatcodec._json_schema import Schema, flattened, subschemas
from chatcodec.declarations.fields import Schemas, Tools
from chatcodec.declarations.names import renamings
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import json_text, objects_in


def fit_schemas(definitions: Iterable[Json], declared: Tools) -> list[str]:
    """Change definitions in the provider's own form, in place. Returns what had no place."""
    rules, lost = declared.schemas, []
    for definition in definitions:
        function = value_at(definition, rules.function) if rules.function else definition
        if type(function) is not dict:
            continue
        # A group of functions, or a namespace.
        if inner := function.get(declared.group_key or "tools"):
            lost += fit_schemas(objects_in(inner), declared)
            continue
        schema, is_strict = value_at(function, rules.path), function.get("strict") is True
        if schema is None and is_strict and rules.strict_requires_all:
            schema = function[rules.path[0]] = {}
        if type(schema) is not dict:
            continue
        if (
            schema.get("type") != "object"
            or "$ref" in schema
            or not schema.keys().isdisjoint(rules.refused_at_top)
        ):
            lost += _make_one_object(schema, rules)
        if rules.argument_names.punctuation is not None and _rename_arguments(schema, rules):
            lost.append("such a name of an argument: respelled")
        if is_strict and rules.refused_if_strict and not _close(schema, rules):
            function["strict"] = False
            lost.append("a strict tool with such a schema: sent as not strict")
        if rules.needs_members:
            _add_members(schema)
    return lost


def is_strict(schema: Schema, rules: Schemas) -> bool:
    """Whether a provider can hold a reply to this schema as it is."""
    closed = deepcopy(schema)
    is_object = schema.get("type") == "object" and schema.keys().isdisjoint(rules.refused_at_top)
    return is_object and _close(closed, rules) and closed == schema


def fit_reply_schema(schema: Schema, rules: Schemas) -> bool:
    """Make a reply's schema strict, in place. Returns whether a rule went into a description."""
    is_moved = False
    for node in subschemas(schema):
        if "oneOf" in node and "oneOf" in rules.refused_if_strict and "anyOf" not in node:
            node["anyOf"] = node.pop("oneOf")
        if moved := {key: node.pop(key) for key in rules.refused_if_strict if key in node}:
            note = f"It must also match this schema: {json_text(moved)}"
            node["description"], is_moved = (
                f"{get_as(node, 'description', str)}\n{note}".lstrip(),
                True,
            )
        if get_as(node, "properties", dict):
            node.setdefault("additionalProperties", False)
    return is_moved


def _make_one_object(schema: Schema, rules: Schemas) -> Iterator[str]:
    flat, unchecked = flattened(schema, rules.refused_at_top)
    if flat.get("type") is not None and not _has_type(flat, "object"):
        yield "arguments that are no object: sent as one"
    if unchecked:
        note = f"The arguments must also match this schema: {json_text(unchecked)}"
        flat["description"] = f"{get_as(flat, 'description', str)}\n{note}".lstrip()
        yield "a rule at the top of a tool's schema: moved to its description"
    schema.clear()
    schema |= flat | {"type": "object"}


def _rename_arguments(schema: Schema, rules: Schemas) -> bool:
    """Providers check only the names at the top. Returns whether any had to change."""
    properties = schema.get("properties")
    if type(properties) is not dict or not properties:
        return False
    # Nearly all names are short identifiers, which one look at all of them shows.
    letters, longest = "".join(properties), rules.argument_names.longest
    is_short = longest is None or len(letters) <= longest
    if is_short and letters.isascii() and letters.isidentifier():
        return False
    if not (renamed := renamings(properties, rules.argument_names)):
        return False
    schema["properties"] = {renamed.get(name, name): form for name, form in properties.items()}
    if required := get_as(schema, "required", list):
        schema["required"] = [renamed.get(it, it) if type(it) is str else it for it in required]
    return True


def _close(schema: Schema, rules: Schemas) -> bool:
    """Forbid the keys that objects do not name, unless a strict tool cannot have this schema.

    Optional properties are not made nullable, since the tool would then be given nulls.
    """
    nodes = subschemas(schema)
    objects = [node for node in nodes if _has_type(node, "object") or "properties" in node]
    for node in nodes:
        is_any_list = rules.needs_members and _has_type(node, "array") and not node.get("items")
        if is_any_list or not node.keys().isdisjoint(rules.refused_if_strict):
            return False
    for node in objects:
        names, required = get_as(node, "properties", dict), get_as(node, "required", list)
        # An inner object that names no key is a mapping. The outer one takes no arguments.
        is_open = node.get("additionalProperties", not names and node is not schema) is not False
        if is_open or (rules.strict_requires_all and any(it not in required for it in names)):
            return False
    for node in objects:
        node["additionalProperties"] = False
    return True


def _add_members(schema: Schema) -> None:
    """Add `properties` and `items` that allow anything, as their absence did."""
    schema.setdefault("properties", {})
    for node in subschemas(schema):
        kind = node.get("type")
        if kind == "string":
            continue
        kinds = kind if type(kind) is list else (kind,)
        if "array" in kinds and "items" not in node:
            node["items"] = {}
        if "object" in kinds and "properties" not in node and not node.get("additionalProperties"):
            node["properties"] = {}


def _has_type(node: Schema, name: str) -> bool:
    kind: Any = node.get("type")
    return name in kind if type(kind) is list else bool(kind == name)
