"""Ids for the messages after the first that one UI message gives: its steps and results.

They derive from the UI message's id, so every read gives the same ones. They end in a digest of
that id, by which the writer groups the messages again.
"""

from hashlib import blake2b

from chatcodec.formats.shared.timestamps import unix_ms
from chatcodec.message.views import time_in

_TAIL = 12


def later_id(first_id: str, created_at: object, number: int) -> str:
    """A UUIDv7 if the UI message has a time, else a UUIDv8."""
    in_id = time_in(first_id)
    moment = unix_ms(created_at) or (in_id and unix_ms(in_id.isoformat())) or 0
    digest = _digest(first_id)
    head = f"{moment:012x}7" if 0 < moment < 1 << 48 else f"{digest[:12]}8"
    counter = f"{number % (1 << 24):06x}"
    return f"{head[:8]}-{head[8:12]}-{head[12]}{counter[:3]}-8{counter[3:]}-{digest[-_TAIL:]}"


def follows_from(message_id: str, first_id: str) -> bool:
    return message_id.endswith(_digest(first_id)[-_TAIL:])


def _digest(first_id: str) -> str:
    return blake2b(first_id.encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()
