"""Estimates the tokens of media from its bytes, at the rates of the dearer providers.

The bytes are untrusted: where a header is damaged or unknown, their size decides.
"""

import re
import zlib
from binascii import a2b_base64
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from struct import error as StructError
from struct import unpack_from

# For media that is given by reference, and the least for media of an unknown type.
UNKNOWN_MEDIA = 1000

_PIXELS_PER_TOKEN = 750
# Some providers bill even the smallest image as one tile, and some scale large ones down.
_SMALLEST_IMAGE, _LARGEST_IMAGE = 258, 1600
# A page is sent as its text and as a picture.
_TOKENS_PER_PAGE = 2000
_TOKENS_PER_SECOND = {"audio": 32, "video": 300}
_BYTES_PER_TOKEN = {"audio": 125, "video": 200, "document": 16}
# A JPEG's size comes after its metadata, which fits in this.
_IMAGE_HEAD_DIGITS = 256 * 1024
_MOST_INFLATED = 32 * 1024 * 1024
_PAGE = re.compile(rb"/Type\s{0,8}/Page\b")
_OBJECT_STREAM = re.compile(rb"/ObjStm\b.{0,512}?stream\r?\n", re.DOTALL)


def media_tokens(kind: str, digits: str) -> int:
    """`kind` is a media part's type, and `digits` its bytes in base64."""
    if kind == "image":
        return image_tokens(digits)
    data = a2b_base64(digits)
    if data.startswith(b"%PDF-"):
        if pages := sum(len(_PAGE.findall(objects)) for objects in _pdf_objects(data)):
            return pages * _TOKENS_PER_PAGE
    elif kind != "document":
        with suppress(StructError, ZeroDivisionError):
            if seconds := _duration(data):
                return ceil(seconds * _TOKENS_PER_SECOND[kind])
    return max(UNKNOWN_MEDIA, len(data) // _BYTES_PER_TOKEN[kind])


def image_tokens(digits: str) -> int:
    # Most sizes are in the first bytes, and a long history has many screenshots.
    for length in (64, _IMAGE_HEAD_DIGITS):
        with suppress(StructError):
            if size := _image_size(a2b_base64(digits[:length])):
                tokens = ceil(size[0] * size[1] / _PIXELS_PER_TOKEN)
                return min(max(tokens, _SMALLEST_IMAGE), _LARGEST_IMAGE)
            break
    return UNKNOWN_MEDIA


def _image_size(head: bytes) -> tuple[int, ...] | None:
    if head.startswith(b"\x89PNG\r\n\x1a\n"):
        return unpack_from(">II", head, 16)
    if head.startswith(b"GIF8"):
        return unpack_from("<HH", head, 6)
    if head.startswith(b"WEBPVP8 ", 8):
        return tuple(side & 0x3FFF for side in unpack_from("<HH", head, 26))
    if head.startswith(b"WEBPVP8L", 8):
        [bits] = unpack_from("<I", head, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if head.startswith(b"WEBPVP8X", 8):
        return tuple(int.from_bytes(head[at : at + 3], "little") + 1 for at in (24, 27))
    if not head.startswith(b"\xff\xd8"):
        return None
    at = 2
    while True:
        marker, length = unpack_from(">HH", head, at)
        # The markers of a frame's header, among which three have other uses.
        if marker >> 4 == 0xFFC and marker not in (0xFFC4, 0xFFC8, 0xFFCC):
            return unpack_from(">HH", head, at + 5)
        at += 2 + length


def _pdf_objects(data: bytes) -> Iterator[bytes]:
    """The file, and then each of its compressed groups of objects."""
    yield data
    room = _MOST_INFLATED
    for found in _OBJECT_STREAM.finditer(data):
        end = data.find(b"endstream", found.end())
        if room <= 0 or end < 0:
            return
        room -= end - found.end()
        with suppress(zlib.error):
            objects = zlib.decompressobj().decompress(data[found.end() : end], max(room, 1))
            room -= len(objects)
            yield objects


def _duration(data: bytes) -> float | None:
    """The seconds of a WAV or an MP4 file."""
    if data.startswith(b"WAVE", 8) and (at := data.find(b"fmt ")) > 0:
        return float(len(data) / unpack_from("<I", data, at + 16)[0])
    if data.startswith(b"ftyp", 4) and (at := data.find(b"mvhd")) > 0:
        is_wide = data.startswith(b"\1", at + 4)
        scale, length = unpack_from(">20xIQ" if is_wide else ">12xII", data, at + 4)
        return float(length / scale)
    return None
