"""Reads runs of a document's lines or items as messages, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence

from chatcodec.codec.detection import read_document
from chatcodec.codec.direct import Reading, read_stored_first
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
    """Read the document as it would be with only these pieces. Errors name the true place."""
    # Joined by commas, a line that holds two messages would pass for two lines.
    items = len(pieces) if frame.layout == "lines" else None
    direct = read_stored_first(frame.document(pieces), format, items) if key is None else None
    if isinstance(direct, Reading):
        return direct
    stored_error = direct if isinstance(direct, DecodeError) else None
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
        if size >= BATCH_BYTES and not _awaits_a_result(batch):
            yield batch, False
            batch, size = [], 0
        batch.append(piece)
        # A short line takes more memory as objects than as bytes.
        size += len(piece.data) + 100
    yield batch, True


def _awaits_a_result(batch: list[Piece]) -> bool:
    """Only its result tells OpenAI chat's call from Ollama's, if the arguments are an object."""
    return [b'"tool_calls"' in piece.data for piece in batch[-2:]] in ([True], [False, True])
