"""Fits names to a provider's declared limits, and finds the names that they were made from.

Rust counterpart: `formats/plan/names.rs`.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from typing import Any

from chatcodec._json_schema import UNIONS, flattened
from chatcodec.declarations import DECLARATIONS
from chatcodec.declarations.fields import Names

# Nine letters and digits suit even the strictest servers.
_DIGEST_LENGTH = 9
# A name within these limits is legal for every provider.
_STRICTEST = Names(64, "_-", starts_with_letter=True)
_TOOL_LIMITS = {it.tools.names for it in DECLARATIONS.values()}
_ARGUMENT_LIMITS = {it.tools.schemas.argument_names for it in DECLARATIONS.values()}


def legal_name(name: str, limits: Names) -> str:
    """The name cut to length, with `_` for each character that it may not have."""
    if limits.punctuation is not None and not (name.isascii() and name.isidentifier()):
        name = re.sub(f"[^a-zA-Z0-9{re.escape(limits.punctuation)}]", "_", name)
    if limits.starts_with_letter and name and not name[0].isalpha():
        name = "_" + (name if name[0].isdigit() else name[1:])
    return name[: limits.longest]


def renamings(names: Iterable[str], limits: Names) -> dict[str, str]:
    """A legal name for each that is not.

    Names that any provider would spell alike get a digest, such as `a.b` and `a b`. So a new name
    leads back to one old one, whichever provider it was made for.
    """
    legal = {name: legal_name(name, limits) for name in names}
    changed = {name: new for name, new in legal.items() if name != new}
    alike = Counter(legal_name(name, _STRICTEST) for name in legal) if changed else {}
    return {
        name: with_digest(name, name, limits) if alike[legal_name(name, _STRICTEST)] > 1 else new
        for name, new in changed.items()
    }


def defined_name(called: str, names: Collection[str]) -> str:
    """Which of these tools' names was sent to a model as `called`. If none was, `called`."""
    return called if called in names else _originals(names, _TOOL_LIMITS).get(called, called)


def defined_arguments(arguments: dict[str, Any], schema: object) -> dict[str, Any]:
    """A call's arguments, under the names that its tool's schema has for them."""
    names = _argument_names(schema)
    if arguments.keys() <= names:
        return arguments
    originals = _originals(names, _ARGUMENT_LIMITS)
    return {originals.get(key, key): value for key, value in arguments.items()}


def with_digest(given: str, seed: str, limits: Names) -> str:
    stem = legal_name(given, limits)[: limits.longest and limits.longest - _DIGEST_LENGTH - 1]
    return f"{stem}_{digest(seed)}" if stem else digest(seed)


def digest(seed: str) -> str:
    return sha256(seed.encode("utf-8", "surrogatepass")).hexdigest()[:_DIGEST_LENGTH]


def _originals(names: Collection[str], limits: Iterable[Names]) -> dict[str, str]:
    return {new: old for each in limits for old, new in renamings(names, each).items()}


def _argument_names(schema: object) -> set[str]:
    if not isinstance(schema, Mapping):
        return set()
    properties = flattened(dict(schema), UNIONS)[0].get("properties")
    return set(properties) if isinstance(properties, Mapping) else set()
