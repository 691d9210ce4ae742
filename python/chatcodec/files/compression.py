"""gzip and Zstandard in small steps, so that no input can expand all at once."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Protocol

from chatcodec._extras import require
from chatcodec.errors import DecodeError
from chatcodec.files.names import Compression

MAGIC_BYTES = 4

_GZIP = 16 + zlib.MAX_WBITS
_GZIP_STEP = 2 * 1024
# Four bytes of Zstandard can stand for 128 KiB, and its decoder takes no bound on its output.
_ZSTD_STEP = 256


class Compressor(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


def compression_of(head: bytes) -> Compression | None:
    if head.startswith(b"\x1f\x8b"):
        return "gzip"
    is_skippable_frame = head[1:4] == b"\x2a\x4d\x18" and head[0] >> 4 == 5
    return "zstd" if head.startswith(b"\x28\xb5\x2f\xfd") or is_skippable_frame else None


def compressor_for(compression: Compression) -> Compressor:
    if compression == "gzip":
        return zlib.compressobj(6, zlib.DEFLATED, _GZIP)
    compressor: Compressor = (
        require("zstandard", "zstd").ZstdCompressor(write_checksum=True).compressobj()
    )
    return compressor


def decompressed(chunks: Iterable[bytes], compression: Compression) -> Iterator[bytes]:
    """The content of every member or frame. Damage raises after all that came before it."""
    return _gunzipped(chunks) if compression == "gzip" else _unzstded(chunks)


def _gunzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    member = None
    for data in _steps(chunks, _GZIP_STEP):
        # Tape tools pad the end with zeros, and gzip itself allows that.
        while data := data if member else data.lstrip(b"\0"):
            member = member or zlib.decompressobj(_GZIP)
            before = member.copy()
            try:
                yield member.decompress(data)
            except zlib.error:
                yield _up_to_the_damage(before, data)
                raise _damaged("gzip") from None
            data = member.unused_data
            member = None if member.eof else member
    if member:
        raise _cut_off("gzip")


def _up_to_the_damage(member: "zlib._Decompress", data: bytes) -> bytes:
    content = bytearray()
    try:
        for index in range(len(data)):
            content += member.decompress(data[index : index + 1])
    except zlib.error:
        pass
    return bytes(content)


def _unzstded(chunks: Iterable[bytes]) -> Iterator[bytes]:
    zstandard = require("zstandard", "zstd")
    decompressor = zstandard.ZstdDecompressor()
    frame = None
    for data in _steps(chunks, _ZSTD_STEP):
        while data:
            frame = frame or decompressor.decompressobj()
            try:
                content = frame.decompress(data)
            except zstandard.ZstdError:
                raise _damaged("Zstandard") from None
            if content:
                yield content
            data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame:
        raise _cut_off("Zstandard")


def _steps(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for chunk in chunks:
        for start in range(0, len(chunk), size):
            yield chunk[start : start + size]


def _cut_off(kind: str) -> DecodeError:
    reason = f"expected the rest of the {kind} data, found the end of the file"
    return DecodeError(reason)._of_kind("damaged_container")


def _damaged(kind: str) -> DecodeError:
    reason = f"expected {kind} data, found damage or a wrong checksum"
    return DecodeError(reason)._of_kind("damaged_container")
