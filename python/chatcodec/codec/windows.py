"""Reads a long list in batches, and gives the same messages as reading it whole would.

In other formats an item can depend on those before it: a result takes its name from its call,
and several items can make one message. So each batch is read behind the end of the last one,
and its final message is held back until the next shows whether it goes on.

Stored messages depend on no others, so the runs of them that a document opens with need no windows.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain, takewhile

from chatcodec._backend import current_backend
from chatcodec.codec.batches import BATCH_BYTES, batched, message_starts, read_pieces
from chatcodec.codec.read import Reading
from chatcodec.codec.recovery import recover_pieces
from chatcodec.declarations import DEFAULT_FORMAT, TRANSCRIPTS
from chatcodec.errors import DecodeError, FormatError
from chatcodec.framing import Frame, Piece
from chatcodec.framing.scanner import ReadRun, Run
from chatcodec.framing.splitting import pieces_of
from chatcodec.message import Message
from chatcodec.vocabulary import STORED

_OVERLAP_PIECES = 64
_OVERLAP_BYTES = 64 * 1024
_MOST_OVERLAP_BYTES = 8 * 1024 * 1024
# What detection answers when nothing points elsewhere, so a later batch may overrule it.
_DEFAULTS = (STORED, DEFAULT_FORMAT)


def run_reader(format: str, key: str | None) -> ReadRun | None:
    """What reads stored messages while they are being found, if the document may be ours."""
    if key is not None or format not in ("auto", STORED):
        return None
    return lambda data, start, lines: current_backend.decode_run(
        data, start, lines, format == STORED
    )


def read_in_windows(
    frame: Frame, pieces: Iterable[Piece], format: str, key: str | None, recover: bool
) -> Iterator[Message]:
    return chain.from_iterable(_batches(_WindowReader(frame, format, key, recover), pieces))


def _batches(reader: "_WindowReader", pieces: Iterable[Piece]) -> Iterator[list[Message]]:
    overlap: Sequence[Piece] = ()
    yielded = 0
    index, rest = yield from reader.opening_runs(iter(pieces))
    for batch, is_last in batched(rest) if rest else ():
        window, messages = reader.read([*overlap, *batch], index - len(overlap))
        index += len(batch)
        if is_last:
            yield messages[yielded:]
        else:
            yield messages[yielded:-1]
            overlap, count = reader.overlap(window, messages)
            yielded = max(count - 1, 0)


class _WindowReader:
    """Reads one window after another, and remembers the format that they have shown."""

    def __init__(self, frame: Frame, format: str, key: str | None, recover: bool) -> None:
        self._frame, self._requested, self._key, self._recover = frame, format, key, recover
        self._detected = STORED
        self._first: tuple[Sequence[Piece], list[Message]] | None = None

    def opening_runs(
        self, pieces: Iterator[Piece]
    ) -> Generator[list[Message], None, tuple[int, Iterator[Piece] | None]]:
        """Give the runs' messages. Returns how many, and the pieces that are left, if any are.

        A batch's worth is held back, since what follows it may show that it is another format's.
        """
        held: deque[Run] = deque()
        first: Run | None = None
        count = 0
        for piece in pieces:
            if not isinstance(piece, Run):
                if first:
                    self._first = list(pieces_of(first, self._frame)), first.values
                return count, chain(*(pieces_of(run, self._frame) for run in held), [piece], pieces)
            held.append(piece)
            while piece.offset - held[0].offset - len(held[0].data) > BATCH_BYTES:
                first = first or held[0]
                count += len(held[0].values)
                yield held.popleft().values
        for run in held:
            yield run.values
        # With no piece at all, the frame may still hold messages or a fault.
        return count, None if held else pieces

    def read(
        self, window: Sequence[Piece], first_index: int
    ) -> tuple[Sequence[Piece], list[Message]]:
        """The pieces that could be read, and their messages."""
        try:
            reading = self._read(window, first_index)
        except DecodeError:
            if not self._recover:
                raise
            recovered = recover_pieces(self._frame, window, self._requested, self._key, first_index)
            reading, self._frame, window = recovered
        if reading.format in TRANSCRIPTS and self._first is not None:
            reason = (
                f"expected one format, found a {reading.format} transcript only late in the file"
            )
            raise FormatError(reason, self._frame.path)._advise(
                "name it with format=, or use load()"
            )
        if reading.format not in (STORED, self._detected):
            self._check_first_window(reading.format, window)
            self._detected = reading.format
        self._first = self._first or (window, reading.messages)
        return window, reading.messages

    def overlap(
        self, window: Sequence[Piece], messages: list[Message]
    ) -> tuple[Sequence[Piece], int]:
        """The end of the window that the next one starts with, and its count of messages.

        It has the last message whole, and the calls that the next results may answer.
        """
        # Two more, since the first is read as opening a conversation.
        needed = sum(1 for _ in takewhile(lambda message: message.is_tool, reversed(messages))) + 3
        start, size = len(window), 0
        for count, at in enumerate(message_starts(window, self._detected), 1):
            size += sum(len(piece.data) for piece in window[at:start])
            start = at
            is_enough = len(window) - at >= _OVERLAP_PIECES or size > _OVERLAP_BYTES
            if (count >= needed and is_enough) or size > _MOST_OVERLAP_BYTES:
                break
        return window[start:], len(self._read(window[start:], 0).messages if start else messages)

    def _read(self, window: Sequence[Piece], first_index: int) -> Reading:
        def read_as(format: str) -> Reading:
            return read_pieces(self._frame, window, format, self._key, first_index)

        if self._requested != "auto" or self._detected == STORED:
            return read_as(self._requested)
        if self._detected in _DEFAULTS:
            try:
                if (reading := read_as("auto")).format != STORED:
                    return reading
            except FormatError:
                pass
        return read_as(self._detected)

    def _check_first_window(self, format: str, window: Sequence[Piece]) -> None:
        """Messages that were given already cannot be taken back, so they must read the same."""
        if self._first is None or self._recover:
            return
        pieces, messages = self._first
        try:
            is_same = read_pieces(self._frame, pieces, format, self._key).messages == messages
        except DecodeError:
            is_same = False
        if not is_same:
            reason = f"expected one format, found marks of {format} only late in the file"
            error = FormatError(reason, self._frame.path, window[0].offset, window[0].line)
            raise error._advise("choose one with format=")
