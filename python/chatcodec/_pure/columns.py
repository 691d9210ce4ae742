"""Extracts chosen members from JSON Lines. Rust counterpart: `rust/bindings/src/columns.rs`."""

from collections.abc import Sequence
from typing import Any

from chatcodec._pure.read import decode_json
from chatcodec._pure.write import encode_json
from chatcodec.errors import DecodeError

_EACH_ITEM = "*"


def split_columns(data: bytes, paths: Sequence[str], /) -> list[list[Any]] | None:
    """One column for each path, such as `message.id`, with each line's value as canonical JSON.

    A cell is `None` if the value is null or absent, and a list if the path has `*` for the items of
    an array. The result is `None` unless every line is blank or a valid JSON object. Columns may
    share one list, so the caller must not change them.
    """
    try:
        lines = [decode_json(line) for line in data.split(b"\n") if line.strip(b" \t\r")]
    except DecodeError:
        return None
    if not all(isinstance(line, dict) for line in lines):
        return None
    return [[_cell(line, path.split(".") if path else []) for line in lines] for path in paths]


def _cell(line: object, keys: list[str]) -> bytes | list[bytes] | None:
    found = [line]
    for key in keys:
        if key == _EACH_ITEM:
            found = [item for value in found if isinstance(value, list) for item in value]
        else:
            found = [value.get(key) for value in found if isinstance(value, dict)]
    serialized = [encode_json(value) for value in found if value is not None]
    return (serialized if _EACH_ITEM in keys else serialized[0]) if serialized else None
