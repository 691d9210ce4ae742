"""Works out the format of a JSON Lines file from some of its lines.

Plain messages look the same in many formats, and detection then names a default. The `plain_lines`
of each declaration tell which other formats such lines might be in.
"""

from collections.abc import Iterable, Sequence

from chatcodec._backend import current_backend
from chatcodec.codec.batches import batched, read_pieces
from chatcodec.codec.read import Reading
from chatcodec.declarations import DECLARATIONS, DEFAULT_FORMAT
from chatcodec.errors import DecodeError
from chatcodec.formats.detection import Signature
from chatcodec.framing import Frame, Piece
from chatcodec.message import Message
from chatcodec.vocabulary import STORED

LINES = Frame("lines")
# What detection answers when nothing points elsewhere.
DEFAULTS = (STORED, DEFAULT_FORMAT)


def lines_in(data: bytes) -> list[Piece]:
    return [Piece(line, None, 0) for line in data.split(b"\n")[:-1] if line.strip()]


def reads_as_stored(lines: Sequence[Piece]) -> bool:
    return _stored_messages(lines) is not None


def are_ours(lines: Sequence[Piece]) -> bool:
    """Whether the lines are in the stored format, and the last is in canonical form."""
    messages = _stored_messages(lines)
    return bool(messages and messages[-1].to_json() == lines[-1].data.strip())


def is_ambiguous(reading: Reading, lines: Sequence[Piece]) -> bool:
    """Whether detection fell back to a default, though only another format writes such lines."""
    if reading.format not in DEFAULTS:
        return False
    signature = Signature(LINES.value(lines))
    if _are_plain_lines(signature, DEFAULT_FORMAT):
        return False
    return any(_are_plain_lines(signature, format) for format in DECLARATIONS)


def decisive_batch(lines: Iterable[Piece]) -> Sequence[Piece]:
    """The first batch that shows a format other than the stored one, or else the last."""
    index = 0
    for batch, _ in batched(lines):
        if not reads_as_stored(batch):
            reading = read_pieces(LINES, batch, "auto", first_index=index)
            if not is_ambiguous(reading, batch):
                break
        index += len(batch)
    return batch


def could_have_written(format: str, lines: Sequence[Piece]) -> bool:
    """Whether the lines are detected as this format, or are plain lines that it could write."""
    try:
        detected = read_pieces(LINES, lines, "auto").format
    except DecodeError:
        return False
    return detected == format or (
        detected in DEFAULTS and _are_plain_lines(Signature(LINES.value(lines)), format)
    )


def _are_plain_lines(signature: Signature, format: str) -> bool:
    return signature.meets(format, DECLARATIONS[format].items.plain_lines)


def _stored_messages(lines: Sequence[Piece]) -> list[Message] | None:
    try:
        messages: list[Message] = current_backend.decode(LINES.document(lines), list, False)[0]
    except DecodeError:
        return None
    return messages if len(messages) == len(lines) else None
