"""A path or a binary file, opened as a stream of UTF-8 whatever its compression and encoding."""

import io
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, cast

from chatcodec.codec.loads import too_large
from chatcodec.errors import DecodeError
from chatcodec.files.compression import MAGIC_BYTES, compression_of, decompressed
from chatcodec.files.locking import locked_size
from chatcodec.files.names import File, is_path, names_lines
from chatcodec.framing import Frame, Piece, split
from chatcodec.framing.damage import up_to_damage, warn
from chatcodec.framing.encodings import as_utf8, peek, wide_encoding
from chatcodec.framing.scanner import ReadRun

CHUNK_BYTES = 256 * 1024

_ZIP = b"PK\x03\x04"


@contextmanager
def open_source(
    file: File, *, recover: bool = False, max_bytes: int | None = None
) -> Iterator["Source"]:
    """Open a path, or take a binary file from where it stands and leave it open."""
    if not is_path(file):
        yield Source(checked_stream(file, "read"), names_lines(file), recover, max_bytes)
        return
    with open(file, "rb", buffering=0) as stream:
        yield Source(stream, names_lines(file), recover, max_bytes, _size_of(stream))


def joined(chunks: Iterable[bytes], max_bytes: int | None = None) -> bytes:
    limited = _limited(chunks, max_bytes)
    # This shares the first chunk's memory until another is added.
    document = io.BytesIO(next(limited, b""))
    document.seek(0, os.SEEK_END)
    document.writelines(limited)
    return document.getvalue()


def checked_stream(file: object, method: str) -> IO[bytes]:
    # Wrappers such as `tempfile`'s are no `TextIOBase`, but have an encoding.
    if isinstance(file, io.TextIOBase) or getattr(file, "encoding", None):
        raise TypeError("expected a path or a binary file, found a text file; open it with 'b'")
    if not hasattr(file, method):
        raise TypeError(f"expected a path or a binary file, found {type(file).__name__}")
    return cast(IO[bytes], file)


class Source:
    """An open input. With a `size`, what is appended while it is being read is left out."""

    def __init__(
        self,
        stream: IO[bytes],
        named_lines: bool,
        recover: bool = False,
        max_bytes: int | None = None,
        size: int | None = None,
    ) -> None:
        self.named_lines = named_lines
        self._stream, self._recover, self._max_bytes, self._size = stream, recover, max_bytes, size
        self._start = stream.tell() if is_seekable(stream) else None
        self._reported = False

    def chunks(self) -> Iterator[bytes]:
        """The document from its start. Only a seekable file gives it more than once."""
        return up_to_damage(self._utf8_chunks(), self._report_once if self._recover else None)

    def decompressed_chunks(self) -> Iterator[bytes]:
        head, chunks = peek(self._raw_chunks(), MAGIC_BYTES)
        if head == _ZIP:
            return self._unzipped(chunks)
        compression = compression_of(head)
        return chunks if compression is None else decompressed(chunks, compression)

    def read(self) -> bytes:
        """The whole document."""
        size = self.plain_size()
        if size is not None:
            if self._max_bytes is not None and size > self._max_bytes:
                raise too_large(self._max_bytes)
            return self.read_at(0, size)
        return joined(self.chunks())

    def split(
        self, chunks: Iterable[bytes], key: str | None, read_run: ReadRun | None
    ) -> tuple[Frame, Iterator[Piece]]:
        """The frame of the document in `chunks`, and the bytes and place of each line or item."""
        reopen = None if self._start is None else self.chunks
        return split(
            chunks,
            named_lines=self.named_lines,
            key=key,
            recover=self._recover,
            reopen=reopen,
            read_run=read_run,
        )

    def plain_size(self) -> int | None:
        """The size, if any range of the document can be read directly."""
        if self._start is None:
            return None
        head = self.read_at(0, MAGIC_BYTES)
        if head == _ZIP or compression_of(head) or wide_encoding(head):
            return None
        if self._size is None and isinstance(
            self._stream, io.BytesIO | io.BufferedReader | io.BufferedRandom
        ):
            return self._stream.seek(0, os.SEEK_END) - self._start
        return self._size

    def stream_in_place(self) -> IO[bytes] | None:
        """The stream itself, if the document is all of it, and it can be read in any order."""
        return self._stream if self._start == 0 and self.plain_size() is not None else None

    def read_at(self, offset: int, size: int) -> bytes:
        """A range of the file as it is on disk."""
        self._stream.seek((self._start or 0) + offset)
        parts = []
        while size > 0 and (part := self._stream.read(size)):
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def _raw_chunks(self) -> Iterator[bytes]:
        offset = 0
        while True:
            size = CHUNK_BYTES if self._size is None else min(CHUNK_BYTES, self._size - offset)
            # Two passes may be open at once, so each keeps its own position.
            if self._start is not None and self._stream.tell() != self._start + offset:
                self._stream.seek(self._start + offset)
            if not (chunk := self._stream.read(size)):
                return
            offset += len(chunk)
            yield chunk

    def _unzipped(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        # Imported late, since `zipfile` is slow to import.
        from chatcodec.files.archives import exported_conversations

        if self._start is not None:
            yield from exported_conversations(self._stream)
            return
        # An archive is read from its end, which a pipe does not allow.
        with tempfile.TemporaryFile() as copy:
            copy.writelines(_limited(chunks, self._max_bytes))
            yield from exported_conversations(copy)

    def _utf8_chunks(self) -> Iterator[bytes]:
        yield from as_utf8(_limited(self.decompressed_chunks(), self._max_bytes))

    def _report_once(self, cause: DecodeError, action: str) -> None:
        if not self._reported:
            self._reported = True
            warn(cause, action)


def _limited(chunks: Iterable[bytes], max_bytes: int | None) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if max_bytes is not None and size > max_bytes:
            raise too_large(max_bytes)
        yield chunk


def _size_of(stream: IO[bytes]) -> int | None:
    if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
        return None
    size = locked_size(stream.fileno())
    if size or not stream.read(1):
        return size
    # Either a first append came just now, or this file system does not tell sizes.
    stream.seek(0)
    return locked_size(stream.fileno()) or None


def is_seekable(stream: IO[bytes]) -> bool:
    # A decompressing wrapper calls itself seekable even over a pipe.
    inner = getattr(stream, "fileobj", stream)
    return all(getattr(layer, "seekable", bool)() for layer in (stream, inner))
