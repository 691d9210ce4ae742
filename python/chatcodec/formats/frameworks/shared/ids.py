"""Placeholder ids, for messages whose source left its id or timestamp field empty.

Such an id ends in eight zeros, so a writer can leave the field empty again. A note in `extensions`
would do the same, but would make the message unequal to one built by hand.
"""

from datetime import datetime
from hashlib import blake2b
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.formats.shared.turns import Turn
from chatcodec.message.views import time_in

# These digits are random in any other UUIDv7, and play no part in its order.
_MARK = "00000000"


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
