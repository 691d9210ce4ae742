"""Removes what formats keep of thinking or media besides its content, once that has changed."""

from collections.abc import Collection, Mapping
from typing import Any

# A shorter string may be in the thinking by chance, as an id or a type's name may.
_SHORTEST_PIECE = 16


def without_formats(extensions: Mapping[str, Any]) -> dict[str, Any]:
    """A part's extensions without the formats', which hold its signature and copies."""
    return {name: value for name, value in extensions.items() if not _is_format(name)}


def without_blocks(extensions: Mapping[str, Any]) -> dict[str, Any]:
    """A document's extensions without the blocks that it was read from, which writers prefer."""
    kept = dict(extensions)
    for name, value in extensions.items():
        hints = value.get("$form") if _is_format(name) and isinstance(value, dict) else None
        if isinstance(hints, dict) and "blocks" in hints:
            others = {
                key: hint for key, hint in hints.items() if key not in ("blocks", "no_format")
            }
            kept[name] = value | {"$form": others}
    return kept


def without_copies(extensions: Mapping[str, Any], texts: Collection[str]) -> dict[str, Any]:
    """A message's extensions without the formats' fields that repeat one of these thoughts."""
    return {
        name: _pruned(value, texts) if _is_format(name) and isinstance(value, dict) else value
        for name, value in extensions.items()
    }


def _pruned(fields: dict[str, Any], texts: Collection[str]) -> dict[str, Any]:
    """A list, or an object with a `type`, goes whole: its signature is of no use without it."""
    kept = {}
    for key, value in fields.items():
        if isinstance(value, dict) and "type" not in value:
            kept[key] = _pruned(value, texts)
        elif not _repeats(value, texts):
            kept[key] = value
    return kept


def _repeats(value: object, texts: Collection[str]) -> bool:
    if isinstance(value, str):
        is_prose = len(value) >= _SHORTEST_PIECE and " " in value
        return value in texts or (is_prose and any(value in text for text in texts))
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(_repeats(item, texts) for item in items)


def _is_format(name: str) -> bool:
    # Imported late, since `import chatcodec` reads no declaration.
    from chatcodec.declarations import DECLARATIONS

    return name in DECLARATIONS
