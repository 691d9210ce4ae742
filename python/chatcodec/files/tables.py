"""Conversations from the Arrow rows that `conversion/columns.py` makes, one for each message."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from chatcodec._backend import backend
from chatcodec._extras import require
from chatcodec.errors import DecodeError, FormatError
from chatcodec.history import MessageList

Key = int | str

METADATA = "conversation_metadata"


class StoredRow(NamedTuple):
    """The columns that conversations are rebuilt from, and the row's number."""

    number: int
    conversation: Key
    position: int | None
    stored: bytes | None
    metadata: str | None


def pyarrow() -> Any:
    return require("pyarrow", "arrow")


def stored_columns(schema: Any) -> list[str]:
    """The columns to read. A table without them is a `FormatError`."""
    types = pyarrow().types
    binary = (types.is_binary, types.is_large_binary, types.is_binary_view)
    text = (types.is_string, types.is_large_string, types.is_string_view)
    wanted = {
        "conversation": ("integers or strings", (types.is_integer, *text)),
        "position": ("integers", (types.is_integer,)),
        "stored": ("bytes", binary),
    }
    if METADATA in schema.names:
        wanted[METADATA] = ("strings", (*text, types.is_null))
    if missing := [name for name in wanted if schema.names.count(name) != 1]:
        raise FormatError(
            f"expected a table that chatcodec wrote, found no column named {', '.join(missing)}"
        )
    for name, (description, tests) in wanted.items():
        found = schema.field(name).type
        found = found.value_type if types.is_dictionary(found) else found
        if not any(test(found) for test in tests):
            raise FormatError(f"expected {description} in the column {name}, found {found}")
    return list(wanted)


def stored_rows(batches: Iterable[Any], first_number: int = 0) -> Iterator[StoredRow]:
    """The rows of batches that hold just `stored_columns`."""
    number = first_number
    for batch in batches:
        columns = [values_of(batch, name, number) for name in batch.schema.names]
        if METADATA not in batch.schema.names:
            columns.append([None] * len(batch))
        for key, position, stored, metadata in zip(*columns, strict=True):
            if key is None or (position is None) != (stored is None):
                reason = "expected a conversation, a position and stored bytes, found null"
                raise DecodeError(f"{reason} in row {number}")
            yield StoredRow(number, key, position, stored, metadata)
            number += 1


def values_of(batch: Any, name: str, first_number: int) -> list[Any]:
    """A column's values. Arrow does not check that what a file calls a string is UTF-8."""
    values = []
    try:
        return list(batch[name].to_pylist())
    except UnicodeDecodeError:
        with suppress(UnicodeDecodeError):
            for value in batch[name]:
                values.append(value.as_py())
    row = first_number + len(values)
    raise DecodeError(f"expected UTF-8 in the column {name}, found other bytes in row {row}")


def conversation_of(rows: Iterable[StoredRow]) -> MessageList:
    """The messages in one conversation's rows, by position."""
    messages = MessageList()
    previous = None
    for row in sorted(rows, key=lambda row: row.position or 0):
        try:
            if row.position is not None and row.position == previous:
                raise DecodeError("expected one row for each conversation and position, found two")
            if row.stored is not None:
                messages.append(backend.decode_message(row.stored))
            if row.metadata is not None:
                metadata = backend.decode_json(row.metadata.encode())
                if not isinstance(metadata, dict):
                    raise DecodeError(f"expected an object in {METADATA}")
                messages.metadata.update(metadata)
        except DecodeError as error:
            raise type(error)(f"{error.reason} in row {row.number}", error.path) from None
        previous = row.position
    return messages
