"""Chooses how many of a Parquet file's rows to read at once, so that a batch stays small.

A row group's size in the file is not enough to go by: a text that many rows share is stored once,
in a dictionary, and copied for each row that is read.
"""

from collections.abc import Iterator
from typing import IO, Any

from chatcodec._extras import require
from chatcodec.files.tables import pyarrow

_MOST_ROWS = 256
_USUAL_BYTES = 2 * 1024**2
# For a batch in which every value is its dictionary's longest.
_WORST_BYTES = 8 * 1024**2


def rows_per_batch(file: Any, stream: IO[bytes], group: int, columns: list[str]) -> int:
    facts = file.metadata.row_group(group)
    rows = max(1, min(_USUAL_BYTES * facts.num_rows // max(facts.total_byte_size, 1), _MOST_ROWS))
    worst_row = 0
    for chunk in map(facts.column, range(facts.num_columns)):
        path = chunk.path_in_schema
        is_shared = chunk.has_dictionary_page and chunk.physical_type == "BYTE_ARRAY"
        if is_shared and any(f"{path}.".startswith(f"{name}.") for name in columns):
            values_per_row = -(-chunk.num_values // max(facts.num_rows, 1))
            longest = chunk.total_uncompressed_size
            if longest * values_per_row * rows > _WORST_BYTES // 8:
                longest = _longest_value(file, stream, group, path, rows) or longest
            worst_row += longest * values_per_row
    return max(1, min(rows, _WORST_BYTES // max(worst_row, 1)))


def _longest_value(file: Any, stream: IO[bytes], group: int, path: str, rows: int) -> int:
    """The size of the longest value in a column's dictionary, which comes with its first batch."""
    encoded = require("pyarrow.parquet", "arrow").ParquetFile(
        stream,
        metadata=file.metadata,
        read_dictionary=[path],
        buffer_size=1024**2,
        pre_buffer=False,
    )
    batch = next(encoded.iter_batches(rows, [group], [path], use_threads=False), None)
    arrays = [] if batch is None else [leaf for it in batch.columns for leaf in _leaves(it)]
    return max(map(_longest_in, arrays), default=0)


def _leaves(array: Any) -> Iterator[Any]:
    pa = pyarrow()
    if isinstance(array, pa.ExtensionArray):
        yield from _leaves(array.storage)
    elif isinstance(array, pa.DictionaryArray):
        yield array.dictionary
    elif isinstance(array, pa.StructArray):
        for field in array.flatten():
            yield from _leaves(field)
    elif hasattr(array, "values"):
        yield from _leaves(array.values)
    else:
        yield array


def _longest_in(array: Any) -> int:
    compute = require("pyarrow.compute", "arrow")
    lengths = compute.binary_length(array.cast(pyarrow().large_binary()))
    return int(compute.max(lengths).as_py() or 0)
