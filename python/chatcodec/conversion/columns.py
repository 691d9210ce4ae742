"""Conversations as Arrow rows, one per message. `chatcodec.arrow` and Parquet files share this."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from chatcodec._extras import require
from chatcodec._twin import twin
from chatcodec.errors import DecodeError, FormatError
from chatcodec.history import MessageList
from chatcodec.message import Message, ToolCall
from chatcodec.message.usage import COUNTS
from chatcodec.message.values import freeze

Key = int | str

_METADATA = "conversation_metadata"
_BATCH_BYTES = 2 * 1024**2
_BATCH_ROWS = 8192
_SURROGATE = re.compile("[\ud800-\udfff]")
_NO_USAGE = (None,) * (len(COUNTS) + 1)


class StoredRow(NamedTuple):
    """The columns that conversations are rebuilt from, and the row's number."""

    number: int
    conversation: Key
    position: int | None
    stored: bytes | None
    metadata: str | None


def pyarrow() -> Any:
    return require("pyarrow", "arrow")


def table_schema(named: bool = False) -> Any:
    pa = pyarrow()
    text = pa.string()
    call = pa.struct([("id", text), ("name", text), ("arguments", text), ("is_valid", pa.bool_())])
    return pa.schema(
        [
            ("conversation", text if named else pa.int64()),
            ("position", pa.int64()),
            ("id", text),
            ("role", text),
            ("created_at", pa.timestamp("ms", "UTC")),
            ("text", text),
            ("tool_calls", pa.list_(call)),
            ("model", text),
            *((name, pa.int64()) for name in COUNTS),
            ("cost", pa.decimal128(19, 9)),
            ("stored", pa.binary()),
            (_METADATA, text),
        ]
    )


class Batcher:
    """Gathers rows into record batches of a bounded size."""

    def __init__(self, schema: Any) -> None:
        self._schema = schema
        self._rows: list[tuple[Any, ...]] = []
        self._size = 0

    def add(self, key: Key, messages: list[Message], start: int = 0) -> Iterator[Any]:
        """Take a conversation, or its messages from position `start`, and yield what is full."""
        metadata = getattr(messages, "metadata", None) if start == 0 else None
        spelled = freeze(metadata, "$.metadata").decode() if metadata else None
        self._size += len(spelled or "")
        if not messages and start == 0:
            # Without a row, an empty conversation and its metadata would vanish.
            self._rows.append((key, *[None] * (len(self._schema) - 2), spelled))
        for position, message in enumerate(messages, start):
            stored = message.to_json()
            self._rows.append((key, position, *_views(message), stored, spelled))
            spelled = None
            self._size += len(stored)
            if self._is_full():
                yield from self.flush()
        if self._is_full():
            yield from self.flush()

    def flush(self) -> Iterator[Any]:
        rows, self._rows, self._size = self._rows, [], 0
        if rows:
            columns = map(_array, zip(*rows, strict=True), self._schema.types)
            yield pyarrow().RecordBatch.from_arrays(list(columns), schema=self._schema)

    def _is_full(self) -> bool:
        return self._size >= _BATCH_BYTES or len(self._rows) >= _BATCH_ROWS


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
    if _METADATA in schema.names:
        wanted[_METADATA] = ("strings", (*text, types.is_null))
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
        if _METADATA not in batch.schema.names:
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
                messages.append(twin.decode_message(row.stored))
            if row.metadata is not None:
                metadata = twin.decode_json(row.metadata.encode())
                if not isinstance(metadata, dict):
                    raise DecodeError(f"expected an object in {_METADATA}")
                messages.metadata.update(metadata)
        except DecodeError as error:
            raise type(error)(f"{error.reason} in row {row.number}", error.path) from None
        previous = row.position
    return messages


def _views(message: Message) -> tuple[Any, ...]:
    usage = message.usage
    return (
        message.id,
        message.role,
        message.created_at,
        message.text,
        [_call(call) for call in message.tool_calls],
        message.model,
        *(_NO_USAGE if usage is None else (*(getattr(usage, n) for n in COUNTS), usage.cost)),
    )


def _call(call: ToolCall) -> dict[str, Any]:
    text = call.raw_arguments if call._arguments is None else call._arguments.decode()
    return {"id": call.id, "name": call.name, "arguments": text, "is_valid": call.is_valid}


def _array(values: tuple[Any, ...], column_type: Any) -> Any:
    try:
        return pyarrow().array(values, column_type)
    except UnicodeEncodeError:
        return pyarrow().array(_as_unicode(list(values)), column_type)


def _as_unicode(value: Any) -> Any:
    """With U+FFFD for lone surrogates, which Arrow refuses. The stored bytes keep them."""
    if isinstance(value, list):
        return [_as_unicode(item) for item in value]
    if isinstance(value, dict):
        return {key: _as_unicode(item) for key, item in value.items()}
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value
