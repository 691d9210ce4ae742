"""Ids that are the same on every read, and in every file that repeats a message."""

from collections.abc import Iterable
from hashlib import blake2b

from chatcodec.formats.shared.timestamps import unix_ms


def lasting_ids(timestamps: Iterable[object], names: Iterable[bytes]) -> list[str]:
    """UUIDv7s whose random digits follow from the names, all different. With no time, UUIDv8s."""
    ids = list(map(_lasting_id, map(unix_ms, timestamps), names))
    if len(set(ids)) < len(ids):
        given = set()
        for number, made in enumerate(ids):
            if made in given:
                ids[number] = made[:15] + _lasting_id(None, f"{made} {number}".encode())[15:]
            given.add(made)
    return ids


def _lasting_id(moment: int | None, name: bytes) -> str:
    x = blake2b(name).hexdigest()
    if moment and 0 < moment < 1 << 48:
        return f"{moment.to_bytes(6).hex('-', -4)}-7{x[:3]}-8{x[3:6]}-{x[6:18]}"
    return f"00000000-0000-8{x[:3]}-8{x[3:6]}-{x[6:18]}"
