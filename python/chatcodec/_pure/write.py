"""Serializes Python values as canonical JSON: compact UTF-8, with keys in their given order."""

import json
import math
from collections.abc import Mapping
from typing import Any

from chatcodec.errors import BuildLimitError, EncodeError, Path, format_path
from chatcodec.vocabulary import MAX_DEPTH, MAX_DIGITS, TOO_DEEP, TOO_MANY_DIGITS

_FIRST_TOO_LONG = 10**MAX_DIGITS


def encode_json(value: object, /) -> bytes:
    """Serialize any JSON value, or raise `EncodeError` with the path of what is not JSON."""
    return serialize(_plain(value, (), ()))


def serialize(value: Any) -> bytes:
    """Serialize a value that is known to be plain JSON."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "backslashreplace")


def join_halves(text: str) -> str:
    """Replace each surrogate pair by the character that it encodes."""
    if str.isascii(text):
        return str.__str__(text)
    return str.encode(text, "utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def _plain(value: object, path: Path, parents: tuple[int, ...]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return join_halves(value)
    if isinstance(value, int):
        if abs(value) >= _FIRST_TOO_LONG:
            raise BuildLimitError(TOO_MANY_DIGITS, format_path(path))
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            found = "NaN" if math.isnan(value) else "infinity"
            raise EncodeError(f"expected a finite number, found {found}", format_path(path))
        return value
    if not isinstance(value, list | tuple | Mapping):
        raise _not_json(value, path)
    if id(value) in parents:
        raise EncodeError("expected a JSON value, found a cycle", format_path(path))
    if len(parents) == MAX_DEPTH:
        raise BuildLimitError(TOO_DEEP, format_path(path))
    parents = (*parents, id(value))
    if not isinstance(value, Mapping):
        return [_plain(item, (*path, index), parents) for index, item in enumerate(value)]
    members = {}
    for key, item in value.items():
        if not isinstance(key, str):
            reason = f"expected a string key, found {type(key).__name__}"
            raise EncodeError(reason, format_path(path))
        name = join_halves(key)
        members[name] = _plain(item, (*path, name), parents)
    return members


def _not_json(value: object, path: Path) -> EncodeError:
    error = EncodeError(f"expected a JSON value, found {type(value).__name__}", format_path(path))
    if isinstance(value, bytes | bytearray | memoryview):
        error._advise("put bytes in a Document, Image, Audio or Video part")
    return error
