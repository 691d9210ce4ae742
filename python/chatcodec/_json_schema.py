"""Walks a JSON Schema, and merges a union at its top into one object. Any input is tolerated."""

from collections.abc import Sequence
from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]

UNIONS = ("allOf", "anyOf", "oneOf")

_MAPS = frozenset(("properties", "$defs", "definitions", "patternProperties"))
_HOLDERS = _MAPS | {*UNIONS, "items", "prefixItems", "additionalProperties"}
# What merging the parts of an `allOf` keeps, or can do without.
_MERGED = frozenset(
    ("type", "properties", "required", "title", "description", "additionalProperties")
)


def subschemas(schema: Schema) -> list[Schema]:
    """The schema and all those inside it. Values, as under `default`, are not entered."""
    found = [schema]
    for node in found:
        if _HOLDERS.isdisjoint(node):
            continue
        for key, held in node.items():
            if key not in _HOLDERS:
                continue
            if type(held) is dict:
                held = held.values() if key in _MAPS else (held,)
            elif type(held) is not list:
                continue
            found += [item for item in held if type(item) is dict]
    return found


def flattened(schema: Schema, keywords: Sequence[str]) -> tuple[Schema, Schema]:
    """A schema with no `$ref` and none of the keywords at its top, and the rules that it lost.

    The properties of a union's branches become its own, so it allows all that the old one did.
    """
    return _flattened(schema, keywords, schema, set())


def _flattened(
    schema: Schema, keywords: Sequence[str], root: Schema, followed: set[str]
) -> tuple[Schema, Schema]:
    flat, lost = dict(schema), {}
    reference = flat.get("$ref")
    # Each reference is followed once, since they may form a cycle.
    if isinstance(reference, str) and reference not in followed:
        followed.add(reference)
        if (target := _target(reference, root)) is not None:
            del flat["$ref"]
            return _flattened(target | flat, keywords, root, followed)
    for keyword in keywords:
        if keyword not in flat:
            continue
        rule = flat.pop(keyword)
        listed = rule if keyword in UNIONS and isinstance(rule, list) else ()
        branches = [_flattened(it, UNIONS, root, followed) for it in listed if isinstance(it, dict)]
        is_exact = _merge(flat, [branch for branch, _ in branches], keyword == "allOf")
        if not is_exact or any(more for _, more in branches):
            lost[keyword] = rule
    return flat, lost


def _merge(flat: Schema, branches: list[Schema], all_apply: bool) -> bool:
    """Add the branches' properties to `flat`. Returns whether it then says all that they did."""
    own = _member(flat, "properties", dict)
    forms: dict[str, list[Any]] = {name: [form] for name, form in own.items()}
    for branch in branches:
        for name, form in _member(branch, "properties", dict).items():
            if (all_apply or name not in own) and form not in forms.setdefault(name, []):
                forms[name].append(form)
    joiner = "allOf" if all_apply else "anyOf"
    if forms:
        flat["properties"] = {k: it[0] if len(it) == 1 else {joiner: it} for k, it in forms.items()}
    lists = [_required(branch) for branch in branches]
    needed = [name for names in lists for name in names]
    if not all_apply:
        needed = list(filter(set(needed).intersection(*lists).__contains__, needed))
    if needed:
        flat["required"] = list(dict.fromkeys(_required(flat) + needed))
    return all_apply and all(branch.keys() <= _MERGED for branch in branches)


def _required(schema: Schema) -> list[str]:
    return [name for name in _member(schema, "required", list) if isinstance(name, str)]


def _member(schema: Schema, key: str, kind: type[Any]) -> Any:
    return schema[key] if isinstance(schema.get(key), kind) else kind()


def _target(reference: str, root: Schema) -> Schema | None:
    """What a reference within the document, such as `#/$defs/Book`, leads to."""
    start, *steps = reference.split("/")
    found: Any = root
    for step in steps:
        key = step.replace("~1", "/").replace("~0", "~")
        found = found.get(key) if isinstance(found, dict) else None
    return found if start == "#" and steps and isinstance(found, dict) else None
