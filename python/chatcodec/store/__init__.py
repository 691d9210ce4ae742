"""Conversations in SQLite or PostgreSQL, one row per message."""

import asyncio
import os
import re

from chatcodec.store.asynchronous import AsyncStore
from chatcodec.store.conversations import Store
from chatcodec.store.database import ConflictError, StoreError
from chatcodec.store.operations import Entry
from chatcodec.store.pool import Pool
from chatcodec.store.postgres import Postgres
from chatcodec.store.sqlite import SQLite

__all__ = [
    "AsyncStore",
    "ConflictError",
    "Entry",
    "Store",
    "StoreError",
    "open_async_store",
    "open_store",
]

# `pathlib` leaves a URL with one slash.
_URL = re.compile(r"""[\s"']*[\w+.:-]{2,}:/""")
_KEYWORD_SETTINGS = re.compile(r"(^|[\s;])(host|dbname|password|pwd)\s*=", re.IGNORECASE)


def open_store(path_or_url: str | os.PathLike[str]) -> Store:
    """Open the store in a SQLite file or at a `postgresql://` URL, creating its tables if new."""
    name = os.fsdecode(path_or_url)
    if name.startswith(("postgresql://", "postgres://")):
        return Store(Postgres(name))
    # Taken as a path, these would put a password in a file's name or in an error.
    if _URL.match(name) or _KEYWORD_SETTINGS.search(name):
        raise StoreError(
            "expected a SQLite file's path or a postgresql:// URL, "
            "found another kind of connection string"
        )
    return Store(SQLite(name))


async def open_async_store(target: str | os.PathLike[str]) -> AsyncStore:
    """Open a store as `open_store` does, with methods to await."""
    blocking = await asyncio.to_thread(open_store, target)
    database = blocking._database
    if not isinstance(database, Postgres):
        return AsyncStore(blocking, None)
    # It connects again for a caller who cannot use the pool: one that blocks, or another loop.
    database.close()
    return AsyncStore(blocking, Pool(database))
