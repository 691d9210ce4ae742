"""Tells the data sets that are no JSON or Parquet, and gives their rows as JSON."""

from collections.abc import Iterable, Iterator

from chatcodec.codec.data_sets import Record
from chatcodec.files.spreadsheets import find_header, spreadsheet_records

_SQLITE = b"SQLite format 3\0"


def records_in(
    head: bytes, chunks: Iterable[bytes], path: str | None, is_in_place: bool, key: str | None
) -> Iterator[Record] | None:
    """The rows of a database or of CSV, or `None`. `is_in_place`: the chunks are the whole file."""
    if head.startswith(_SQLITE):
        # Imported late, since few files are databases.
        from chatcodec.files.databases import database_records

        return database_records(path if is_in_place else None, chunks)
    header = find_header(head, path or "", key)
    return None if header is None else spreadsheet_records(chunks, header)
