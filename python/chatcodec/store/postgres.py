"""The store's connection to PostgreSQL, through psycopg 3."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from chatcodec._extras import require
from chatcodec.store.database import Database, Row, StoreError
from chatcodec.store.schema import prepare

CONNECT_SECONDS = 10
COPY = "COPY chatcodec_messages FROM STDIN (FORMAT BINARY)"
COPY_TYPES = ("int8", "int8", "int8", "bytea")
# No such right, and a transaction that may only read, as on a replica.
_DENIALS = ("42501", "25006")
_CANCEL_SECONDS = 2
_SCHEMA_LOCK = int.from_bytes(b"chatcode")
# libpq would take the rest of a password with a raw @ or / for a host or a database, and quote it.
_STRAY_AT_SIGN = re.compile(r"\w+://(?:[^@/]*@)?+[^?]*@")


class Postgres(Database):
    column_types: ClassVar = {
        "serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        "bytes": "BYTEA",
    }
    row_lock = "FOR UPDATE"

    def __init__(self, url: str) -> None:
        super().__init__()
        self._psycopg = require("psycopg", "postgres")
        settings = self._read_url(url)
        self.name = _describe(settings)
        # Prepared statements break behind a pooler, and keep plans made for an empty table.
        self.connection_arguments = settings | {"autocommit": True, "prepare_threshold": None}
        self._connection = self._connect()
        try:
            prepare(self)
        except BaseException:
            self.close()
            raise

    def begin(self, write: bool) -> None:
        begin = begin_statement(write)
        try:
            self.run(begin)
        except self._psycopg.Error:
            if not self._connection.closed:
                raise
            # The connection was lost before this transaction began, so retrying is safe.
            self._connection = self._connect()
            self.run(begin)

    def abandon(self) -> None:
        connection, states = self._connection, self._psycopg.pq.TransactionStatus
        state = connection.pgconn.transaction_status
        if state == states.IDLE and not connection.lock.locked():
            return
        # Closing rolls back, even if the driver was stopped halfway through an exchange.
        # Without the cancellation, the server would go on waiting or working, and hold its locks.
        try:
            if state == states.ACTIVE:
                with suppress(self._psycopg.Error):
                    connection.cancel_safe(timeout=_CANCEL_SECONDS)
        finally:
            connection.close()

    def report(self, error: BaseException) -> None:
        if isinstance(error, self._psycopg.Error):
            raise self.error(_first_line(error), is_denial=error.sqlstate in _DENIALS) from None

    def run(self, sql: str, *parameters: object) -> list[Row]:
        cursor = self._connection.execute(sql.replace("?", "%s"), parameters, binary=True)
        rows: list[Row] = cursor.fetchall() if cursor.description else []
        return rows

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        with self._connection.cursor() as cursor:
            cursor.executemany(sql.replace("?", "%s"), rows)

    def insert_messages(self, rows: Iterable[Row]) -> None:
        with self._connection.cursor() as cursor, cursor.copy(COPY) as copy:
            copy.set_types(COPY_TYPES)
            for row in rows:
                copy.write_row(row)

    def tables(self, ours: Sequence[str]) -> list[str]:
        sql = """SELECT relname::text FROM pg_class
                 WHERE relname = ANY(?) AND pg_table_is_visible(oid)"""
        return [name for (name,) in self.run(sql, list(ours))]

    def lock_schema(self) -> None:
        self.run("SELECT pg_advisory_xact_lock(?)", _SCHEMA_LOCK)

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> Any:
        try:
            return self._psycopg.connect(**self.connection_arguments)
        except (self._psycopg.Error, UnicodeError) as error:
            reason = _first_line(error)
        # Raised out here, it has no link to the driver's error, which holds the password.
        raise self.error(f"cannot connect: {reason}")

    def _read_url(self, url: str) -> dict[str, Any]:
        settings: dict[str, Any] | None = None
        if not _STRAY_AT_SIGN.match(url):
            # The driver's error quotes the URL.
            with suppress(self._psycopg.Error, UnicodeError):
                settings = self._psycopg.conninfo.conninfo_to_dict(url)
        if settings is None or _is_misread(settings):
            raise StoreError(
                "expected a URL like postgresql://user:password@host:port/database, "
                "with any @, /, % or space in its parts percent-encoded"
            )
        if "PGCONNECT_TIMEOUT" not in os.environ:
            settings.setdefault("connect_timeout", CONNECT_SECONDS)
        return settings | {"client_encoding": "UTF8"}


def begin_statement(write: bool) -> str:
    # Writers queue on a conversation's row, and must then see what was done before them.
    return f"BEGIN ISOLATION LEVEL {'READ COMMITTED' if write else 'REPEATABLE READ, READ ONLY'}"


def _is_misread(settings: dict[str, Any]) -> bool:
    """Whether a typing slip may have left the password in a setting that errors quote."""
    others = (str(value) for key, value in settings.items() if key != "password")
    has_stray_setting = any("password=" in value.lower() for value in others)
    return has_stray_setting or not re.fullmatch(r"[\d,]*", settings.get("port", ""))


def _describe(settings: dict[str, Any]) -> str:
    port = f":{settings['port']}" if settings.get("port") else ""
    return f"postgresql://{settings.get('host', '')}{port}/{settings.get('dbname', '')}"


def _first_line(error: BaseException) -> str:
    # Later lines may quote a row.
    return str(error).partition("\n")[0]
