"""What the store needs from a database, and the schema that both databases share."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from chatcodec.errors import ChatCodecError

SCHEMA_VERSION = 1

Row = tuple[Any, ...]

# Messages are bytes: PostgreSQL's `text` and `jsonb` refuse NUL and lone surrogates.
_TABLES = {
    "chatcodec_schema": "version INTEGER NOT NULL",
    "chatcodec_conversations": """
        number {serial},
        id TEXT NOT NULL UNIQUE,
        length BIGINT NOT NULL,
        metadata {bytes}""",
    "chatcodec_messages": """
        conversation BIGINT NOT NULL,
        position BIGINT NOT NULL,
        id_hash BIGINT NOT NULL,
        data {bytes} NOT NULL,
        PRIMARY KEY (conversation, position)""",
}
_INDEX = "CREATE INDEX chatcodec_messages_by_id ON chatcodec_messages (id_hash)"
TABLE_NAMES = tuple(_TABLES)


class StoreError(ChatCodecError):
    """A store cannot be opened or used. The text never holds a password or a message."""

    __module__ = "chatcodec.store"


class Database(ABC):
    """One connection. SQL marks its parameters with `?`, and runs inside `transaction`."""

    name: str
    column_types: ClassVar[dict[str, str]]

    def __init__(self) -> None:
        # Held by the thread whose turn it is.
        self.lock = threading.Lock()

    @abstractmethod
    def begin(self, write: bool) -> None:
        """Start a transaction, connecting again if need be. A reader sees one moment."""

    @abstractmethod
    def abandon(self) -> None:
        """Undo the open transaction, if there is one, at whatever point it was left."""

    @abstractmethod
    def report(self, error: BaseException) -> None:
        """Raise a `StoreError` if this error is the driver's."""

    @abstractmethod
    def run(self, sql: str, *parameters: object) -> list[Row]: ...

    @abstractmethod
    def insert_messages(self, rows: Iterable[Row]) -> None: ...

    @abstractmethod
    def tables(self) -> Sequence[str]:
        """The tables that are ours, or that stand in the way of ours."""

    @abstractmethod
    def lock_schema(self) -> None:
        """Keep others from creating the tables until this write transaction ends."""

    @abstractmethod
    def close(self) -> None: ...

    def transaction(self, *, write: bool) -> "Transaction":
        return Transaction(self, write)

    def error(self, reason: str) -> StoreError:
        return StoreError(f"{self.name}: {reason}")

    def prepare(self) -> None:
        """Check the schema, or create it if there is none."""
        # Looking first lets a user who may only read open a store.
        with self.transaction(write=False):
            if self._has_schema():
                return
        with self.transaction(write=True):
            self.lock_schema()
            if not self._has_schema():
                for table, columns in _TABLES.items():
                    self.run(f"CREATE TABLE {table} ({columns.format(**self.column_types)})")
                self.run(_INDEX)
                self.run("INSERT INTO chatcodec_schema VALUES (?)", SCHEMA_VERSION)

    def _has_schema(self) -> bool:
        tables = self.tables()
        if not tables:
            return False
        if "chatcodec_schema" not in tables:
            raise self.error("expected a chatcodec store, found a database with other tables")
        match self.run("SELECT * FROM chatcodec_schema"):
            case [(int(version), *_)] if version > SCHEMA_VERSION:
                raise self.error(
                    f"expected schema version {SCHEMA_VERSION}, found the newer version {version}; "
                    "upgrade chatcodec"
                )
            case [(version,)] if version == SCHEMA_VERSION and set(TABLE_NAMES) <= set(tables):
                return True
            case _:
                raise self.error("expected a chatcodec store, found only a part of its schema")


class Transaction:
    """All or nothing, also if a signal's handler raises at any point.

    A generator would not do: one that is left suspended runs its clean-up when it is collected,
    which may be in the middle of a later transaction.
    """

    def __init__(self, database: Database, write: bool) -> None:
        self._database, self._write = database, write

    def __enter__(self) -> Database:
        try:
            # The last one's clean-up may itself have been interrupted.
            self._database.abandon()
            self._database.begin(self._write)
        except BaseException as error:
            self._give_up(error)
            raise
        return self._database

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            self._give_up(error)
            return
        try:
            self._database.run("COMMIT")
        except BaseException as failure:
            self._give_up(failure)
            raise

    def _give_up(self, error: BaseException) -> None:
        self._database.abandon()
        self._database.report(error)
