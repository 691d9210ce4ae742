"""The awaited store: PostgreSQL through a pool, and SQLite in a thread of its own."""

import asyncio
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Self, TypeVar

from chatcodec.history import MessageList
from chatcodec.history.items import MessageLike
from chatcodec.message import Message
from chatcodec.store.conversations import Store
from chatcodec.store.database import WRITE, Steps
from chatcodec.store.operations import Entry
from chatcodec.store.pool import Pool

T = TypeVar("T")


class AsyncStore:
    """`Store`'s methods, awaited. Many tasks may share one, from `open_async_store`."""

    __module__ = "chatcodec.store"

    def __init__(self, blocking: Store, pool: Pool | None) -> None:
        self._blocking = blocking
        self._operations = blocking._operations
        self._pool = pool
        # Waiting for the database's lock must not use up the loop's own threads.
        self._thread = ThreadPoolExecutor(1, "chatcodec-store")
        self._closed = False

    async def append(
        self,
        conversation_id: str,
        messages: Iterable[MessageLike] | MessageLike,
        *,
        expect_length: int | None = None,
        expect_last: str | None = None,
    ) -> int:
        """Add the messages that the conversation lacks, all or none, and return how many."""
        steps = self._operations.append(conversation_id, messages, expect_length, expect_last)
        return await self._run(steps)

    async def load(
        self, conversation_id: str, last: int | None = None, *, before: str | None = None
    ) -> MessageList:
        """The conversation or a page of it, with its metadata. An unknown one is empty."""
        return await self._run(self._operations.load(conversation_id, last, before))

    async def replace(
        self, conversation_id: str, messages: Iterable[MessageLike] | MessageLike
    ) -> None:
        """Make these the whole conversation, in one step."""
        await self._run(self._operations.replace(conversation_id, messages))

    async def pop(self, conversation_id: str) -> Message | None:
        """Remove the last message and return it, or `None` if there is none."""
        return await self._run(self._operations.pop(conversation_id))

    async def truncate(self, conversation_id: str, *, before: str) -> int:
        """Remove that message and all after it, and return how many."""
        return await self._run(self._operations.truncate(conversation_id, before))

    async def fork(self, conversation_id: str, new_id: str, *, before: str | None = None) -> int:
        """Copy the conversation, or what precedes a message, and return the copy's length."""
        return await self._run(self._operations.fork(conversation_id, new_id, before))

    async def delete(self, conversation_id: str) -> bool:
        """Remove the conversation and its metadata, and return whether there was one."""
        return await self._run(self._operations.delete(conversation_id))

    async def conversations(
        self, *, prefix: str = "", after: str | None = None, limit: int | None = None
    ) -> list[str]:
        """The conversations' ids, sorted. For the next page, give the last one as `after`."""
        return await self._run(self._operations.conversations(prefix, after, limit))

    async def recent(self, *, prefix: str = "", limit: int | None = 50) -> list[Entry]:
        """The conversations that changed last, newest first."""
        return await self._run(self._operations.recent(prefix, limit))

    async def close(self) -> None:
        """Let the calls that have begun finish, and release the connections."""
        if self._closed or os.getpid() != self._blocking._process:
            return
        self._closed = True
        closing = asyncio.wrap_future(self._thread.submit(self._blocking.close))
        self._thread.shutdown(wait=False)
        await asyncio.shield(asyncio.gather(closing, *([self._pool.close()] if self._pool else [])))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<AsyncStore {self._blocking._database.name}>"

    async def _run(self, steps: Steps[T]) -> T:
        write = next(steps) is WRITE
        self._blocking._check_process()
        if self._closed:
            raise self._blocking._database.error("the store is closed")
        if self._pool is not None and self._pool.loop is asyncio.get_running_loop():
            return await self._pool.finish(steps, write)
        cancelled = Event()
        try:
            call = self._thread.submit(self._blocking._finish, steps, write, cancelled)
            return await asyncio.wrap_future(call)
        finally:
            cancelled.set()


def run_blocking(store: Store | AsyncStore, steps: Steps[T]) -> T:
    """For adapters, which take either kind of store."""
    return (store._blocking if isinstance(store, AsyncStore) else store)._run(steps)


async def run_awaited(store: Store | AsyncStore, steps: Steps[T]) -> T:
    """For adapters, which take either kind of store."""
    if isinstance(store, AsyncStore):
        return await store._run(steps)
    write, cancelled = next(steps) is WRITE, Event()
    try:
        return await asyncio.to_thread(store._finish, steps, write, cancelled)
    finally:
        cancelled.set()


def checked_store(store: Store | AsyncStore) -> Store | AsyncStore:
    if not isinstance(store, Store | AsyncStore):
        raise TypeError(
            "expected a store from open_store() or `await open_async_store()`, "
            f"found {type(store).__name__}"
        )
    return store
