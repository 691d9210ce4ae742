"""Parquet files of conversations, read and written in batches."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import IO, Any

from chatcodec._extras import require
from chatcodec.conversion.columns import (
    Key,
    StoredRow,
    pyarrow,
    stored_columns,
    stored_rows,
    table_schema,
    values_of,
)
from chatcodec.errors import DecodeError, FormatError

MAGIC = b"PAR1"

# One history and a data set of one have the same rows, but do not convert back alike.
_ONE_HISTORY = {b"chatcodec.holds": b"history"}
_ROW_GROUP_BYTES = 8 * 1024**2
_READ_ROWS = 256
_REPETITIVE = ["conversation", "role", "model"]


class ParquetReader:
    def __init__(self, stream: IO[bytes]) -> None:
        parquet = require("pyarrow.parquet", "arrow")
        with _reporting_damage():
            self._file = parquet.ParquetFile(
                stream, buffer_size=1024**2, pre_buffer=False, page_checksum_verification=True
            )
            self._schema = self._file.schema_arrow
        self._columns = stored_columns(self._schema)
        self.share_done = 0.0

    def holds_one_history(self) -> bool:
        if not _ONE_HISTORY.items() <= (self._schema.metadata or {}).items():
            return False
        # The mark outlives a sort, or a join with other tables.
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
        for row in stored_rows(self._batches(self._columns, _READ_ROWS)):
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

    def _batches(self, columns: list[str], rows: int) -> Iterator[Any]:
        with _reporting_damage():
            # One row group at a time, or pyarrow keeps those that it has read.
            for group in range(self._file.num_row_groups):
                for batch in self._file.iter_batches(rows, [group], columns, use_threads=False):
                    yield batch.select(columns)


class ParquetWriter:
    """Takes record batches, and writes them in row groups. Use it as a context manager."""

    def __init__(self, stream: IO[bytes], one_history: bool) -> None:
        self._schema = table_schema().with_metadata(_ONE_HISTORY if one_history else {})
        self._writer = require("pyarrow.parquet", "arrow").ParquetWriter(
            stream,
            self._schema,
            compression="zstd",
            use_dictionary=_REPETITIVE,
            write_statistics=[*_REPETITIVE, "position", "created_at"],
            write_page_checksum=True,
        )
        self._batches: list[Any] = []
        self._size = 0

    def write(self, batch: Any) -> None:
        self._batches.append(batch)
        self._size += batch.nbytes
        if self._size >= _ROW_GROUP_BYTES:
            self._flush()

    def __enter__(self) -> "ParquetWriter":
        return self

    def __exit__(self, error_class: object, *details: object) -> None:
        if error_class is None:
            self._flush()
            self._writer.close()
        else:
            with suppress(OSError, pyarrow().ArrowException):
                self._writer.close()

    def _flush(self) -> None:
        batches, self._batches, self._size = self._batches, [], 0
        if batches:
            self._writer.write_table(pyarrow().Table.from_batches(batches))


def pack(batches: list[Any]) -> bytes:
    """Record batches as bytes, for their way from a worker to the writer."""
    sink = pyarrow().BufferOutputStream()
    with pyarrow().ipc.new_stream(sink, table_schema()) as stream:
        for batch in batches:
            stream.write_batch(batch)
    return bytes(sink.getvalue())


def unpack(data: bytes) -> Iterator[Any]:
    yield from pyarrow().ipc.open_stream(data)


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, pyarrow().ArrowException) as error:
        # pyarrow reports damage as an `OSError` with no number.
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise DecodeError(
            "expected a whole Parquet file, found a damaged or cut-off one"
        ) from error
