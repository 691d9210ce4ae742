"""Reads a document's lines or array items ("pieces") as messages, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from chatcodec.codec.read import Reading, read
from chatcodec.codec.values import read_value
from chatcodec.declarations import DECLARATIONS, condition
from chatcodec.errors import DecodeError
from chatcodec.framing import Frame, Piece

BATCH_BYTES = 1024 * 1024


def read_pieces(
    frame: Frame,
    pieces: Sequence[Piece],
    format: str,
    key: str | None = None,
    first_index: int = 0,
) -> Reading:
    """Read the document as if it had only these pieces. Errors give places in the real one."""

    def in_python(stored_error: DecodeError | None) -> Reading:
        value = frame.value(pieces, first_index)
        try:
            return read_value(value, format, key, stored_error)
        except DecodeError as error:
            raise frame.locate(error, pieces, first_index) from None

    # The lines are joined by commas, so only a count can reveal a line with two messages.
    items = len(pieces) if frame.layout == "lines" else None
    return read(frame.document(pieces), format, key, in_python, stored_first=True, items=items)


def batched(pieces: Iterable[Piece]) -> Iterator[tuple[list[Piece], bool]]:
    """Batches of about `BATCH_BYTES`, each with whether it is the last. There is at least one."""
    batch: list[Piece] = []
    size = 0
    for piece in pieces:
        if size >= BATCH_BYTES and not _awaits_a_result(batch):
            yield batch, False
            batch, size = [], 0
        batch.append(piece)
        # A short line takes more memory as objects than as bytes.
        size += len(piece.data) + 100
    yield batch, True


def message_starts(pieces: Sequence[Piece], format: str) -> Iterator[int]:
    """The positions of the pieces that surely start a message, from the last to the first."""
    joins = DECLARATIONS[format].items.joins if format in DECLARATIONS else ""
    may_join = cache(lambda at: condition(format, joins).holds(pieces[at].decoded("$")))
    for at in reversed(range(len(pieces))):
        if not (at and joins and may_join(at) and may_join(at - 1)):
            yield at


def _awaits_a_result(batch: list[Piece]) -> bool:
    """Whether the batch ends in a tool call, whose format may show only in its result."""
    return [b'"tool_calls"' in piece.data for piece in batch[-2:]] in ([True], [False, True])
