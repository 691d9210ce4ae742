"""Placeholder ids, for messages whose source left its id or timestamp field empty.

Such an id ends in eight zeros, so a writer can leave the field empty again. A note in `extensions`
would do the same, but would make the message unequal to one built by hand.
"""

from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.formats.shared.turns import Turn

# These digits are random in any other UUIDv7, and play no part in its order.
_MARK = "00000000"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HEX_DIGITS = frozenset("0123456789abcdefABCDEF")


def placeholder_id() -> str:
    return current_backend.uuid7()[: -len(_MARK)] + _MARK


def make_id_stable(message: dict[str, Any], source: str, taken: set[str]) -> None:
    """Replace the id's random digits by a hash of `source`, so that every read gives one id."""
    stable = given = message["id"]
    if given is None or given.endswith(_MARK):
        return
    seed = source + message["role"]
    while stable is given or stable in taken:
        x = blake2b(seed.encode("utf-8", "surrogatepass")).hexdigest()
        seed = stable = f"{given[:15]}{x[:3]}-8{x[3:6]}-{x[6:18]}"
    taken.add(stable)
    message["id"] = stable


def given_id(turn: Turn) -> str | None:
    """The message's id, or `None` if it is a placeholder."""
    message_id: str | None = turn.stored.get("id")
    if message_id is not None and message_id.endswith(_MARK) and time_in(message_id):
        return None
    return message_id


def given_time(turn: Turn) -> datetime | None:
    return time_in(given_id(turn) or "")


def time_in(message_id: str) -> datetime | None:
    """The time in a UUIDv7."""
    digits = message_id.replace("-", "")
    if len(digits) != 32 or digits[12] != "7" or not _HEX_DIGITS.issuperset(digits):
        return None
    try:
        return _EPOCH + timedelta(milliseconds=int(digits[:12], 16))
    except OverflowError:
        return None
