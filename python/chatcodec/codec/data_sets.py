"""Reads data sets: files with one conversation per line or array item."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from chatcodec._backend import current_backend
from chatcodec.codec.batches import read_pieces
from chatcodec.codec.read import Reading, read, reading_of
from chatcodec.codec.recovery import recover_pieces
from chatcodec.codec.values import read_value
from chatcodec.declarations import BUNDLE_KEYS, DECLARATIONS
from chatcodec.errors import DecodeError, FormatError, Report
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.tools import listed_tools
from chatcodec.formats.table import format_named
from chatcodec.framing import Frame, Piece
from chatcodec.framing.damage import DamageLog
from chatcodec.framing.data_sets import FileKind, file_kind, split_rows
from chatcodec.framing.encodings import peek
from chatcodec.framing.layout import HEAD_BYTES
from chatcodec.framing.scanner import Block
from chatcodec.history import MessageList

SKIPPED = "skipped an invalid conversation"

_Row = TypeVar("_Row")

# Small enough that a block's messages are still in the processor's cache when they are used.
BLOCK_BYTES = 128 * 1024

_BUNDLE = re.compile(rb'\{\s*+"(%b)"' % "|".join(map(re.escape, BUNDLE_KEYS)).encode())
_WITH_TOOLS_AS_TEXT = [name for name, it in DECLARATIONS.items() if it.rows.has_tools_as_text]
_TOOLS_AS_TEXT = re.compile(rb'"tools":\[?"')


class Record(NamedTuple):
    """A row whose JSON was generated, as from Parquet, and so has no offset in its file."""

    data: bytes
    number: int
    # The column that holds the conversation, if the file shows that.
    key: str | None = None
    # The reason and the path, if no JSON could be made.
    fault: tuple[str, str | None] | None = None
    # Where it starts, in a file of text.
    line: int | None = None


def read_conversations(
    chunks: Iterable[bytes], named_lines: bool, format: str, key: str | None, recover: bool
) -> Iterator[tuple[Reading, int | None]]:
    """Each conversation and its row, which is `None` if it is all of the file."""
    damage = DamageLog()
    head, chunks = peek(chunks, HEAD_BYTES)
    # An empty array has no rows.
    kind = (
        FileKind.ITEMS
        if head.split() in ([b"[]"], [b"[", b"]"])
        else file_kind(head, named_lines, key)
    )
    block_bytes = 0 if kind is FileKind.MESSAGES else BLOCK_BYTES
    pieces = split_rows(chunks, kind, named_lines, recover, damage, block_bytes)
    if kind is FileKind.MESSAGES:
        frame, lines = Frame("lines", damage), list(pieces)
        if recover:
            yield recover_pieces(frame, lines, format, key).reading, None
        else:
            yield read_pieces(frame, lines, format, key), None
        return
    rows = with_blocks_read(with_bundles_split(pieces), format, key)
    readings = read_rows(rows, format, key, recover, damage)
    yield from readings if kind.is_data_set else ((it, row or None) for it, row in readings)


def read_rows(
    rows: Iterable[Piece | Record | Reading],
    format: str,
    key: str | None,
    recover: bool,
    report: Report,
) -> Iterator[tuple[Reading, int]]:
    for index, row in enumerate(rows):
        try:
            reading = read_conversation(row, index, format, key)
        except DecodeError as error:
            if not is_skipped(error, recover):
                raise
            report(error, SKIPPED)
        else:
            yield reading, index


def is_skipped(error: DecodeError, recover: bool) -> bool:
    """Whether reading goes on after this row. A batch's failed request is no damage to its file."""
    return error._kind == "no_conversation" or (recover and error._kind != "unread")


def with_bundles_split(pieces: Iterable[Piece]) -> Iterator[Piece | Record]:
    """Split each line that holds many conversations, as an export of traces does.

    No such line is ever in a `Block`.
    """
    number = 0
    for piece in pieces:
        opening = _BUNDLE.match(piece.data)
        if opening and (bundle := _decoded(piece.data)) is not None:
            rows = format_named(BUNDLE_KEYS[opening[1].decode()]).split_rows(bundle)
            yield from (Record(current_backend.encode_json(row), number) for row in rows)
        else:
            yield piece
        number += piece.length if isinstance(piece, Block) else 1


def with_blocks_read(
    rows: Iterable[_Row], format: str, key: str | None
) -> Iterator[_Row | Piece | Reading]:
    """Put each `Block`'s rows in its place: a `Reading` if Rust reads it, and else a `Piece`."""
    for row in rows:
        if not isinstance(row, Block):
            yield row
        elif key is None and (
            found := current_backend.read_rows(row.data, row.spans, MessageList, format)
        ):
            for index, each in enumerate(found):
                yield row.piece(index) if each is None else reading_of(*each)
        else:
            yield from row.pieces()


def _decoded(data: bytes) -> Any:
    try:
        return current_backend.decode_json(data)
    except DecodeError:
        return None


def read_conversation(
    row: Piece | Record | Reading, index: int, format: str, key: str | None
) -> Reading:
    """One line, item or row of a data set. Errors name its place in the file."""
    if isinstance(row, Reading):
        return row
    if isinstance(row, Piece):
        reading = _read_piece(row, index, format, key)
    elif row.fault is not None:
        raise DecodeError(*row.fault, None, row.line)._under(f"$[{row.number}]")
    else:
        try:
            reading = _read_piece(Piece(row.data, None, 0), row.number, format, key or row.key)
        except DecodeError as error:
            error.offset, error.line = None, row.line
            raise
    held = getattr(reading.messages, "_metadata", None)
    # Data sets often store `tools` as JSON text, only to give the column a fixed type.
    may_be_text = _TOOLS_AS_TEXT.search(held) if isinstance(held, bytes) else held
    if may_be_text and reading.format not in _WITH_TOOLS_AS_TEXT:
        _decode_tools(get_as(reading.messages.metadata, reading.format, dict))
    return reading


def _decode_tools(parameters: dict[str, Any]) -> None:
    given = parameters.get("tools")
    is_text = isinstance(given[0] if isinstance(given, list) and given else given, str)
    if given == "[]" or (is_text and listed_tools(given)):
        parameters["tools"] = listed_tools(given)


def _read_piece(piece: Piece, index: int, format: str, key: str | None) -> Reading:
    def in_python(stored_error: DecodeError | None) -> Reading:
        path = f"$[{index}]"
        value = piece.decoded(path)
        try:
            return read_value(value, format, key, stored_error)
        except DecodeError as error:
            if error._kind == "data_set":
                error = FormatError("expected a conversation, found a list of them", error.path)
            if isinstance(value, dict) and error.path and error.path.startswith("$[0]"):
                error.path = "$" + error.path.removeprefix("$[0]")  # It was tried as one message.
            raise piece.locate(error, path) from None

    return read(piece.data, format, key, in_python)
