"""UTF-16 and UTF-32 input, turned into the UTF-8 that everything else reads."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

from chatcodec._json import text_to_utf8
from chatcodec.errors import DecodeError

BOM = codecs.BOM_UTF8

# The UTF-32 marks come first, because the little-endian one starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# JSON starts with two ASCII characters, so the zeros give away an encoding with no mark.
_ZEROS = {
    (False, True, True, True): "utf-32-le",
    (True, True, True, False): "utf-32-be",
    (False, True, False, True): "utf-16-le",
    (True, False, True, False): "utf-16-be",
}


def wide_encoding(head: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec that these first bytes call for, if any."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    return _ZEROS.get(tuple(byte == 0 for byte in head[:4]))  # type: ignore[arg-type]


def as_utf8(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same text in UTF-8. A byte order mark stays, for the readers skip it."""
    head, rest = peek(chunks, 4)
    encoding = wide_encoding(head)
    return rest if encoding is None else _transcoded(rest, encoding)


def peek(chunks: Iterable[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """The first `size` bytes, and the chunks as if nothing had been taken."""
    rest = iter(chunks)
    head = b""
    while len(head) < size and (chunk := next(rest, None)) is not None:
        head += chunk
    return head[:size], chain((head,), rest)


def _transcoded(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
    held = ""
    for chunk in chunks:
        try:
            text = held + decoder.decode(chunk)
        except UnicodeDecodeError:
            raise DecodeError(f"expected {encoding.upper()}, found other bytes") from None
        # A backslash waits for what it escapes.
        held = "\\" * ((len(text) - len(text.rstrip("\\"))) % 2)
        yield text_to_utf8(text.removesuffix(held))
    if held:
        yield held.encode()
    if decoder.getstate()[0]:
        # Half a character is a cut, and a closing NUL is how the readers know one.
        yield b"\0"
