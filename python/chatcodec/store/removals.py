"""Tombstones: rows that say which messages were removed, so that a stale history is noticed.

They are rows of the messages' table at negative positions, so deleting a conversation deletes them,
and no load reads them. A tombstone holds a digest of the message, and none of its text.
"""

from hashlib import blake2b

from chatcodec.store.database import Insert, Query, Steps


def tombstone_hash(id_hash: int) -> int:
    """A tombstone's `id_hash`. It differs from the message's, so a search for that id misses it."""
    return ~id_hash


def tombstone(position: int, data: bytes) -> bytes:
    return b"%b%d}" % (_opening(data), position)


def is_tombstone_of(stored: bytes, data: bytes) -> bool:
    return isinstance(stored, bytes) and stored.startswith(_opening(data))


def note_removals(number: int, first: int, staying: set[int]) -> Steps[None]:
    """Add a tombstone for each message from position `first` on whose `id_hash` is not staying."""
    tail = "FROM chatcodec_messages WHERE conversation = ? AND position >= ?"
    places = yield Query(f"SELECT position, id_hash {tail}", (number, first))
    if not (gone := [position for position, id_hash in places if id_hash not in staying]):
        return
    sql = f"SELECT position, id_hash, data {tail} AND position <= ?"
    rows = yield Query(sql, (number, min(gone), max(gone)))
    removed = [row for row in rows if row[1] not in staying]
    sql = "SELECT min(position) FROM chatcodec_messages WHERE conversation = ?"
    [(lowest,)] = yield Query(sql, (number,))
    yield Insert(
        (number, min(lowest or 0, 0) - count, tombstone_hash(id_hash), tombstone(position, data))
        for count, (position, id_hash, data) in enumerate(removed, 1)
        # A damaged row must still be removable.
        if isinstance(data, bytes)
    )


def _opening(data: bytes) -> bytes:
    return b'{"removed":"%b","position":' % blake2b(data, digest_size=8).hexdigest().encode()
