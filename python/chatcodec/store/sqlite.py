"""The store's connection to a SQLite file."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar

from chatcodec.store.database import Database, Row

_WAIT_SECONDS = 60
_SMALLEST_DATABASE = 512
_NOT_SQLITE = "expected a chatcodec store, found a file that is not a SQLite database"


class SQLite(Database):
    column_types: ClassVar = {"serial": "INTEGER PRIMARY KEY", "bytes": "BLOB"}

    def __init__(self, path: str) -> None:
        self.name = path
        self._check_path()
        with self._reporting():
            self._connection = sqlite3.connect(
                path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self.prepare()
            with self._reporting():
                self._use_write_ahead_log()
                self.run("PRAGMA synchronous = FULL")
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        with self._reporting():
            try:
                # A writer that began as a reader would fail instead of waiting its turn.
                self.run("BEGIN IMMEDIATE" if write else "BEGIN")
                yield
                self.run("COMMIT")
            except BaseException:
                self._connection.rollback()
                raise

    def run(self, sql: str, *parameters: object) -> list[Row]:
        return self._connection.execute(sql, parameters).fetchall()

    def insert_messages(self, rows: Iterable[Row]) -> None:
        self._connection.executemany("INSERT INTO chatcodec_messages VALUES (?, ?, ?, ?)", rows)

    def tables(self) -> list[str]:
        return [name for (name,) in self.run("SELECT name FROM sqlite_master")]

    def lock_schema(self) -> None:
        """A write transaction has the whole file already."""

    def close(self) -> None:
        self._connection.close()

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
        """Let readers and a writer work at once. SQLite does not wait for this change's lock."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                self.run("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname.startswith("SQLITE_READONLY"):
                    return
                busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not busy or time.monotonic() > deadline:
                    raise
            time.sleep(0.01)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            foreign = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB
            raise self.error(_NOT_SQLITE if foreign else str(error)) from error
