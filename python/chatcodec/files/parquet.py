"""Reads Parquet in batches: chatcodec's own tables (a row per message), and other data sets."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import IO, Any

from chatcodec._backend import current_backend
from chatcodec._extras import require
from chatcodec.codec.data_sets import SKIPPED, Record, is_skipped, read_conversation
from chatcodec.codec.loads import too_large
from chatcodec.codec.read import Reading
from chatcodec.declarations import CONVERSATION_SHARES, LIST_KEYS
from chatcodec.errors import DecodeError, EncodeError, FormatError, format_path
from chatcodec.files.arrow_values import converter_for, is_list, plain_type
from chatcodec.files.batch_sizes import rows_per_batch
from chatcodec.files.tables import (
    METADATA,
    Key,
    StoredRow,
    conversation_of,
    pyarrow,
    stored_columns,
    stored_rows,
    values_of,
)
from chatcodec.framing.damage import warn, with_advice
from chatcodec.vocabulary import STORED

# Schema metadata that tells one history from a data set of one, since their rows are the same.
ONE_HISTORY = {b"chatcodec.holds": b"history"}

_MOST_COLUMNS_NAMED = 12
# With one of these, a conversation may lie in several columns.
_READ_TOGETHER = CONVERSATION_SHARES | {"prompt", "chosen", "completion", "instruction"}
_READ_TOGETHER |= {"response", "output", "answer", "preferred_output"}


def open_parquet(
    stream: IO[bytes] | None, chunks: Iterable[bytes], cleanup: ExitStack
) -> "StoredTable | DataSetTable":
    """Open a table from `stream`, which must be seekable, or else from a copy of `chunks`."""
    if stream is None:
        stream = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        stream.writelines(chunks)
    parquet = require("pyarrow.parquet", "arrow")
    with _reporting_damage():
        file = parquet.ParquetFile(
            stream, buffer_size=1024**2, pre_buffer=False, page_checksum_verification=True
        )
        names = file.schema_arrow.names
    # Three of the four are enough, so that a dropped column gets an error that names it.
    is_ours = len({"conversation", "position", "stored", METADATA}.intersection(names)) >= 3
    return StoredTable(file, stream) if is_ours else DataSetTable(file, stream)


def conversations_in(
    stream: IO[bytes] | None,
    chunks: Iterable[bytes],
    format: str,
    key: str | None,
    recover: bool,
    max_bytes: int | None,
) -> Iterator[tuple[Reading, int]]:
    with ExitStack() as cleanup:
        table = open_parquet(stream, chunks, cleanup)
        items: Iterator[Record | list[StoredRow]] = (
            table.conversations() if isinstance(table, StoredTable) else table.records(key, recover)
        )
        size = 0
        for index, item in enumerate(items):
            size += _size_of(item)
            if max_bytes is not None and size > max_bytes:
                raise too_large(max_bytes)
            try:
                if isinstance(item, Record):
                    reading = read_conversation(item, index, format, key)
                else:
                    reading = Reading(conversation_of(item), STORED)
            except DecodeError as error:
                if not is_skipped(error, recover):
                    raise
                warn(error, SKIPPED)
            else:
                yield reading, index


def _size_of(item: Record | list[StoredRow]) -> int:
    if isinstance(item, Record):
        return len(item.data)
    return sum(len(row.stored or b"") for row in item)


class StoredTable:
    """The layout that `convert` writes."""

    def __init__(self, file: Any, stream: IO[bytes]) -> None:
        self._file, self._stream, self._schema = file, stream, file.schema_arrow
        self._columns = stored_columns(self._schema)
        self.share_done = 0.0

    def holds_one_history(self) -> bool:
        if not ONE_HISTORY.items() <= (self._schema.metadata or {}).items():
            return False
        # The mark survives a sort or a join with other tables, so the rows are checked too.
        count = 0
        for batch in self._batches(["conversation", "position"], 64 * 1024):
            keys, positions = (values_of(batch, name, count) for name in batch.schema.names)
            wanted = list(range(count, count + len(batch)))
            if any(keys) or (positions != wanted and positions != [None]):
                return False
            count += len(batch)
        return count > 0

    def rows(self) -> Iterator[StoredRow]:
        total = self._file.metadata.num_rows
        for row in stored_rows(self._batches(self._columns)):
            self.share_done = (row.number + 1) / total
            yield row

    def conversations(self) -> Iterator[list[StoredRow]]:
        names: set[Key] = set()
        highest: int | None = None
        for key, group in groupby(self.rows(), lambda row: row.conversation):
            rows = list(group)
            if isinstance(key, int):
                is_in_order, highest = highest is None or key > highest, key
            else:
                is_in_order = key not in names
                names.add(key)
            if not is_in_order:
                reason = f"expected rows sorted by conversation, found row {rows[0].number} is not"
                raise FormatError(reason)._advise("sort them, or use chatcodec.arrow.from_table()")
            yield rows

    def _batches(self, columns: list[str], rows: int | None = None) -> Iterator[Any]:
        with _reporting_damage():
            # One row group at a time, or pyarrow keeps those that it has read.
            for group in range(self._file.num_row_groups):
                size = rows or rows_per_batch(self._file, self._stream, group, columns)
                for batch in self._file.iter_batches(size, [group], columns, use_threads=False):
                    yield batch.select(columns)


class DataSetTable:
    """Any other table, with a conversation in each row. A row is read like a line of JSON."""

    def __init__(self, file: Any, stream: IO[bytes]) -> None:
        self._file, self._stream, self._schema = file, stream, file.schema_arrow
        self._converters = [converter_for(field.type, field.name) for field in self._schema]
        self._plain_types = [plain_type(field.type) for field in self._schema]
        self.share_done = 0.0

    def records(self, key: str | None, recover: bool) -> Iterator[Record]:
        column = self._column_of_messages(key)
        metadata, start = self._file.metadata, 0
        for group in range(metadata.num_row_groups):
            number, end = start, start + metadata.row_group(group).num_rows
            try:
                for batch in self._batches(group):
                    for row in self._rows(batch):
                        self.share_done = (number + 1) / metadata.num_rows
                        yield _record(row, number, column, recover)
                        number += 1
            except DecodeError as error:
                error.path = f"$[{number}]"
                if not recover:
                    raise with_advice(error) from error.__cause__
                warn(error, f"skipped {end - number} rows")
            start = end

    def _column_of_messages(self, key: str | None) -> str | None:
        """The column whose type is a list of messages. With `None`, each row is searched."""
        names = self._schema.names
        shown = [format_path((name,)) for name in names[:_MOST_COLUMNS_NAMED]]
        columns = ", ".join(shown + ["more"] * (len(names) > len(shown)))
        if key is not None and key not in names:
            raise FormatError(f"expected the column {format_path((key,))}, found {columns}")
        found = [field.name for field in self._schema if _holds_messages(field.type)]
        if key is None and not found and {"role", "content"} <= set(names):
            error = FormatError(f"expected a conversation in each row, found a message: {columns}")
            raise error._advise("group the messages into a column of lists")
        if key is None and not any(map(_may_hold_text, self._schema.types)):
            lacking = "no column named conversation or messages, and no text"
            raise FormatError(f"expected conversations, found {lacking} in {columns}")
        is_alone = len(found) == 1 and _READ_TOGETHER.isdisjoint(names)
        return found[0] if key is None and is_alone else None

    def _batches(self, group: int) -> Iterator[Any]:
        with _reporting_damage():
            rows = rows_per_batch(self._file, self._stream, group, self._schema.names)
            yield from self._file.iter_batches(rows, [group], use_threads=False)

    def _rows(self, batch: Any) -> Iterator[dict[str, Any] | DecodeError]:
        try:
            columns = [self._values(batch, index) for index in range(batch.num_columns)]
        except DecodeError as error:
            if len(batch) == 1:
                yield error.with_traceback(None)
            else:
                for index in range(len(batch)):
                    yield from self._rows(batch.slice(index, 1))
            return
        names = self._schema.names
        for values in zip(*columns, strict=True):
            yield {n: value for n, value in zip(names, values, strict=True) if value is not None}

    def _values(self, batch: Any, index: int) -> list[Any]:
        column, convert = batch.column(index), self._converters[index]
        path = format_path((self._schema.names[index],))
        try:
            if column.type != self._plain_types[index]:
                column = column.cast(self._plain_types[index])
            values: list[Any] = column.to_pylist()
            return [v if v is None else convert(v) for v in values] if convert else values
        except UnicodeDecodeError:
            raise DecodeError("expected UTF-8, found other bytes", path) from None
        except DecodeError as error:
            raise type(error)(f"{error.reason} in JSON text", path) from None
        except (ValueError, pyarrow().ArrowNotImplementedError) as error:
            raise DecodeError(
                f"expected values that JSON holds, found {column.type}", path
            ) from error


def _holds_messages(kind: Any) -> bool:
    if not is_list(kind) or not pyarrow().types.is_struct(kind.value_type):
        return False
    return any(field.name in ("role", "from") for field in kind.value_type)


def _may_hold_text(kind: Any) -> bool:
    types = pyarrow().types
    return not (types.is_primitive(kind) or types.is_decimal(kind))


def _record(
    row: dict[str, Any] | DecodeError, number: int, column: str | None, recover: bool
) -> Record:
    if isinstance(row, DecodeError):
        return Record(b"", number, fault=(row.reason, row.path))
    # Under a format's usual key, the reader finds the list itself, which is far quicker.
    key = None if column in LIST_KEYS and column in row and "role" not in row else column
    try:
        return Record(current_backend.encode_json(row), number, key)
    except EncodeError as error:
        if not recover or (finite := _finite(row)) == row:
            return Record(b"", number, fault=(error.reason, error.path))
        warn(DecodeError(error.reason, error.path)._under(f"$[{number}]"), "read it as null")
        return _record(finite, number, column, False)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and math.isinf(value) else value


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, pyarrow().ArrowException) as error:
        # pyarrow reports damage as an `OSError` with no number.
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        reason = "expected a whole Parquet file, found a damaged or cut-off one"
        raise DecodeError(reason)._of_kind("damaged_container") from error
