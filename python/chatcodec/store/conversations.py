"""The blocking store."""

import os
from collections.abc import Iterable
from threading import Event
from typing import Self, TypeVar

from chatcodec.history import MessageList
from chatcodec.history.items import MessageLike
from chatcodec.message import Message
from chatcodec.store.database import WRITE, Database, Insert, Query, Row, Steps
from chatcodec.store.operations import Entry, Operations

T = TypeVar("T")


class Store:
    """Conversations by id. Threads may share one; each process opens its own with `open_store`.

    `before` is always the id of one of the conversation's messages, and else a `StoreError`.
    """

    __module__ = "chatcodec.store"

    def __init__(self, database: Database) -> None:
        self._database = database
        self._operations = Operations(database)
        self._process = os.getpid()
        self._closed = False

    def append(
        self,
        conversation_id: str,
        messages: Iterable[MessageLike] | MessageLike,
        *,
        expect_length: int | None = None,
        expect_last: str | None = None,
    ) -> int:
        """Add the messages that the conversation lacks, all or none, and return how many.

        A message is known by its id, so repeating an append adds nothing, and a changed message
        with a stored id is a `StoreError`. A `MessageList`'s metadata is merged in, key by key.
        A length other than `expect_length`, or a last message whose id is not `expect_last`, is a
        `ConflictError`, unless this call is a repeat. So is a history with a removed message in it.
        """
        steps = self._operations.append(conversation_id, messages, expect_length, expect_last)
        return self._run(steps)

    def load(
        self, conversation_id: str, last: int | None = None, *, before: str | None = None
    ) -> MessageList:
        """The conversation or a page of it, with its metadata. An unknown one is empty."""
        return self._run(self._operations.load(conversation_id, last, before))

    def replace(self, conversation_id: str, messages: Iterable[MessageLike] | MessageLike) -> None:
        """Make these the whole conversation, in one step.

        A `MessageList` also replaces the metadata. Any other list leaves it as it is.
        """
        self._run(self._operations.replace(conversation_id, messages))

    def pop(self, conversation_id: str) -> Message | None:
        """Remove the last message and return it, or `None` if there is none."""
        return self._run(self._operations.pop(conversation_id))

    def truncate(self, conversation_id: str, *, before: str) -> int:
        """Remove that message and all after it, and return how many."""
        return self._run(self._operations.truncate(conversation_id, before))

    def fork(self, conversation_id: str, new_id: str, *, before: str | None = None) -> int:
        """Copy the conversation, or what precedes a message, and return the copy's length.

        A `new_id` that has messages or metadata is a `ConflictError`.
        """
        return self._run(self._operations.fork(conversation_id, new_id, before))

    def delete(self, conversation_id: str) -> bool:
        """Remove the conversation and its metadata, and return whether there was one."""
        return self._run(self._operations.delete(conversation_id))

    def conversations(
        self, *, prefix: str = "", after: str | None = None, limit: int | None = None
    ) -> list[str]:
        """The conversations' ids, sorted. For the next page, give the last one as `after`."""
        return self._run(self._operations.conversations(prefix, after, limit))

    def recent(self, *, prefix: str = "", limit: int | None = 50) -> list[Entry]:
        """The conversations that changed last, newest first."""
        return self._run(self._operations.recent(prefix, limit))

    def close(self) -> None:
        """Release the connection. Everything is saved already."""
        if os.getpid() == self._process:
            with self._database.lock:
                self._closed = True
                self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Store {self._database.name}>"

    def _run(self, steps: Steps[T]) -> T:
        return self._finish(steps, next(steps) is WRITE)

    def _finish(self, steps: Steps[T], write: bool, cancelled: Event | None = None) -> T:
        """Run a started operation. Another thread can undo it by setting `cancelled` in time."""
        database = self._database
        self._check_process()
        # A plain lock: with a wrapper, a signal could stop `with` from releasing it.
        with database.lock:
            if self._closed:
                raise database.error("the store is closed")
            with database.transaction(write=write, cancelled=cancelled):
                rows: list[Row] = []
                while cancelled is None or not cancelled.is_set():
                    try:
                        step = steps.send(rows)
                    except StopIteration as end:
                        result: T = end.value
                        return result
                    match step:
                        case Query(sql, parameters):
                            rows = database.run(sql, *parameters)
                        case Insert(new):
                            database.insert_messages(new)
                raise database.error("the call was cancelled")

    def _check_process(self) -> None:
        if os.getpid() != self._process:
            raise self._database.error("a store does not survive a fork; open one in each process")
