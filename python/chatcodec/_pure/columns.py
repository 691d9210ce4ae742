"""Chosen members of JSON Lines, still as JSON. Twin: `bindings/src/columns.rs`."""

from collections.abc import Sequence
from typing import Any

from chatcodec._pure.read import decode_json
from chatcodec._pure.write import encode_json
from chatcodec.errors import DecodeError

_EACH_ITEM = "*"


def split_columns(data: bytes, paths: Sequence[str], /) -> list[list[Any]] | None:
    """For each path, such as `message.id`, what each line has there, in the stored spelling.

    A cell is `None` if that is null or absent. With `*` for the items of an array, it is a list.
    Every line is checked whole, and there are no columns unless each is blank or a JSON object.
    Columns may share one list, so none must be changed.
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
