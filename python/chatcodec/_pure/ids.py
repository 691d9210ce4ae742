"""UUIDv7 ids (RFC 9562): 48 bits of time, a 42-bit counter and 32 random bits."""

import os
import threading
import time

_COUNTER_BITS = 42


class _Sequence:
    """Hands out strictly increasing (millisecond, counter) pairs."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.lock = threading.Lock()
        self.unix_ms = 0
        self.counter = 0
        self.backdated_counter = _fresh_counter()

    def after_fork(self) -> None:
        # The child moves on a millisecond, so that its ids differ from its parent's and sort later.
        unix_ms = self.unix_ms + 1
        self.restart()
        self.unix_ms, self.counter = unix_ms, _fresh_counter()

    def next(self) -> tuple[int, int]:
        now = time.time_ns() // 1_000_000
        with self.lock:
            if now > self.unix_ms:
                self.unix_ms, self.counter = now, _fresh_counter()
            elif self.counter + 1 < 1 << _COUNTER_BITS:
                self.counter += 1
            else:
                self.unix_ms, self.counter = self.unix_ms + 1, _fresh_counter()
            return self.unix_ms, self.counter

    def next_backdated(self) -> int:
        with self.lock:
            self.backdated_counter = (self.backdated_counter + 1) % (1 << _COUNTER_BITS)
            return self.backdated_counter


def _random(bits: int) -> int:
    return int.from_bytes(os.urandom(8)) >> (64 - bits)


def _fresh_counter() -> int:
    # The top bit starts clear, which leaves room to count.
    return _random(_COUNTER_BITS - 1)


def _format_uuid(unix_ms: int, counter: int) -> str:
    high, low = divmod(counter, 1 << 30)
    digits = f"{unix_ms:012x}7{high:03x}{0b10 << 30 | low:08x}{_random(32):08x}"
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


_sequence = _Sequence()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_sequence.after_fork)


def uuid7() -> str:
    """A new UUIDv7, greater than every one that this process made before."""
    return _format_uuid(*_sequence.next())


def uuid7_at(unix_ms: int, /) -> str:
    """A new UUIDv7 for a given time. Those of one millisecond sort in the order made."""
    if not 0 <= unix_ms < 1 << 48:
        raise ValueError("a UUIDv7 holds a time from 0 to 2**48 - 1 milliseconds")
    return _format_uuid(unix_ms, _sequence.next_backdated())
