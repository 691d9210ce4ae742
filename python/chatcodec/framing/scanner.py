"""Finds where values end in a stream of JSON, through a sliding buffer and without validating."""

import re
import struct
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from typing import Any, NamedTuple

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError, LimitError
from chatcodec.framing.damage import explained
from chatcodec.framing.encodings import BOM
from chatcodec.vocabulary import MAX_DEPTH, MAX_MESSAGE_BYTES

# The slack is for a line's ending, and for spaces that the canonical form leaves out.
MAX_PIECE_BYTES = MAX_MESSAGE_BYTES + 1024 * 1024

_BODY = rb'[^"\\\n]*+(?:\\.[^"\\\n]*+)*+'
STRING = rb'"%b"' % _BODY
# A comment may hold only a few `/*`, or each unclosed one would be scanned to the input's end.
_UP_TO_A_MARK = rb"(?:[^*/]++|\*(?!/)|/(?!\*))*+"
_OPEN_COMMENT = rb"/\*%b(?:/%b){0,8}+" % (_UP_TO_A_MARK, _UP_TO_A_MARK)
COMMENT = rb"//[^\n]*+|%b\*/" % _OPEN_COMMENT
LONGEST_COMMENT = 256 * 1024
SPACE = re.compile(rb"[ \t\r\n]*+")

# A string that runs straight into other text means that a quote went missing.
_NO_OTHER_TEXT = rb"(?![^\s,:\]}/\0])"
_STRING_BODY = re.compile(_BODY)
_STRING_END = re.compile(b'"' + _NO_OTHER_TEXT)
_FLAT = rb'[^"\[\]{}/]++|%b%b' % (STRING, _NO_OTHER_TEXT)
_UP_TO_A_BRACKET = re.compile(rb"(?:%b|%b|/(?![*/]))*+" % (_FLAT, COMMENT))
_UNFINISHED = re.compile(rb'(?:"%b\\?|%b)?\Z' % (_BODY, _OPEN_COMMENT))
_SCALAR = re.compile(rb'%b|[^\s,:"\[\]{}/]++' % STRING)
_BETWEEN_VALUES = re.compile(rb"[\s,:]*+")
_CLOSERS = {ord("{"): ord("}"), ord("["): ord("]")}
_CLOSING_BRACE = ord("}")
_SHORT = 64 * 1024
# Where a row of a block starts and ends, and its line, each counted from the first row's.
SPAN = struct.Struct("<3I")


def _shallow_value(depth: int) -> re.Pattern[bytes]:
    pattern = rb"(?!)"
    for _ in range(depth):
        pattern = rb"[\[{](?:%b|%b)*+[\]}]" % (_FLAT, pattern)
    return re.compile(pattern)


# Takes most messages in one step, where the loop takes one for each bracket.
_SHALLOW_VALUE = _shallow_value(8)


class Piece(NamedTuple):
    """The bytes of one line or array item, and where they start."""

    data: bytes
    line: int | None
    offset: int

    def locate(self, error: DecodeError, path: str | None = None) -> DecodeError:
        """Give an error from these bytes alone its offset and line in the whole document."""
        inside = error.offset or 0
        error.offset = self.offset + inside
        error.line = self.line and self.line + self.data.count(b"\n", 0, inside)
        if path is None:
            error.path = None
            return error
        return error._under(path)

    def decoded(self, path: str) -> Any:
        try:
            return current_backend.decode_json(self.data)
        except DecodeError as error:
            raise self.locate(explained(error, self.data), path) from None


class Ending(Enum):
    WHOLE = "its brackets balance"
    BROKEN = "it cannot be JSON"
    DEEP = "it nests too deep"
    CUT = "the data ends first"


class _Bookmark:
    """Where to resume scanning a value that was cut inside a string, and its open brackets."""

    def __init__(self) -> None:
        self.size = 0
        self.closers: tuple[int, ...] = ()


def value_end(data: bytes, start: int, bookmark: _Bookmark | None = None) -> tuple[Ending, int]:
    """How and where the value at `start` ends."""
    if bookmark is not None and bookmark.size:
        return _bracket_by_bracket(data, start, bookmark)
    if match := _SHALLOW_VALUE.match(data, start, start + _SHORT):
        return Ending.WHOLE, match.end()
    if data[start : start + 1] in (b"[", b"{"):
        return _bracket_by_bracket(data, start, bookmark or _Bookmark())
    if match := _SCALAR.match(data, start):
        return Ending.CUT if match.end() == len(data) else Ending.WHOLE, match.end()
    return _stopped(data, start)


def value_spans(data: bytes, at: int) -> Iterator[tuple[int, int | None]]:
    """Where each value from `at` on starts and ends, keys too. One that is not whole is last."""
    while (at := end_of(_BETWEEN_VALUES, data, at)) < len(data):
        ending, end = value_end(data, at)
        yield at, end if ending is Ending.WHOLE else None
        if ending is not Ending.WHOLE:
            return
        at = end


def _bracket_by_bracket(data: bytes, start: int, bookmark: _Bookmark) -> tuple[Ending, int]:
    closers, at = list(bookmark.closers), start + bookmark.size
    in_string = bookmark.size > 0
    while True:
        if in_string:
            at = end_of(_STRING_BODY, data, at)
            if data[at : at + 2] in (b"", b"\\"):
                bookmark.size, bookmark.closers = at - start, tuple(closers)
                return Ending.CUT, len(data)
            if not _STRING_END.match(data, at):
                return Ending.BROKEN, at
        elif (byte := data[at]) in _CLOSERS:
            if len(closers) > MAX_DEPTH:
                return Ending.DEEP, at
            if closers and _misplaced(data, at, closers[-1]):
                return Ending.BROKEN, at
            closers.append(_CLOSERS[byte])
        elif byte != closers.pop():
            return Ending.BROKEN, at
        elif not closers:
            return Ending.WHOLE, at + 1
        at = end_of(_UP_TO_A_BRACKET, data, at + 1)
        if at == len(data) or data[at] == ord("/"):
            return _stopped(data, at)
        in_string = data[at] == ord('"')
        at += in_string


def end_of(pattern: re.Pattern[bytes], data: bytes | bytearray, start: int) -> int:
    match = pattern.match(data, start)
    return match.end() if match else start


def _stopped(data: bytes, at: int) -> tuple[Ending, int]:
    is_endless = data.startswith(b"/*", at) and len(data) - at > LONGEST_COMMENT
    is_cut = not is_endless and _UNFINISHED.match(data, at)
    return (Ending.CUT, len(data)) if is_cut else (Ending.BROKEN, at)


def _misplaced(data: bytes, at: int, closer: int) -> bool:
    """Whether no value can open here. Without this, one lost bracket would swallow a file."""
    before = data[max(at - 80, 0) : at].rstrip()
    if b"/" in before:
        return False
    return before.endswith((b"}", b"]", b'"')) or (closer == ord("}") and before.endswith(b","))


class Run(Piece):
    """Consecutive lines or items that were decoded in bulk while scanning, and their `values`."""

    values: list[Any]


class Block(Piece):
    """Consecutive lines or items that were found in bulk, with a `SPAN` for each in `spans`."""

    spans: bytes

    @classmethod
    def of(cls, piece: Piece, spans: bytes) -> "Block":
        block = cls(*piece)
        block.spans = spans
        return block

    @property
    def length(self) -> int:
        return len(self.spans) // SPAN.size

    def piece(self, index: int) -> Piece:
        start, end, line = SPAN.unpack_from(self.spans, index * SPAN.size)
        return Piece(self.data[start:end], self.line and self.line + line, self.offset + start)

    def pieces(self) -> list[Piece]:
        data, first_line, offset = self
        return [
            Piece(data[start:end], first_line and first_line + line, offset + start)
            for start, end, line in SPAN.iter_unpack(self.spans)
        ]


# Decodes lines (if the flag is set) or items from an offset on. Returns the values and their end.
ReadRun = Callable[[bytes, int, bool], tuple[list[Any], int]]


class Scanner:
    """A buffered cursor over chunks of bytes. Sizes and `ahead` count from the cursor."""

    def __init__(self, chunks: Iterable[bytes], limit: int = MAX_PIECE_BYTES) -> None:
        self._chunks = iter(chunks)
        self._limit = limit
        self._data = b""
        self._at = 0
        self._dropped = 0
        self._line = 1
        self._counted = 0
        self._ended = False
        if self.look(len(BOM)) == BOM:
            self.skip(len(BOM))

    @property
    def offset(self) -> int:
        return self._dropped + self._at

    @property
    def line(self) -> int:
        # A search is far quicker than a count, and a compact document has no new line.
        if (first := self._data.find(b"\n", self._counted, self._at)) >= 0:
            self._line += self._data.count(b"\n", first, self._at)
        self._counted = self._at
        return self._line

    def look(self, size: int, ahead: int = 0) -> bytes:
        """The next `size` bytes, or as many as there are."""
        while len(self._data) - self._at < ahead + size and self._read_more():
            pass
        return self._data[self._at + ahead : self._at + ahead + size]

    def skip(self, size: int) -> None:
        """Move past bytes that were looked at."""
        self._at += size

    def skip_to(self, offset: int) -> None:
        while self._dropped + len(self._data) < offset:
            self._at = len(self._data)
            if not self._read_more():
                return
        self._at = offset - self._dropped

    def take(self, size: int) -> Piece:
        piece = Piece(self._data[self._at : self._at + size], self.line, self.offset)
        self._at += size
        return piece

    def take_run(self, read: ReadRun, lines: bool) -> Run | None:
        """Decode as many buffered values as `read` takes, after buffering at least the first."""
        values, end = read(self._data, self._at, lines)
        if not values:
            self.look(2, self.line_size() if lines else self.measure()[1])
            values, end = read(self._data, self._at, lines)
        if not values:
            return None
        run = Run(*self.take(end - self._at))
        run.values = values
        return run

    def take_block(self, lines: bool, most_bytes: int) -> Block | None:
        """Take the buffered lines or items that the backend finds, up to about `most_bytes`."""
        if lines:
            self.line_size()
        spans, size, new_lines = current_backend.split_rows(self._data, self._at, lines, most_bytes)
        if not (spans or lines) and len(self._data) - self._at < 4 * _SHORT and self._read_more():
            spans, size, new_lines = current_backend.split_rows(self._data, 0, lines, most_bytes)
        if not spans:
            return None
        block = Block.of(self.take(size), spans)
        self._line, self._counted = self._line + new_lines, self._at
        return block

    def take_plain_lines(self) -> list[Piece]:
        """Take buffered lines for as long as each ends in `}` and a new line."""
        data, at, line, dropped = self._data, self._at, self.line, self._dropped
        pieces = []
        stop = at + _SHORT
        while (end := data.find(b"\n", at, stop)) > at and data[end - 1] == _CLOSING_BRACE:
            pieces.append(Piece(data[at:end], line, dropped + at))
            at, line = end + 1, line + 1
        self._at = self._counted = at
        self._line = line
        return pieces

    def peek(self) -> bytes:
        """Skip white space and return the next byte, or nothing at the end."""
        while True:
            self._at = end_of(SPACE, self._data, self._at)
            if self._at < len(self._data) or not self._read_more():
                return self._data[self._at : self._at + 1]

    def span(self, pattern: re.Pattern[bytes], ahead: int = 0) -> int:
        """Where a run that `pattern` matches ends."""
        while True:
            end = end_of(pattern, self._data, self._at + ahead)
            if end < len(self._data) or not self._read_more():
                return end - self._at

    def seek(self, pattern: re.Pattern[bytes], longest: int = 256) -> bool:
        """Move to the next match, which is at most `longest` bytes, or else to the end."""
        while (match := pattern.search(self._data, self._at)) is None:
            self._at = max(self._at, len(self._data) - longest)
            if not self._read_more():
                self._at = len(self._data)
                return False
        self._at = match.start()
        return True

    def line_size(self) -> int:
        """How far it is to the end of the line, not counting the new line."""
        while (end := self._data.find(b"\n", self._at)) < 0:
            if not self._read_more():
                return len(self._data) - self._at
        return end - self._at

    def measure(self, ahead: int = 0, most: int | None = None) -> tuple[Ending, int]:
        """How and where the next value ends. Reading stops, as if cut, after `most` bytes."""
        bookmark = _Bookmark()
        while True:
            ending, end = value_end(self._data, self._at + ahead, bookmark)
            size = end - self._at
            if most is not None and size > most:
                return Ending.CUT, size
            if ending is not Ending.CUT or not self._read_more():
                return ending, size

    def error(self, reason: str, path: str | None = None) -> DecodeError:
        return DecodeError(reason, path, self.offset, self.line)

    def _read_more(self) -> bool:
        """Double what is held, so that scanning a long value again and again stays linear."""
        if self._ended:
            return False
        held = len(self._data) - self._at
        if held > self._limit:
            reason = f"a line or item is larger than {self._limit // 2**20} MiB"
            raise LimitError(reason, None, self.offset, self.line)
        wanted = max(min(held, self._limit - held), 1)
        parts = []
        for chunk in self._chunks:
            parts.append(chunk)
            if (wanted := wanted - len(chunk)) <= 0:
                break
        else:
            self._ended = True
        if not any(parts):
            return False
        self._line, self._dropped = self.line, self.offset
        self._data = b"".join([self._data[self._at :], *parts] if held else parts)
        self._at = self._counted = 0
        return True
