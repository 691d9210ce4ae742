"""The awaited store's connections to PostgreSQL, in psycopg's pool."""

import asyncio
from contextlib import suppress
from typing import Any, TypeVar

from chatcodec._extras import require
from chatcodec.store.database import Insert, Query, Row, Steps
from chatcodec.store.postgres import CONNECT_SECONDS, COPY, COPY_TYPES, Postgres, begin_statement

T = TypeVar("T")

_MOST_CONNECTIONS = 10


class Pool:
    def __init__(self, database: Postgres) -> None:
        self.loop = asyncio.get_running_loop()
        self._database = database
        self._psycopg = require("psycopg", "postgres")
        pools = require("psycopg_pool", "postgres")
        self._timeout = pools.PoolTimeout
        self._pool = pools.AsyncConnectionPool(
            kwargs=database.connection_arguments,
            min_size=1,
            max_size=_MOST_CONNECTIONS,
            timeout=CONNECT_SECONDS,
            reconnect_timeout=CONNECT_SECONDS,
            open=False,
        )
        # Calls queue here, for as long as it takes, so the pool's timeout is only for connecting.
        self._turns = asyncio.Semaphore(_MOST_CONNECTIONS)
        self._calls: set[asyncio.Task[Any]] = set()

    async def finish(self, steps: Steps[T], write: bool) -> T:
        """Run a started operation in one transaction."""
        # In a task of its own, which is cancelled only once, so that it always cleans up.
        call = asyncio.create_task(self._transaction(steps, write))
        self._calls.add(call)
        call.add_done_callback(self._forget)
        try:
            return await asyncio.shield(call)
        except asyncio.CancelledError:
            call.cancel()
            await asyncio.wait([call])
            raise

    async def close(self) -> None:
        if self.loop is asyncio.get_running_loop():
            await asyncio.gather(*self._calls, return_exceptions=True)
            await self._pool.close()
        elif self.loop.is_running():
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self.close(), self.loop))

    def _forget(self, call: asyncio.Task[Any]) -> None:
        self._calls.discard(call)
        if not call.cancelled():
            call.exception()  # A caller who was cancelled has no use for it.

    async def _transaction(self, steps: Steps[T], write: bool) -> T:
        async with self._turns:
            try:
                await self._pool.open()
                connection = await self._begun(write)
                try:
                    result = await _drive(connection, steps)
                    await connection.execute("COMMIT")
                    return result
                finally:
                    await self._give_back(connection)
            except self._timeout:
                reason = f"cannot connect within {CONNECT_SECONDS} seconds"
                raise self._database.error(reason) from None
            except self._psycopg.Error as error:
                self._database.report(error)
                raise

    async def _begun(self, write: bool) -> Any:
        # A pooled connection may have died while idle. Nothing was sent on it, so retrying is safe.
        tries = _MOST_CONNECTIONS
        while True:
            connection = await self._pool.getconn()
            try:
                # On Python 3.11, the pool swallows a cancellation that comes with the connection.
                if (call := asyncio.current_task()) and call.cancelling():
                    raise asyncio.CancelledError
                await connection.execute(begin_statement(write))
                return connection
            except BaseException as error:
                is_lost = connection.closed and isinstance(error, self._psycopg.Error)
                await self._give_back(connection)
                if not is_lost or (tries := tries - 1) < 0:
                    raise

    async def _give_back(self, connection: Any) -> None:
        states = self._psycopg.pq.TransactionStatus

        async def clean_up() -> None:
            if connection.pgconn.transaction_status in (states.INTRANS, states.INERROR):
                with suppress(self._psycopg.Error):
                    await connection.rollback()
            await self._pool.putconn(connection)

        cleaning = asyncio.create_task(clean_up())
        try:
            await asyncio.shield(cleaning)
        finally:
            await cleaning


async def _drive(connection: Any, steps: Steps[T]) -> T:
    rows: list[Row] = []
    while True:
        try:
            step = steps.send(rows)
        except StopIteration as end:
            result: T = end.value
            return result
        match step:
            case Query(sql, parameters):
                cursor = await connection.execute(sql.replace("?", "%s"), parameters, binary=True)
                rows = await cursor.fetchall() if cursor.description else []
            case Insert(new):
                async with connection.cursor() as cursor, cursor.copy(COPY) as copy:
                    copy.set_types(COPY_TYPES)
                    for row in new:
                        await copy.write_row(row)
