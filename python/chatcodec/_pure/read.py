"""A strict JSON reader whose errors carry a path and a byte offset."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from chatcodec._syntax import each_item, each_key, unexpected
from chatcodec.errors import DecodeError, LimitError, Path, Step, format_path
from chatcodec.vocabulary import MAX_DEPTH, MAX_DIGITS, TOO_DEEP, TOO_MANY_DIGITS

_BOM = b"\xef\xbb\xbf"
_SPACE = re.compile(rb"[ \t\r\n]*+")
_NUMBER = re.compile(rb"-?(0|[1-9][0-9]*+)(\.[0-9]++)?([eE][+-]?[0-9]++)?")
_STRING_BODY = re.compile(rb'(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_CUT_ESCAPE = re.compile(rb"(\\(u[0-9a-fA-F]{0,3})?)?\Z")
_LITERALS = {b"null": None, b"true": True, b"false": False}


def decode_json(data: bytes, /) -> Any:
    """Read one JSON document by the stored format's value rules."""
    reader = Reader(data)
    value = reader.value()
    reader.expect_end()
    return value


class Reader:
    """A position in a document, and the path that leads to it."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.offset = len(_BOM) if data.startswith(_BOM) else 0
        self.path: list[Step] = []

    def peek(self) -> bytes:
        """Skip white space and return the next byte, or nothing at the end."""
        self.offset = self._end_of(_SPACE)
        return self.data[self.offset : self.offset + 1]

    def look(self, size: int) -> bytes:
        return self.data[self.offset : self.offset + size]

    def skip(self, size: int) -> None:
        self.offset += size

    def expect_end(self) -> None:
        if self.peek():
            raise self.unexpected("the end of the input")._of_kind("extra_input")

    def value(self, depth: int = 0) -> Any:
        first = self.peek()
        if first == b'"':
            return self.string()
        if first not in (b"[", b"{"):
            return self._scalar()
        if depth == MAX_DEPTH:
            raise self.error(TOO_DEEP, LimitError)
        if first == b"[":
            return [self.value(depth + 1) for _ in self.items()]
        return {key: self.value(depth + 1) for key in self.members()}

    def items(self) -> Iterator[int]:
        """`each_item`, with the path kept up to date."""
        for index, _ in enumerate(each_item(self, self.error)):
            self.path.append(index)
            yield index
            self.path.pop()

    def members(self) -> Iterator[str]:
        """`each_key`, with the path kept up to date."""
        for key in each_key(self, self.error, self.string):
            self.path.append(key)
            yield key
            self.path.pop()

    def string(self) -> str:
        start = self.offset
        self.offset += 1
        self.offset = self._end_of(_STRING_BODY)
        if _CUT_ESCAPE.match(self.data, self.offset):
            self.offset = len(self.data)
            raise self.unexpected("the rest of a string")
        if self.data[self.offset] == ord("\\"):
            raise self.error("expected a valid escape after a backslash")
        if self.data[self.offset] != ord('"'):
            raise self.error("expected an escape, found a raw control character in a string")
        self.offset += 1
        try:
            text: str = json.loads(self.data[start : self.offset].decode())
        except UnicodeDecodeError as error:
            self.offset = start + error.start
        else:
            return text
        # Raised inside `except`, the error would keep the string alive through its context.
        raise self.error("expected UTF-8, found bytes in another encoding")._of_kind("not_utf8")

    def move_to(self, path: Path) -> None:
        """Go to the value at `path` within the valid value that starts here, or to its parent."""
        for step in path:
            first, depth = self.peek(), len(self.path)
            target = self.offset
            if first in (b"[", b"{"):
                for key in self.members() if first == b"{" else self.items():
                    if self.peek() and key == step:
                        target = self.offset
                    self.value()
            del self.path[depth:]
            self.offset = target
        self.path += path

    def error(self, reason: str, kind: type[DecodeError] = DecodeError) -> DecodeError:
        line = self.data.count(b"\n", 0, self.offset) + 1
        return kind(reason, format_path(self.path), self.offset, line)

    def unexpected(self, wanted: str) -> DecodeError:
        return unexpected(self, wanted, self.error)

    def _scalar(self) -> Any:
        for text, literal in _LITERALS.items():
            if self.data.startswith(text, self.offset):
                self.offset += len(text)
                return literal
        match = _NUMBER.match(self.data, self.offset)
        if match is None:
            raise self.unexpected("a JSON value")
        digits, fraction, exponent = match.groups()
        number: float
        if fraction or exponent:
            number = float(match[0])
            if math.isinf(number):
                error = self.error("expected a finite number, found one too large for a float")
                raise error._of_kind("not_finite")
        elif len(digits) > MAX_DIGITS:
            raise self.error(TOO_MANY_DIGITS, LimitError)
        else:
            number = int(match[0])
        self.offset = match.end()
        return number

    def _end_of(self, pattern: re.Pattern[bytes]) -> int:
        match = pattern.match(self.data, self.offset)
        return match.end() if match else self.offset
