"""Reads a long list of messages in constant memory, with the same result as reading it whole.

The input is the list's lines or array items ("pieces"), and a `Frame` with the rest of the
document. A piece can depend on earlier ones: a result takes its name from its call, and several
items can make one message. So the pieces are read in windows: the end of the previous window (the
overlap), and then a new batch. A window's last message is held back, since the next batch may
continue it.

Stored messages are independent of each other. The scanner decodes them in bulk (as `Run`s), and
windows start only at the first piece that is something else.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain, takewhile

from chatcodec._backend import current_backend
from chatcodec.codec.batches import BATCH_BYTES, batched, message_starts, read_pieces
from chatcodec.codec.read import Reading
from chatcodec.codec.recovery import recover_pieces
from chatcodec.declarations import DEFAULT_FORMAT, LOGS, TRANSCRIPTS
from chatcodec.errors import DecodeError, FormatError
from chatcodec.framing import Frame, Piece
from chatcodec.framing.scanner import ReadRun, Run
from chatcodec.framing.splitting import pieces_of
from chatcodec.message import Message
from chatcodec.vocabulary import STORED

# An overlap reaches one of the first two sizes, and stops growing at the third.
_OVERLAP_PIECES = 64
_OVERLAP_BYTES = 64 * 1024
_MOST_OVERLAP_BYTES = 8 * 1024 * 1024
# Detection gives these when nothing points to another format, so a later window may overrule them.
_DEFAULTS = (STORED, DEFAULT_FORMAT)


def run_reader(format: str, key: str | None) -> ReadRun | None:
    """The function with which the scanner decodes stored messages in bulk, if there may be any."""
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
    yielded = 0  # How many of the overlap's messages were yielded already.
    index, rest = yield from reader.opening_runs(iter(pieces))
    batches = batched(rest) if rest else iter(())
    for batch, is_last in batches:
        window, messages = reader.read([*overlap, *batch], index - len(overlap))
        if not is_last and not overlap and reader.is_export:
            # Which of an export's items are on its current branch depends on them all.
            batch, is_last = [*window, *(piece for more, _ in batches for piece in more)], True
            window, messages = reader.read(batch, index)
        index += len(batch)
        if is_last:
            yield messages[yielded:]
        else:
            yield messages[yielded:-1]
            overlap, count = reader.overlap(window, messages)
            yielded = max(count - 1, 0)


class _WindowReader:
    """Reads one window after another, and remembers the format that was detected."""

    def __init__(self, frame: Frame, format: str, key: str | None, recover: bool) -> None:
        self._frame, self._requested, self._key, self._recover = frame, format, key, recover
        self._detected = STORED
        # The first window and its messages, to check them if a later window changes the format.
        self._first: tuple[Sequence[Piece], list[Message]] | None = None

    @property
    def is_export(self) -> bool:
        return self._detected in LOGS and self._detected not in TRANSCRIPTS

    def opening_runs(
        self, pieces: Iterator[Piece]
    ) -> Generator[list[Message], None, tuple[int, Iterator[Piece] | None]]:
        """Yield the messages of the leading `Run`s. Return their count, and the remaining pieces.

        The last `BATCH_BYTES` of runs are held back. If another kind of piece follows, they are
        split into pieces again, since they may be plain messages of that piece's format.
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
        # With no piece at all, one empty window is still read: the frame may hold messages.
        return count, None if held else pieces

    def read(
        self, window: Sequence[Piece], first_index: int
    ) -> tuple[Sequence[Piece], list[Message]]:
        """Read a window. Returns its pieces, less any that recovery skipped, and their messages."""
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
        """The end of the window, which the next one starts with, and its number of messages.

        It includes the whole last message, and the calls that later results may answer.
        """
        # The last results, their call, and two more: a reader may treat a first message specially.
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
        """Detect again while the format is only a default. After that, keep to it."""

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
        """Raise unless the first window, which was yielded already, reads alike in this format."""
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
