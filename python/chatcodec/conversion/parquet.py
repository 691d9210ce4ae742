"""Parquet files of conversations, written in batches."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import IO, Any

from chatcodec._extras import require
from chatcodec.conversion.columns import table_schema
from chatcodec.conversion.template_rows import template_schema
from chatcodec.files.parquet import ONE_HISTORY
from chatcodec.files.tables import pyarrow
from chatcodec.vocabulary import STORED

_ROW_GROUP_BYTES = 8 * 1024**2
_REPETITIVE = ["conversation", "role", "model"]


@cache
def schema_of(format: str) -> Any:
    return table_schema() if format == STORED else template_schema()


@dataclass
class _Exported:
    """A record batch as Arrow's PyCapsule interface offers it."""

    schema: Any
    capsule: object

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.schema.__arrow_c_schema__(), self.capsule


def imported(capsule: object, format: str) -> Any:
    """The record batch whose columns Rust filled. It takes their memory over."""
    return pyarrow().record_batch(_Exported(schema_of(format), capsule))


class ParquetWriter:
    """Takes record batches, and writes them in row groups. Use it as a context manager."""

    def __init__(self, stream: IO[bytes], one_history: bool, format: str) -> None:
        self._schema = schema_of(format).with_metadata(ONE_HISTORY if one_history else {})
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


def pack(batches: list[Any], format: str) -> bytes:
    sink = pyarrow().BufferOutputStream()
    with pyarrow().ipc.new_stream(sink, schema_of(format)) as stream:
        for batch in batches:
            stream.write_batch(batch)
    return bytes(sink.getvalue())


def unpack(data: bytes) -> Iterator[Any]:
    yield from pyarrow().ipc.open_stream(data)
