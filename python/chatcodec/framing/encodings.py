"""UTF-16 and UTF-32 input, turned into the UTF-8 that everything else reads."""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

from chatcodec._json import text_to_utf8
from chatcodec.errors import DecodeError

BOM = codecs.BOM_UTF8


def wide_encoding(head: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec that these first bytes call for, if any."""
    encoding = json.detect_encoding(head)
    return None if encoding.startswith("utf-8") else encoding


def as_utf8(chunks: Iterable[bytes]) -> Iterator[bytes]:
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
    try:
        yield from (text_to_utf8(decoder.decode(chunk)) for chunk in chunks)
    except UnicodeDecodeError:
        raise DecodeError(f"expected {encoding.upper()}, found other bytes") from None
    if decoder.getstate()[0]:
        # The input ends in half a character. A final NUL tells the readers that it was cut off.
        yield b"\0"
