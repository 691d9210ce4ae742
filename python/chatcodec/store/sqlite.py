"""The store's connection to a SQLite file."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar
from weakref import WeakSet

from chatcodec.store.database import Database, Row
from chatcodec.store.schema import prepare

_WAIT_SECONDS = 60
# SQLite's own wait for a lock cannot be interrupted, so it is kept short and repeated.
_WAIT_SLICE_SECONDS = 0.1
_SMALLEST_DATABASE = 512
_NOT_SQLITE = "expected a chatcodec store, found a file that is not a SQLite database"


class SQLite(Database):
    column_types: ClassVar = {"serial": "INTEGER PRIMARY KEY", "bytes": "BLOB"}

    def __init__(self, path: str) -> None:
        super().__init__()
        self.name = path
        self._file: str | bytes = path
        self._process = os.getpid()
        self._connection: Any = None
        self._check_path()
        with self.lock:
            _FORKS.watch(self)
            try:
                prepare(self)
                self._use_write_ahead_log()
                # Whole, since the directory may change. Empty for a database in memory.
                self._file = self.run("SELECT CAST(file AS BLOB) FROM pragma_database_list")[0][0]
            except BaseException as error:
                self.close()
                self.report(error)
                raise

    def __del__(self) -> None:
        # The driver's connection is in a cycle, and would stay open, unwatched, until a collection.
        if self._process == os.getpid():
            self.close()

    def begin(self, write: bool) -> None:
        if self._connection is None:
            connection = sqlite3.connect(
                self._file,
                timeout=_WAIT_SLICE_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            self._execute(connection, "PRAGMA synchronous = FULL")
            # Without it, macOS syncs only as far as the drive's cache. Other systems ignore it.
            self._execute(connection, "PRAGMA fullfsync = ON")
            self._connection = connection
        # A writer that began as a reader would fail instead of waiting its turn.
        self.run("BEGIN IMMEDIATE" if write else "BEGIN")

    def abandon(self) -> None:
        if self._connection is not None:
            self._connection.rollback()

    def report(self, error: BaseException) -> None:
        if isinstance(error, sqlite3.Error):
            name = getattr(error, "sqlite_errorname", "")
            reason = _NOT_SQLITE if name == "SQLITE_NOTADB" else str(error)
            raise self.error(reason, is_denial=name.startswith("SQLITE_READONLY")) from error

    def run(self, sql: str, *parameters: object) -> list[Row]:
        return self._execute(self._connection, sql, parameters)

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        self._connection.executemany(sql, rows)

    def insert_messages(self, rows: Iterable[Row]) -> None:
        self.run_many("INSERT INTO chatcodec_messages VALUES (?, ?, ?, ?)", rows)

    def tables(self, ours: Sequence[str]) -> list[str]:
        return [name for (name,) in self.run("SELECT name FROM sqlite_master")]

    def lock_schema(self) -> None:
        """A write transaction has the whole file already."""

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def leave_file(self) -> None:
        """Disconnect until the next transaction."""
        if self._file and self._process == os.getpid():
            self.close()

    def is_inherited_at(self, path: str) -> bool:
        """Whether this is another process's connection to that file."""
        if self._process == os.getpid() or self._connection is None:
            return False
        return os.path.realpath(os.fsdecode(self._file)) == os.path.realpath(path)

    def _check_path(self) -> None:
        # SQLite would take an empty name for a database that vanishes when it is closed.
        if not self.name or os.path.isdir(self.name):
            raise self.error("expected a file's path, found a directory or no name")
        if not os.path.isdir(os.path.dirname(self.name) or "."):
            raise self.error("the directory does not exist")
        # SQLite would take a one-byte file for an empty one, and overwrite it.
        if os.path.isfile(self.name) and 0 < os.path.getsize(self.name) < _SMALLEST_DATABASE:
            raise self.error(_NOT_SQLITE)

    def _use_write_ahead_log(self) -> None:
        """Let readers and a writer work at once."""
        try:
            self.run("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_READONLY"):
                raise

    def _execute(self, connection: Any, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Run a statement, waiting for the file's lock until time is up or the caller has left."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                rows: list[Row] = connection.execute(sql, parameters).fetchall()
                return rows
            except sqlite3.OperationalError as error:
                is_busy = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                is_cancelled = self.cancelled is not None and self.cancelled.is_set()
                if not is_busy or is_cancelled or time.monotonic() > deadline:
                    raise
            # For some locks, such as that of a change of journal mode, SQLite does not wait at all.
            time.sleep(0.001)


class _ForkGuard:
    """Closes every connection before a fork.

    A child inherits SQLite's record of its locks on a file, but not the locks. Even a connection
    of its own then takes none, so the parent, closing, deletes the log that the child writes to.
    """

    def __init__(self) -> None:
        self._databases: WeakSet[SQLite] = WeakSet()
        self._lock = threading.Lock()
        self._held: list[SQLite] = []
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._close_all, after_in_parent=self._release, after_in_child=self._release
            )

    def watch(self, database: SQLite) -> None:
        with self._lock:
            # A server written in C may fork without telling Python.
            if any(other.is_inherited_at(database.name) for other in self._databases):
                raise database.error(
                    "this process was forked while the store was open; close it before the fork"
                )
            self._databases.add(database)

    def _close_all(self) -> None:
        self._lock.acquire()
        for database in list(self._databases):
            if database.lock.acquire(timeout=_WAIT_SECONDS):
                self._held.append(database)
                database.leave_file()

    def _release(self) -> None:
        while self._held:
            self._held.pop().lock.release()
        self._lock.release()


_FORKS = _ForkGuard()
