"""Refuses the formats of `unread.toml` by name. Rust counterpart: `is_unread` in `detection.rs`."""

from functools import cache
from typing import Any

from chatcodec.declarations import read_toml
from chatcodec.declarations.fields import Unread
from chatcodec.errors import FormatError
from chatcodec.formats.detection import Signature, list_key_of

_UNREAD = [Unread(**table) for table in read_toml("unread.toml").values()]
_KEYS = frozenset(key for format in _UNREAD for key in format.keys)


def refuse_unread(value: list[Any] | dict[str, Any]) -> None:
    """Raise if the value is in a format that is known and has no reader."""
    keys: frozenset[str] = frozenset()
    items: Any = value
    if isinstance(value, dict):
        keys, key = _KEYS.intersection(value), list_key_of(value)
        items = None if key is None else value[key]
    if items and isinstance(items[0], dict):
        keys |= _KEYS.intersection(items[0])
    if not keys:
        return
    signature = Signature(value)
    for format in _with_any_of(keys):
        if signature.meets("", format.when):
            error = FormatError(f"this looks like {format.title}, which chatcodec does not read")
            raise error._advise(format.advice)._of_kind("unread")


@cache
def _with_any_of(keys: frozenset[str]) -> list[Unread]:
    return [format for format in _UNREAD if not keys.isdisjoint(format.keys)]
