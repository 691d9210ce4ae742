"""Reads runs of a document's lines or items as messages, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence

from chatcodec.codec.common_chat import CHAT, read_common_chat
from chatcodec.codec.detection import Reading, read_document
from chatcodec.codec.stored import read_stored
from chatcodec.errors import DecodeError
from chatcodec.framing import Frame, Piece
from chatcodec.message import Message
from chatcodec.vocabulary import STORED

BATCH_BYTES = 1024 * 1024


def read_pieces(
    frame: Frame,
    pieces: Sequence[Piece],
    format: str,
    key: str | None = None,
    first_index: int = 0,
) -> Reading:
    """Read the document as it would be with only these pieces. Errors name the true place."""
    reading = stored_error = None
    if format in ("auto", STORED, CHAT) and key is None:
        data = frame.document(pieces)
        if format != CHAT:
            try:
                reading = Reading(read_stored(Message, data, format == STORED), STORED)
            except DecodeError as error:
                stored_error = error
        if reading is None and (common := read_common_chat(Message, data, format)) is not None:
            reading = Reading(common, CHAT)
    # Joined by commas, a line that holds two messages would pass for two lines.
    if reading is not None and (frame.layout != "lines" or len(reading.messages) == len(pieces)):
        return reading
    value = frame.value(pieces, first_index)
    try:
        return read_document(value, format, key, stored_error)
    except DecodeError as error:
        raise frame.placed(error, pieces, first_index) from None


def batched(pieces: Iterable[Piece]) -> Iterator[tuple[list[Piece], bool]]:
    """Runs of about `BATCH_BYTES`, and whether each is the last. There is always one."""
    batch: list[Piece] = []
    size = 0
    for piece in pieces:
        if size >= BATCH_BYTES:
            yield batch, False
            batch, size = [], 0
        batch.append(piece)
        # A short line takes more memory as objects than as bytes.
        size += len(piece.data) + 100
    yield batch, True
