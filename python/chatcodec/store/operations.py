"""The store's operations, written once for both databases, blocking or awaited.

Each is a generator. It checks its arguments, yields whether it writes, and then yields statements
and is sent their rows. Whoever drives it supplies the transaction.
"""

import json
import operator
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any, NamedTuple, final

from chatcodec._backend import backend
from chatcodec.codec.stored import as_messages, read_stored
from chatcodec.errors import DecodeError
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.values import freeze
from chatcodec.store.database import READ, WRITE, ConflictError, Database, Insert, Query, Steps
from chatcodec.store.removals import digest, tombstone, tombstones_from
from chatcodec.store.schema import EPOCH, id_of, now, sort_key

# PostgreSQL indexes keys of up to about 2,700 bytes.
_LONGEST_KEY = 2000
# Older builds of SQLite bind at most 999 parameters.
_IDS_PER_QUERY = 500
_MOST_ROWS = 2**63 - 1
# UTF-8 never holds this byte, so a prefix with it follows all that begin with the prefix.
_PAST_ALL = b"\xff"


@final
@dataclass(frozen=True, slots=True)
class Entry:
    """A conversation, as `recent` lists it. `updated_at` is the time of its last change, in UTC."""

    __module__ = "chatcodec.store"

    id: str
    length: int
    updated_at: datetime
    metadata: dict[str, Any]


class _Conversation(NamedTuple):
    key: str
    number: int
    length: int
    metadata: bytes | None
    # Its tombstones. They are fetched only for a write.
    removed: bytes | None


class Operations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(
        self,
        conversation_id: str,
        messages: object,
        expect_length: int | None,
        expect_last: str | None,
    ) -> Steps[int]:
        key, batch, metadata = _key(conversation_id), as_messages(messages), _metadata_of(messages)
        expected = _count(expect_length, "expect_length")
        last_id = None if expect_last is None else _text(expect_last, "expect_last")
        yield WRITE
        if not batch and not metadata and expected is None and last_id is None:
            return 0
        conversation = yield from (self._claim(key) if batch or metadata else self._lock(key))
        length = 0 if conversation is None else conversation.length
        if expected is not None and expected != length:
            if conversation and (yield from self._is_retry(conversation, batch, expected)):
                return 0
            reason = f'expected "{key}" to have {expected} messages, found {length}'
            raise self._database.error(reason, ConflictError)
        if last_id is not None:
            places = (yield from self._positions(conversation, last_id)) if conversation else []
            if length - 1 not in places:
                for place in places:
                    if conversation and (yield from self._is_retry(conversation, batch, place + 1)):
                        return 0
                reason = f'expected "{key}" to end with the message given as expect_last'
                raise self._database.error(reason, ConflictError)
        if conversation is None:
            return 0
        new = (yield from self._not_yet_stored(conversation, batch)) if length else batch
        merged = _merged(conversation.metadata, metadata)
        if new or merged != conversation.metadata:
            yield from self._end_with(conversation._replace(metadata=merged), length, new)
        return len(new)

    def extend(self, conversation_id: str, messages: object) -> Steps[None]:
        """Add every message, as a framework's own history would, even one with a stored id."""
        key, batch = _key(conversation_id), as_messages(messages)
        yield WRITE
        if batch:
            conversation = yield from self._claim(key)
            yield from self._end_with(conversation, conversation.length, batch)

    def load(
        self, conversation_id: str, last: int | None, before: str | None
    ) -> Steps[MessageList]:
        key, last = _key(conversation_id), _count(last, "last")
        yield READ
        conversation = yield from self._find(key)
        end = yield from self._position(conversation, key, before)
        if conversation is None:
            return MessageList()
        first = 0 if last is None else max(end - last, 0)
        messages = yield from self._messages(conversation, first, end)
        if conversation.metadata is not None:
            messages.metadata = self._decoded(key, conversation.metadata)
        return messages

    def replace(self, conversation_id: str, messages: object) -> Steps[None]:
        key, batch, metadata = _key(conversation_id), as_messages(messages), _metadata_of(messages)
        yield WRITE
        conversation = yield from self._claim(key)
        if isinstance(messages, MessageList):
            conversation = conversation._replace(metadata=metadata)
        yield from self._end_with(conversation, 0, batch)

    def pop(
        self, conversation_id: str, rest_of: Callable[[Message], list[Message]] | None = None
    ) -> Steps[Message | None]:
        """`rest_of` gives what takes the message's place, for those who pop less than a message."""
        key = _key(conversation_id)
        yield WRITE
        conversation = yield from self._lock(key)
        if conversation is None or not conversation.length:
            return None
        last = conversation.length - 1
        [message] = yield from self._messages(conversation, last, last + 1)
        yield from self._end_with(conversation, last, rest_of(message) if rest_of else [])
        return message

    def truncate(self, conversation_id: str, before: str) -> Steps[int]:
        key, before = _key(conversation_id), _text(before, "before")
        yield WRITE
        conversation = yield from self._lock(key)
        end = yield from self._position(conversation, key, before)
        assert conversation is not None
        yield from self._end_with(conversation, end, [])
        return conversation.length - end

    def fork(self, conversation_id: str, new_id: str, before: str | None) -> Steps[int]:
        key, new_key = _key(conversation_id), _key(new_id)
        yield WRITE
        # Locked in the order of their keys, two forks cannot wait for each other.
        if new_key < key:
            yield from self._claim(new_key)
        source = yield from self._lock(key)
        if source is None:
            raise self._database.error(f'there is no conversation "{key}"')
        copy = yield from self._claim(new_key)
        if copy.length or copy.metadata or new_key == key:
            raise self._database.error(f'"{new_key}" exists already', ConflictError)
        end = yield from self._position(source, key, before)
        messages = yield from self._messages(source, 0, end)
        yield from self._end_with(copy._replace(metadata=source.metadata), 0, messages)
        return end

    def delete(self, conversation_id: str) -> Steps[bool]:
        key = _key(conversation_id)
        yield WRITE
        conversation = yield from self._lock(key)
        if conversation is None:
            return False
        yield Query("DELETE FROM chatcodec_messages WHERE conversation = ?", (conversation.number,))
        yield Query("DELETE FROM chatcodec_conversations WHERE number = ?", (conversation.number,))
        return True

    def conversations(self, prefix: str, after: str | None, limit: int | None) -> Steps[list[str]]:
        start = sort_key(_text(prefix, "prefix"))
        end, most = start + _PAST_ALL, _limit(limit)
        if after is not None:
            start = max(start, sort_key(_text(after, "after")) + b"\0")
        yield READ
        every = "SELECT id FROM chatcodec_conversations"
        if self._database.version == 1:
            rows = yield Query(every)
        else:
            in_range = f"{every} WHERE sort_key >= ? AND sort_key < ? ORDER BY sort_key LIMIT ?"
            rows = yield Query(in_range, (start, end, most))
            # Made by a process that opened the store at version 1.
            rows += yield Query(f"{every} WHERE sort_key IS NULL")
        ids = (id_of(key) for (key,) in rows)
        return sorted(each for each in ids if start <= sort_key(each) < end)[:most]

    def recent(self, prefix: str, limit: int | None) -> Steps[list[Entry]]:
        start, most = sort_key(_text(prefix, "prefix")), _limit(limit)
        yield READ
        if self._database.version == 1:
            raise self._database.error(
                "recent() needs schema version 2, found version 1; "
                "open the store once as a user who may change its tables"
            )
        which = "sort_key >= ? AND sort_key < ?" if start else "updated_at IS NOT NULL"
        rows = yield Query(
            f"""SELECT id, length, updated_at, metadata FROM chatcodec_conversations
                WHERE {which} ORDER BY updated_at DESC, number DESC LIMIT ?""",
            (start, start + _PAST_ALL, most) if start else (most,),
        )
        return [
            Entry(
                id_of(key),
                length,
                EPOCH + timedelta(microseconds=updated_at),
                {} if metadata is None else self._decoded(key, metadata),
            )
            for key, length, updated_at, metadata in rows
        ]

    def _find(self, key: str, *, to_write: bool = False) -> Steps[_Conversation | None]:
        removed = "removed" if to_write and self._database.version > 2 else "NULL"
        sql = f"""SELECT number, length, metadata, {removed} FROM chatcodec_conversations
                  WHERE id = ? {self._database.row_lock if to_write else ""}"""
        rows = yield Query(sql, (key,))
        return _Conversation(key, *rows[0]) if rows else None

    def _lock(self, key: str) -> Steps[_Conversation | None]:
        """Make the conversation's other writers wait, if there is one."""
        return self._find(key, to_write=True)

    def _claim(self, key: str) -> Steps[_Conversation]:
        """Lock the conversation, creating it if it is new."""
        while (conversation := (yield from self._lock(key))) is None:
            sql = """INSERT INTO chatcodec_conversations (id, length) VALUES (?, 0)
                     ON CONFLICT (id) DO NOTHING"""
            yield Query(sql, (key,))
        return conversation

    def _end_with(self, conversation: _Conversation, first: int, new: list[Message]) -> Steps[None]:
        """Make these the messages from position `first` on, and write the conversation's row."""
        key, number, length, metadata, removed = conversation
        rows = [
            (number, position, _id_hash(number, message.id), message.to_json())
            for position, message in enumerate(new, first)
        ]
        columns: dict[str, object] = {"length": first + len(new), "metadata": metadata}
        if first < length and self._database.version > 2:
            staying = {id_hash for _, _, id_hash, _ in rows}
            if more := (yield from tombstones_from(number, first, staying)):
                columns["removed"] = (removed or b"") + more
        if first < length or first == 0:
            sql = "DELETE FROM chatcodec_messages WHERE conversation = ? AND position >= ?"
            yield Query(sql, (number, first))
        if rows:
            yield Insert(rows)
        if self._database.version > 1:
            columns |= {"sort_key": sort_key(id_of(key)), "updated_at": now()}
        settings = ", ".join(f"{name} = ?" for name in columns)
        sql = f"UPDATE chatcodec_conversations SET {settings} WHERE number = ?"
        yield Query(sql, (*columns.values(), number))

    def _position(
        self, conversation: _Conversation | None, key: str, before: str | None
    ) -> Steps[int]:
        """Where the first message with that id stands. With no id, the end."""
        if before is None:
            return 0 if conversation is None else conversation.length
        message_id = _text(before, "before")
        if conversation and (found := (yield from self._positions(conversation, message_id))):
            return min(found)
        raise self._database.error(f'"{key}" has no message with the id given as before')

    def _positions(self, conversation: _Conversation, message_id: str) -> Steps[list[int]]:
        sql = "SELECT conversation, position FROM chatcodec_messages WHERE id_hash = ?"
        rows = yield Query(sql, (_id_hash(conversation.number, message_id),))
        return [position for number, position in rows if number == conversation.number]

    def _messages(self, conversation: _Conversation, first: int, end: int) -> Steps[MessageList]:
        rows = yield Query(
            """SELECT data FROM chatcodec_messages
               WHERE conversation = ? AND position >= ? AND position < ? ORDER BY position""",
            (conversation.number, first, _MOST_ROWS if end == conversation.length else end),
        )
        damaged = f'"{conversation.key}" is damaged'
        try:
            # Every row is checked again, as anyone may have written to the database.
            messages = read_stored(b"[%b]" % b",".join([row[0] for row in rows]), True)
        except DecodeError as error:
            place = f"{error.path} of the rows from position {first}" if first else error.path
            raise self._database.error(f"{damaged}: {error.reason} at {place}") from None
        except TypeError:
            raise self._database.error(f"{damaged}: a row does not hold bytes") from None
        if len(messages) != end - first:
            reason = f"{damaged}: expected {end - first} messages, found {len(messages)}"
            raise self._database.error(reason)
        return messages

    def _decoded(self, key: str, metadata: bytes) -> dict[str, Any]:
        try:
            decoded = backend.decode_json(metadata)
        except (DecodeError, TypeError):
            decoded = None
        if not isinstance(decoded, dict):
            raise self._database.error(f'"{key}" is damaged: its metadata is not a JSON object')
        return decoded

    def _is_retry(
        self, conversation: _Conversation, batch: list[Message], expected: int
    ) -> Steps[bool]:
        """Whether the batch is stored, with one of its messages where that call would put it."""
        if expected > conversation.length:
            return False
        [first_added] = yield from self._messages(conversation, expected, expected + 1)
        if first_added.to_json() not in (message.to_json() for message in batch):
            return False
        return not (yield from self._not_yet_stored(conversation, batch))

    def _not_yet_stored(
        self, conversation: _Conversation, batch: list[Message]
    ) -> Steps[list[Message]]:
        hashes = [_id_hash(conversation.number, message.id) for message in batch]
        copies = yield from self._stored_copies(conversation.number, list(set(hashes)))
        removed = conversation.removed
        new: list[Message] = []
        for index, (id_hash, message) in enumerate(zip(hashes, batch, strict=True)):
            stored, data = copies.get(id_hash), message.to_json()
            if stored is not None and data not in stored:
                raise self._database.error(
                    f'"{conversation.key}" has a different message with the id of $[{index}]; '
                    "use replace() to change what is stored"
                )
            # Counted, so that a list that holds one message twice is stored as it is.
            if stored is not None and stored[data]:
                stored[data] -= 1
                continue
            # A removal can be undone: the message goes back to its place, with none stored before
            # it in the batch. Any other batch was loaded before the removal.
            if stored is None and removed and digest(data) in removed:
                place = conversation.length + index
                if len(new) != index or tombstone(place, data) not in removed:
                    raise self._database.error(
                        f'$[{index}] was removed from "{conversation.key}"; '
                        "load the conversation again, or use replace() to bring it back",
                        ConflictError,
                    )
            new.append(message)
        return new

    def _stored_copies(self, number: int, hashes: list[int]) -> Steps[dict[int, Counter[bytes]]]:
        copies: dict[int, Counter[bytes]] = defaultdict(Counter)
        for start in range(0, len(hashes), _IDS_PER_QUERY):
            some = hashes[start : start + _IDS_PER_QUERY]
            # Naming the conversation here would tempt the planner to scan all of its rows.
            sql = f"""SELECT conversation, id_hash, data FROM chatcodec_messages
                      WHERE id_hash IN ({", ".join("?" * len(some))})"""
            for conversation, id_hash, data in (yield Query(sql, some)):
                if conversation == number:
                    copies[id_hash][data] += 1
        return copies


def _key(conversation_id: object) -> str:
    """The id with JSON's ASCII escapes, which any database takes and a plain id does not need."""
    key = json.dumps(_text(conversation_id, "the conversation's id"))[1:-1]
    if len(key) > _LONGEST_KEY:
        raise ValueError(f"expected a conversation id of at most {_LONGEST_KEY} bytes as JSON")
    return key


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a string as {what}, found {type(value).__name__}")
    return value


def _count(value: int | None, name: str) -> int | None:
    if value is not None and (value := operator.index(value)) < 0:
        raise ValueError(f"expected {name} to be 0 or more, found {value}")
    return value


def _limit(limit: int | None) -> int:
    limit = _count(limit, "limit")
    return _MOST_ROWS if limit is None else min(limit, _MOST_ROWS)


def _id_hash(number: int, message_id: str) -> int:
    """Stands for an id within its conversation. Ids can be too long or too odd to index."""
    data = b"%d:%b" % (number, message_id.encode(errors="surrogatepass"))
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def _metadata_of(messages: object) -> bytes | None:
    if isinstance(messages, MessageList) and messages.metadata:
        return freeze(messages.metadata, "$.metadata")
    return None


def _merged(old: bytes | None, new: bytes | None) -> bytes | None:
    if old is None or new is None:
        return old or new
    merged: dict[str, Any] = backend.decode_json(old) | backend.decode_json(new)
    return backend.encode_json(merged)
