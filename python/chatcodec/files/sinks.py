"""Writes files atomically: output reaches the disk whole or not at all."""

import errno
import io
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from chatcodec.files.compression import compressor_for
from chatcodec.files.names import Compression, File, is_path, named_compression
from chatcodec.files.sources import checked_stream
from chatcodec.message.media_files import StrPath

Write = Callable[[bytes], None]

BINARY: int = getattr(os, "O_BINARY", 0)
# The name under which `replacing` writes. A killed process leaves such a file behind.
TEMPORARY_NAME = re.compile(r"\..*\.[0-9a-f]{12}\.tmp", re.DOTALL)
# Two seconds in all.
_PAUSES = (0.001, 0.004, 0.015, *[0.03] * 66)


@contextmanager
def open_sink(file: File) -> Iterator[Write]:
    """A function that writes to `file`, compressed if its name says so.

    A path gets its new content when the block ends, and keeps the old if the block raises.
    An open file is written where it stands, flushed and left open.
    """
    if is_path(file):
        with replacing(file) as stream, _writer(stream, named_compression(file)) as write:
            yield write
        return
    stream = checked_stream(file, "write")
    with _writer(stream, named_compression(stream) if is_system_file(stream) else None) as write:
        yield write
    if hasattr(stream, "flush"):
        stream.flush()


def is_system_file(stream: IO[bytes]) -> bool:
    """False for a wrapper such as `gzip.open`'s, which has the name but does its own packing."""
    return isinstance(getattr(stream, "raw", stream), io.FileIO)


@contextmanager
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `path`, or of what it links to, once it is synced."""
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if old is not None and not stat.S_ISREG(old.st_mode):
        # A pipe or a device cannot be replaced, and has no old content to keep.
        with open(path, "wb") as stream:
            yield stream
        return
    if old is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))

    target = os.fsdecode(os.path.realpath(path))
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:48]}.{os.urandom(6).hex()}.tmp")
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY
    try:
        descriptor = os.open(temporary, flags, 0o666 if old is None else 0o600)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with open(descriptor, "wb") as stream:
            yield stream
            stream.flush()
            if old is not None:
                _copy_access(target, old, temporary)
            sync_file(descriptor)
        _replace(temporary, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    sync_folder(folder)


def write_all(stream: IO[bytes], data: bytes) -> None:
    """Write all of `data`, though an unbuffered file may take only a part at a time."""
    if not isinstance(stream, io.RawIOBase):
        stream.write(data)
        return
    rest = memoryview(data)
    while rest:
        if not (written := stream.write(rest)):
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        rest = rest[written:]


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # There, fsync stops at the drive's cache.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            # Not every file system offers more. But a failed write may be reported only once.
            if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
                raise
    os.fsync(descriptor)


def sync_folder(folder: str) -> None:
    """Sync a folder so that a new name in it survives a crash, where the system allows."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:
        return
    try:
        sync_file(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EBADF):
            raise
    finally:
        os.close(descriptor)


@contextmanager
def _writer(stream: IO[bytes], compression: Compression | None) -> Iterator[Write]:
    if compression is None:
        yield lambda data: write_all(stream, data)
        return
    compressor = compressor_for(compression)
    yield lambda data: write_all(stream, compressor.compress(data))
    write_all(stream, compressor.flush())


def _replace(source: str, target: str) -> None:
    """Windows refuses while anyone has either file open, as a reader or a virus scanner may."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    os.replace(source, target)


def _copy_access(source: str, status: os.stat_result, target: str) -> None:
    """Give `target` the old file's mode, and as far as we may its owner and access lists."""
    if sys.platform != "win32":
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, owner, group)
    if sys.platform == "linux":
        with suppress(OSError):
            for attribute in os.listxattr(source):
                with suppress(OSError):
                    os.setxattr(target, attribute, os.getxattr(source, attribute))
    if os.stat(target).st_mode != status.st_mode:
        os.chmod(target, stat.S_IMODE(status.st_mode))
