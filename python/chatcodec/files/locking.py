"""Locks on whole files, which the system drops when their process dies."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

# Windows blocks reads of a locked range, so the lock is on a byte that no file reaches.
_FAR_BYTE = 2**43
_LONGEST_PAUSE = 0.05


@contextmanager
def locked(descriptor: int, *, shared: bool = False) -> Iterator[None]:
    """Wait for the file's lock and hold it. Threads exclude each other too."""
    if sys.platform == "win32":
        _lock_range(descriptor, take=True)
        try:
            yield
        finally:
            _lock_range(descriptor, take=False)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        try:
            yield
        finally:
            # Closing is not enough: a process forked meanwhile would keep the lock.
            fcntl.flock(descriptor, fcntl.LOCK_UN)


def locked_size(descriptor: int) -> int:
    """The file's size at a moment when no append is under way."""
    try:
        with locked(descriptor, shared=True):
            return os.fstat(descriptor).st_size
    except OSError:
        # Where there are no locks, there are no appends either.
        return os.fstat(descriptor).st_size


def _lock_range(descriptor: int, take: bool) -> None:
    msvcrt = import_module("msvcrt")
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    os.lseek(descriptor, _FAR_BYTE, os.SEEK_SET)
    pause = 0.001
    try:
        while True:
            try:
                # The blocking mode gives up after ten seconds, and looks only once a second.
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK if take else msvcrt.LK_UNLCK, 1)
                return
            except OSError as error:
                if not take or error.errno not in (errno.EACCES, errno.EDEADLK):
                    raise
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)
