"""Data sets: one conversation per line or array item."""

from collections.abc import Iterable, Iterator

from chatcodec.codec.batches import read_pieces
from chatcodec.codec.detection import read_document
from chatcodec.codec.direct import Reading, read_directly
from chatcodec.codec.recovery import recover_pieces
from chatcodec.errors import DecodeError, FormatError
from chatcodec.framing import Frame, Piece
from chatcodec.framing.damage import DamageLog
from chatcodec.framing.data_sets import Holding, holding_of, split_rows
from chatcodec.framing.encodings import peek
from chatcodec.framing.layout import HEAD_BYTES
from chatcodec.history import MessageList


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
    for index, piece in enumerate(pieces):
        try:
            conversation = read_conversation(piece, index, format, key).messages
        except DecodeError as error:
            if not recover:
                raise
            damage(error, "skipped an invalid conversation")
        else:
            yield conversation


def read_conversation(piece: Piece, index: int, format: str, key: str | None) -> Reading:
    """One line or item of a data set. Errors name its place in the file."""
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
