"""The last messages of a file."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from operator import index

from chatcodec.codec.batches import read_pieces
from chatcodec.codec.logs import transcript_format
from chatcodec.declarations import TRANSCRIPTS
from chatcodec.errors import DecodeError
from chatcodec.files.ends import (
    SAMPLE_BYTES,
    first_lines,
    lines_backward,
    lines_forward,
    starts_as_lines,
)
from chatcodec.files.iterating import messages_of
from chatcodec.files.line_formats import DEFAULTS, LINES, decisive_batch, is_ambiguous
from chatcodec.files.names import File
from chatcodec.files.origins import path_of
from chatcodec.files.sources import Source, open_source
from chatcodec.formats.table import check_format
from chatcodec.framing import Piece
from chatcodec.framing.damage import warn
from chatcodec.framing.strict import report_torn, without_torn_end
from chatcodec.history import MessageList
from chatcodec.vocabulary import STORED

# Extra lines to read, since earlier ones can show the format, name a result or start a message.
_CONTEXT_LINES = 64
_WHOLE_TREE = "which of a transcript's lines are on its current branch depends on them all"


def tail(
    path: File,
    n: int,
    *,
    format: str = "auto",
    recover: bool = False,
    max_bytes: int | None = None,
) -> MessageList:
    """The last `n` messages. Of plain JSON Lines only the end is read, and of other files all."""
    if index(n) < 0:
        raise ValueError("n must not be negative")
    check_format(format)
    with open_source(path, recover=recover, max_bytes=max_bytes) as source:
        size = source.plain_size()
        if size and starts_as_lines(source, size):
            try:
                return _read_from_the_end(source, size, n, format)
            except DecodeError:
                pass  # Only a pass from the start can name the line, or recover.
        return MessageList(
            deque(messages_of(source, path_of(path), format, None, recover), maxlen=n)
        )


def _read_from_the_end(source: Source, size: int, n: int, format: str) -> MessageList:
    if transcript_format(source.read_at(0, min(size, SAMPLE_BYTES)), format):
        raise DecodeError(_WHOLE_TREE)
    backward = lines_backward(source, size)
    last, torn = without_torn_end(next(backward))
    lines = (line for line in chain((last,), backward) if line.data.strip())
    messages = _last_messages(source, size, lines, max(n, 1), format)
    if not messages:
        raise DecodeError("whether a file with no whole line is empty depends on its start")
    if torn is not None:
        report_torn(torn, warn)
    return messages if n else MessageList()


def _last_messages(
    source: Source, size: int, lines: Iterator[Piece], n: int, format: str
) -> MessageList:
    taken = list(islice(lines, n))
    if all(line.data.startswith(b'{"id":"') for line in taken):
        reading = read_pieces(LINES, taken[::-1], format)
        serialized = (message.to_json() for message in reversed(reading.messages))
        if reading.format == STORED and list(serialized) == [line.data.strip() for line in taken]:
            return reading.messages
    while True:
        wanted = max(len(taken), _CONTEXT_LINES)
        more = list(islice(lines, wanted))
        taken += more
        is_all = len(more) < wanted
        reading = read_pieces(LINES, taken[::-1], format)
        if reading.format in TRANSCRIPTS:
            raise DecodeError(_WHOLE_TREE)
        if format == "auto" and not is_all and reading.format in DEFAULTS:
            shown = _format_of(source, size, taken[::-1])
            if shown not in (STORED, reading.format):
                reading = read_pieces(LINES, taken[::-1], format := shown)
        if is_all or len(reading.messages) > n + 1:
            return MessageList(reading.messages[-n:], {})


def _format_of(source: Source, size: int, last_lines: list[Piece]) -> str:
    """The format of the file's first and last lines. If they are ambiguous, read from the start."""
    head = source.read_at(0, min(size, SAMPLE_BYTES))
    lines = [*first_lines(head, last_lines[0].offset), *last_lines]
    reading = read_pieces(LINES, lines, "auto")
    if is_ambiguous(reading, lines):
        lines = [*decisive_batch(lines_forward(source, size)), *last_lines]
        reading = read_pieces(LINES, lines, "auto")
    return reading.format
