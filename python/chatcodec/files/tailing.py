"""The last messages of a file."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from operator import index

from chatcodec.codec.batches import read_pieces
from chatcodec.errors import DecodeError
from chatcodec.files.ends import lines_backward, starts_as_lines
from chatcodec.files.iterating import messages_of
from chatcodec.files.names import File
from chatcodec.files.sources import Source, open_source
from chatcodec.formats.table import check_format
from chatcodec.framing import Frame, Piece
from chatcodec.framing.damage import warn
from chatcodec.framing.strict import report_torn, without_torn_end
from chatcodec.history import MessageList
from chatcodec.vocabulary import STORED

# In other formats, earlier lines can show the format, name a result or start the same message.
_CONTEXT_LINES = 64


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
        return MessageList(deque(messages_of(source, format, None, recover), maxlen=n))


def _read_from_the_end(source: Source, size: int, n: int, format: str) -> MessageList:
    backward = lines_backward(source, size)
    last, torn = without_torn_end(next(backward))
    lines = (line for line in chain((last,), backward) if line.data.strip())
    messages = _last_messages(lines, max(n, 1), format)
    if not messages:
        raise DecodeError("whether a file with no whole line is empty depends on its start")
    if torn is not None:
        report_torn(torn, warn)
    return messages if n else MessageList()


def _last_messages(lines: Iterator[Piece], n: int, format: str) -> MessageList:
    frame = Frame("lines")
    taken = list(islice(lines, n))
    if all(line.data.startswith(b'{"id":"') for line in taken):
        reading = read_pieces(frame, taken[::-1], format)
        if reading.format == STORED:
            return reading.messages
    while True:
        wanted = max(len(taken), _CONTEXT_LINES)
        more = list(islice(lines, wanted))
        taken += more
        messages = read_pieces(frame, taken[::-1], format).messages
        if len(more) < wanted or len(messages) > n + 1:
            return MessageList(messages[-n:], {})
