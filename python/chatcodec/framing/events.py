"""The events in the body of a streamed HTTP response, which may arrive cut anywhere.

The first byte tells how the body is framed: as server-sent events, as JSON values (lines, or the
items of an array), or as AWS's binary event stream. Each holds one unfinished event at most.
"""

import re
import struct
import zlib
from collections import deque
from collections.abc import Iterator
from typing import Any, ClassVar

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError, LimitError
from chatcodec.framing.encodings import BOM
from chatcodec.framing.scanner import end_of
from chatcodec.vocabulary import MAX_MESSAGE_BYTES

_BETWEEN_VALUES = re.compile(rb"[\s,\[\]]*+")
_JSON_TOKENS = re.compile(rb'\\.?|["{}]', re.DOTALL)
_FIELDS = (b":", b"event:", b"id:", b"retry:")
# A frame's length, its headers' length, and a checksum of the two.
_PRELUDE = struct.Struct(">III")
# The size of a header's value, by its type. Bytes and strings give their own.
_HEADER_SIZES = (0, 0, 1, 2, 4, 8, None, None, 8, 16)


class EventBody:
    def __init__(self) -> None:
        self._held = bytearray()
        self._framing: _Framing | None = None

    def feed(self, chunk: bytes) -> Iterator[Any]:
        """The events that this chunk completes. An empty one ends the body."""
        self._held += chunk
        if self._framing is None:
            if chunk and BOM.startswith(self._held):
                return
            self._held[:] = self._held.removeprefix(BOM).lstrip()
            if not self._held:
                return
            self._framing = _framing_of(self._held[0])(self._held)
        yield from self._framing.events(has_ended=not chunk)
        _check_size(len(self._held))

    def hold(self, data: bytes) -> None:
        """Keep bytes for the next `feed`."""
        self._held += data

    @property
    def is_idle(self) -> bool:
        """Whether the next byte starts an event."""
        return not self._held and (self._framing is None or self._framing.is_idle)

    @property
    def content_type(self) -> str:
        return "" if self._framing is None else self._framing.content_type

    @property
    def names_events(self) -> bool:
        """Whether each event's payload is given under a name that its frame has."""
        return isinstance(self._framing, _AwsFrames)

    def end_of_event(self, data: bytes, start: int) -> int:
        """Where the next event probably ends. Any place would do, since `feed` takes any cut."""
        kind = type(self._framing) if self._framing else _framing_of(data[start])
        if kind is _AwsFrames:
            size = int.from_bytes((bytes(self._held[:4]) + data[start : start + 4])[:4])
            end = start + size - len(self._held)
            return end if start < end < len(data) else len(data)
        found = kind.separator.search(data, start)
        return found.end() if found else len(data)


def _framing_of(first: int) -> "type[_Framing]":
    return _AwsFrames if first < 16 else _JsonValues if first in b"{[" else _ServerSentEvents


class _Framing:
    """Takes whole events off the front of `held`, and never scans a byte twice."""

    content_type: ClassVar[str]
    separator: ClassVar[re.Pattern[bytes]]

    @property
    def is_idle(self) -> bool:
        return True

    def __init__(self, held: bytearray) -> None:
        self.held = held
        self.scanned = 0

    def events(self, has_ended: bool) -> Iterator[Any]:
        raise NotImplementedError

    def take(self, size: int) -> bytes:
        _check_size(size)
        taken = bytes(self.held[:size])
        del self.held[:size]
        self.scanned = 0
        return taken


class _ServerSentEvents(_Framing):
    """A data line that is whole JSON counts at once, since some servers send no blank lines."""

    content_type = "text/event-stream"
    separator = re.compile(rb"\n\r?\n")

    @property
    def is_idle(self) -> bool:
        return not (self._lines or self._data or self._after_return)

    def __init__(self, held: bytearray) -> None:
        super().__init__(held)
        # Whole lines that are not read yet, since an event before them may raise.
        self._lines: deque[bytes] = deque()
        self._data = bytearray()
        self._after_return = False

    def events(self, has_ended: bool) -> Iterator[Any]:
        self._take_lines(has_ended)
        lines = self._lines
        while lines:
            line = lines.popleft().strip()
            if not line:
                if self._data:
                    data, self._data = bytes(self._data), bytearray()
                    yield _decode_lines(data)
                continue
            payload = line.removeprefix(b"data:").lstrip()
            if line.startswith(_FIELDS) or payload in (b"", b"[DONE]"):
                continue
            if not self._data:
                try:
                    event = current_backend.decode_json(payload)
                except DecodeError as error:
                    if error.offset != len(payload):
                        raise
                else:
                    yield event
                    continue
            self._data += payload + b"\n"
            _check_size(len(self._data))

    def _take_lines(self, has_ended: bool) -> None:
        held = self.held
        if has_ended:
            held += b"\n\n\n"
        if self._after_return and held.startswith(b"\n"):
            self.take(1)
        self._after_return = held.endswith(b"\r")
        if end := max(held.rfind(b"\n", self.scanned), held.rfind(b"\r", self.scanned)) + 1:
            self._lines += bytes(held[:end]).splitlines()
            del held[:end]
            if end > MAX_MESSAGE_BYTES:
                _check_size(max(map(len, self._lines)))
        self.scanned = len(held)


def _decode_lines(data: bytes) -> Any:
    """The value in an event's data lines, each of which ends in a line feed."""
    try:
        return current_backend.decode_json(data)
    except DecodeError as error:
        if error.offset is None or not data.startswith(b"\n", error.offset):
            raise
        line_end = error.offset
    # The line was cut inside a value. Without our line feed, the decoder's error says so.
    current_backend.decode_json(data[:line_end])
    raise DecodeError("expected the rest of an event, found the end of its line", "$")


class _JsonValues(_Framing):
    content_type = "application/x-ndjson"
    separator = re.compile(rb"\n")

    def __init__(self, held: bytearray) -> None:
        super().__init__(held)
        self._depth = 0
        self._in_string = False

    def events(self, has_ended: bool) -> Iterator[Any]:
        while size := self._next_size():
            yield current_backend.decode_json(self.take(size))
        if has_ended and self.held:
            yield current_backend.decode_json(self.take(len(self.held)))

    def _next_size(self) -> int:
        if not self._depth:
            self.take(end_of(_BETWEEN_VALUES, self.held, 0))
            if self.held and not self.held.startswith(b"{"):
                return len(self.held)  # The decoder words the error.
        while match := _JSON_TOKENS.search(self.held, self.scanned):
            token = match[0]
            if token == b"\\":  # What it escapes is still to come.
                self.scanned = match.start()
                return 0
            self.scanned = match.end()
            if token == b'"':
                self._in_string = not self._in_string
            elif token in b"{}" and not self._in_string:
                self._depth += 1 if token == b"{" else -1
                if not self._depth:
                    return match.end()
        self.scanned = len(self.held)
        return 0


class _AwsFrames(_Framing):
    """Gives each event as boto3 does: its payload, under the name that its headers give."""

    content_type = "application/vnd.amazon.eventstream"

    def events(self, has_ended: bool) -> Iterator[Any]:
        while len(self.held) >= _PRELUDE.size:
            size, headers_size, checksum = _PRELUDE.unpack_from(self.held)
            if checksum != zlib.crc32(self.held[:8]) or size < _PRELUDE.size + headers_size + 4:
                raise _damaged_frame()
            _check_size(size)
            if len(self.held) < size:
                break
            frame = self.take(size)
            if int.from_bytes(frame[-4:]) != zlib.crc32(frame[:-4]):
                raise _damaged_frame()
            body = _PRELUDE.size + headers_size
            headers = _text_headers(frame[_PRELUDE.size : body])
            if name := headers.get(":event-type") or headers.get(":exception-type"):
                yield {name: current_backend.decode_json(frame[body:-4])}
            else:
                details = {
                    "code": headers.get(":error-code"),
                    "message": headers.get(":error-message"),
                }
                yield {"streamException": details}
        if has_ended and self.held:
            raise DecodeError("expected the rest of an event, found the end of the input", "$")


def _text_headers(data: bytes) -> dict[str, str]:
    headers = {}
    at = 0
    try:
        while at < len(data):
            name, at = data[at + 1 : at + 1 + data[at]], at + 1 + data[at]
            size, at = _HEADER_SIZES[data[at]], at + 1
            if size is None:
                size, at = int.from_bytes(data[at : at + 2]), at + 2
                headers[name.decode(errors="replace")] = data[at : at + size].decode(
                    errors="replace"
                )
            at += size
    except IndexError:
        raise _damaged_frame() from None
    return headers


def _damaged_frame() -> DecodeError:
    return DecodeError("expected a frame of an event stream, found damage or a wrong checksum", "$")


def _check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise LimitError("an event is larger than 256 MiB", "$")
