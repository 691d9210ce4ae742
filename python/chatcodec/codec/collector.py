"""Pausing the cycle collector while a document exists as plain data.

That data has no cycles and is freed as soon as it is read, yet scanning it again and again
would take a third of the time.
"""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

# A smaller document makes too few objects to set off a collection.
_LARGE_BYTES = 64 * 1024
_is_paused = False


@contextmanager
def collector_paused(size: int) -> Iterator[None]:
    global _is_paused
    if size < _LARGE_BYTES or not gc.isenabled():
        yield
        return
    _is_paused = True
    try:
        gc.disable()
        yield
    finally:
        _is_paused = False
        gc.enable()


def _resume_in_child() -> None:
    """The thread that would have ended the pause does not exist after a fork."""
    if _is_paused:
        gc.enable()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resume_in_child)
