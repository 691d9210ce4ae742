"""Tombstones: a conversation's record of its removed messages, so that a stale history is noticed.

They stand side by side in the conversation's `removed` column. Each has a digest of the message
and the position that it had, and none of its text.
"""

from hashlib import blake2b

from chatcodec.store.database import Query, Steps


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()


def tombstone(position: int, data: bytes) -> bytes:
    return digest(data) + position.to_bytes(8)


def tombstones_from(number: int, first: int, staying: set[int]) -> Steps[bytes]:
    """One for each message from position `first` on whose `id_hash` is not staying."""
    tail = "FROM chatcodec_messages WHERE conversation = ? AND position >= ?"
    places = yield Query(f"SELECT position, id_hash {tail}", (number, first))
    if not (gone := [position for position, id_hash in places if id_hash not in staying]):
        return b""
    sql = f"SELECT position, id_hash, data {tail} AND position <= ?"
    rows = yield Query(sql, (number, min(gone), max(gone)))
    return b"".join(
        tombstone(position, data)
        for position, id_hash, data in rows
        # A damaged row must still be removable.
        if id_hash not in staying and isinstance(data, bytes)
    )
