"""Data sets: one conversation per line or array item."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from chatcodec._twin import current_twin
from chatcodec.codec.batches import read_pieces
from chatcodec.codec.detection import read_document
from chatcodec.codec.direct import Reading, read_directly
from chatcodec.codec.recovery import recover_pieces
from chatcodec.errors import DecodeError, FormatError
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.tools import listed_tools
from chatcodec.framing import Frame, Piece
from chatcodec.framing.damage import DamageLog
from chatcodec.framing.data_sets import Holding, holding_of, split_rows
from chatcodec.framing.encodings import peek
from chatcodec.framing.layout import HEAD_BYTES
from chatcodec.history import MessageList

_EXPORT = re.compile(rb'\{\s*+"resource(?:Spans|Logs)"')
_TOOLS_AS_TEXT = re.compile(rb'"tools":\[?"')


class Record(NamedTuple):
    """A row whose JSON was made for it, and so is at no offset in its file."""

    data: bytes
    number: int
    # The column that holds the conversation, if the file shows that.
    key: str | None = None
    # The reason and the path, if no JSON could be made.
    fault: tuple[str, str | None] | None = None


def read_conversations(
    chunks: Iterable[bytes], named_lines: bool, format: str, key: str | None, recover: bool
) -> Iterator[MessageList]:
    damage = DamageLog()
    head, chunks = peek(chunks, HEAD_BYTES)
    # An empty array has no rows.
    holding = (
        Holding.ITEMS
        if head.split() in ([b"[]"], [b"[", b"]"])
        else holding_of(head, named_lines, key)
    )
    pieces = split_rows(chunks, holding, named_lines, recover, damage)
    if holding is Holding.MESSAGES:
        frame, lines = Frame("lines", damage), list(pieces)
        if recover:
            yield recover_pieces(frame, lines, format, key).reading.messages
        else:
            yield read_pieces(frame, lines, format, key).messages
        return
    for index, piece in enumerate(with_exports_divided(pieces)):
        try:
            conversation = read_conversation(piece, index, format, key).messages
        except DecodeError as error:
            if not recover:
                raise
            damage(error, "skipped an invalid conversation")
        else:
            yield conversation


def with_exports_divided(pieces: Iterable[Piece]) -> Iterator[Piece | Record]:
    """An OTLP export has a conversation in each span that has messages."""
    for number, piece in enumerate(pieces):
        export = _decoded(piece.data) if _EXPORT.match(piece.data) else None
        if export is None:
            yield piece
            continue
        # Imported late, since it brings the format.
        from chatcodec.formats.frameworks.otel.spans import one_for_each_span

        for single in one_for_each_span(export):
            yield Record(current_twin.encode_json(single), number)


def _decoded(data: bytes) -> Any:
    try:
        return current_twin.decode_json(data)
    except DecodeError:
        return None


def read_conversation(row: Piece | Record, index: int, format: str, key: str | None) -> Reading:
    """One line, item or row of a data set. Errors name its place in the file."""
    if isinstance(row, Piece):
        reading = _read_piece(row, index, format, key)
    elif row.fault is not None:
        raise DecodeError(*row.fault)._under(f"$[{row.number}]")
    else:
        try:
            reading = _read_piece(Piece(row.data, None, 0), row.number, format, key or row.key)
        except DecodeError as error:
            error.offset = error.line = None
            raise
    held = getattr(reading.messages, "_metadata", None)
    # ShareGPT's tools are text. Other rows have them so only to suit a table's types.
    may_be_text = _TOOLS_AS_TEXT.search(held) if isinstance(held, bytes) else held
    if may_be_text and reading.format != "sharegpt":
        _decode_tools(noted(reading.messages.metadata, reading.format, dict))
    return reading


def _decode_tools(beside: dict[str, Any]) -> None:
    given = beside.get("tools")
    is_text = isinstance(given[0] if isinstance(given, list) and given else given, str)
    if given == "[]" or (is_text and listed_tools(given)):
        beside["tools"] = listed_tools(given)


def _read_piece(piece: Piece, index: int, format: str, key: str | None) -> Reading:
    direct = read_directly(piece.data, format, key)
    if isinstance(direct, Reading):
        return direct
    path = f"$[{index}]"
    value = piece.decoded(path)
    try:
        return read_document(value, format, key, direct)
    except DecodeError as error:
        if error._kind == "data_set":
            error = FormatError("expected a conversation, found a list of them", error.path)
        raise piece.placed(error, path) from None
