"""The store's operations, written once for both databases."""

import json
import operator
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager
from hashlib import blake2b
from typing import Any, NamedTuple, Self

from chatcodec._twin import twin
from chatcodec.codec.stored import as_messages, read_stored
from chatcodec.errors import DecodeError
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.values import freeze
from chatcodec.store.database import Database, Transaction

# PostgreSQL indexes keys of up to about 2,700 bytes.
_LONGEST_KEY = 2000
# Older builds of SQLite bind at most 999 parameters.
_IDS_PER_QUERY = 500


class _Conversation(NamedTuple):
    number: int
    length: int
    metadata: bytes | None


class Store:
    """Conversations by id. Threads may share one; each process opens its own with `open_store`."""

    __module__ = "chatcodec.store"

    def __init__(self, database: Database) -> None:
        self._database = database
        self._process = os.getpid()
        self._closed = False

    def append(self, conversation_id: str, messages: Iterable[Message] | Message) -> int:
        """Add the messages that the conversation lacks, all or none, and return how many.

        A message is known by its id, so repeating an append adds nothing, and a changed message
        with a stored id is a `StoreError`. A `MessageList`'s metadata is merged in, key by key.
        """
        key, batch, metadata = _key(conversation_id), _listed(messages), _metadata_of(messages)
        with self._turn(), self._transaction(write=True) as database:
            if not batch and not metadata:
                return 0
            conversation = self._claim(key)
            new = self._not_yet_stored(conversation, batch, key) if conversation.length else batch
            self._insert(conversation.number, conversation.length, new)
            database.run(
                "UPDATE chatcodec_conversations SET length = ?, metadata = ? WHERE number = ?",
                conversation.length + len(new),
                _merged(conversation.metadata, metadata),
                conversation.number,
            )
        return len(new)

    def load(self, conversation_id: str, last: int | None = None) -> MessageList:
        """The conversation or its `last` messages, with its metadata. An unknown one is empty."""
        key = _key(conversation_id)
        if last is not None and operator.index(last) < 0:
            raise ValueError(f"expected last to be 0 or more, found {last}")
        with self._turn(), self._transaction(write=False) as database:
            conversation = self._find(key)
            if conversation is None:
                return MessageList()
            first = 0 if last is None else max(conversation.length - int(last), 0)
            rows = database.run(
                """SELECT data FROM chatcodec_messages
                   WHERE conversation = ? AND position >= ? ORDER BY position""",
                conversation.number,
                first,
            )
        try:
            # Every row is checked again, as anyone may have written to the database.
            messages = read_stored(b"[%b]" % b",".join([row[0] for row in rows]), True)
            if conversation.metadata is not None:
                messages.metadata = twin.decode_json(conversation.metadata)
        except DecodeError as error:
            place = f"{error.path} of the rows from position {first}" if first else error.path
            raise self._database.error(f'"{key}" is damaged: {error.reason} at {place}') from None
        except TypeError:
            raise self._database.error(f'"{key}" is damaged: a row does not hold bytes') from None
        if len(messages) != conversation.length - first:
            wanted = conversation.length - first
            reason = f'"{key}" is damaged: expected {wanted} messages, found {len(messages)}'
            raise self._database.error(reason)
        return messages

    def replace(self, conversation_id: str, messages: Iterable[Message] | Message) -> None:
        """Make these the whole conversation, in one step.

        A `MessageList` also replaces the metadata. Any other list leaves it as it is.
        """
        key, batch, metadata = _key(conversation_id), _listed(messages), _metadata_of(messages)
        with self._turn(), self._transaction(write=True) as database:
            number, _, old_metadata = self._claim(key)
            database.run("DELETE FROM chatcodec_messages WHERE conversation = ?", number)
            self._insert(number, 0, batch)
            database.run(
                "UPDATE chatcodec_conversations SET length = ?, metadata = ? WHERE number = ?",
                len(batch),
                metadata if isinstance(messages, MessageList) else old_metadata,
                number,
            )

    def delete(self, conversation_id: str) -> bool:
        """Remove the conversation and its metadata, and return whether there was one."""
        key = _key(conversation_id)
        with self._turn(), self._transaction(write=True) as database:
            if self._find(key) is None:
                return False
            number = self._claim(key).number
            database.run("DELETE FROM chatcodec_messages WHERE conversation = ?", number)
            database.run("DELETE FROM chatcodec_conversations WHERE number = ?", number)
        return True

    def conversations(self) -> list[str]:
        """The conversations' ids, sorted."""
        with self._turn(), self._transaction(write=False) as database:
            rows = database.run("SELECT id FROM chatcodec_conversations")
        return sorted(json.loads(f'"{key}"') for (key,) in rows)

    def close(self) -> None:
        """Release the connection. Everything is saved already."""
        if os.getpid() == self._process:
            with self._turn():
                self._closed = True
                self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Store {self._database.name}>"

    def _turn(self) -> AbstractContextManager[object]:
        """The bare lock, which no interruption can keep a `with` from releasing."""
        if os.getpid() != self._process:
            raise self._database.error("a store does not survive a fork; open one in each process")
        return self._database.lock

    def _transaction(self, *, write: bool) -> Transaction:
        if self._closed:
            raise self._database.error("the store is closed")
        return self._database.transaction(write=write)

    def _find(self, key: str) -> _Conversation | None:
        sql = "SELECT number, length, metadata FROM chatcodec_conversations WHERE id = ?"
        rows = self._database.run(sql, key)
        return _Conversation(*rows[0]) if rows else None

    def _claim(self, key: str) -> _Conversation:
        """Create the conversation if it is new, and make its other writers wait."""
        self._database.run(
            """INSERT INTO chatcodec_conversations (id, length) VALUES (?, 0)
               ON CONFLICT (id) DO UPDATE SET length = chatcodec_conversations.length""",
            key,
        )
        conversation = self._find(key)
        assert conversation is not None
        return conversation

    def _insert(self, number: int, first: int, messages: list[Message]) -> None:
        self._database.insert_messages(
            (number, position, _id_hash(number, message), message.to_json())
            for position, message in enumerate(messages, first)
        )

    def _not_yet_stored(
        self, conversation: _Conversation, batch: list[Message], key: str
    ) -> list[Message]:
        hashes = [_id_hash(conversation.number, message) for message in batch]
        copies = self._stored_copies(conversation.number, list(set(hashes)))
        new = []
        for index, (id_hash, message) in enumerate(zip(hashes, batch, strict=True)):
            stored, data = copies.get(id_hash), message.to_json()
            if stored is not None and data not in stored:
                raise self._database.error(
                    f'"{key}" has a different message with the id of $[{index}]; '
                    "use replace() to change what is stored"
                )
            # Counted, so that a list that holds one message twice is stored as it is.
            if stored is not None and stored[data]:
                stored[data] -= 1
            else:
                new.append(message)
        return new

    def _stored_copies(self, number: int, hashes: list[int]) -> dict[int, Counter[bytes]]:
        copies: dict[int, Counter[bytes]] = defaultdict(Counter)
        for start in range(0, len(hashes), _IDS_PER_QUERY):
            some = hashes[start : start + _IDS_PER_QUERY]
            # Naming the conversation here would tempt the planner to scan all of its rows.
            sql = f"""SELECT conversation, id_hash, data FROM chatcodec_messages
                      WHERE id_hash IN ({", ".join("?" * len(some))})"""
            for conversation, id_hash, data in self._database.run(sql, *some):
                if conversation == number:
                    copies[id_hash][data] += 1
        return copies


def _key(conversation_id: object) -> str:
    """The id with JSON's ASCII escapes, which any database takes and a plain id does not need."""
    if not isinstance(conversation_id, str):
        found = type(conversation_id).__name__
        raise TypeError(f"expected a string as the conversation's id, found {found}")
    key = json.dumps(conversation_id)[1:-1]
    if len(key) > _LONGEST_KEY:
        raise ValueError(f"expected a conversation id of at most {_LONGEST_KEY} bytes as JSON")
    return key


def _id_hash(number: int, message: Message) -> int:
    """Stands for an id within its conversation. Ids can be too long or too odd to index."""
    data = b"%d:%b" % (number, message.id.encode(errors="surrogatepass"))
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def _listed(messages: object) -> list[Message]:
    return as_messages(messages)


def _metadata_of(messages: object) -> bytes | None:
    if isinstance(messages, MessageList) and messages.metadata:
        return freeze(messages.metadata, "$.metadata")
    return None


def _merged(old: bytes | None, new: bytes | None) -> bytes | None:
    if old is None or new is None:
        return old or new
    merged: dict[str, Any] = twin.decode_json(old) | twin.decode_json(new)
    return twin.encode_json(merged)
