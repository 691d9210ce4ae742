"""What the store needs from a database, and the schema that both databases share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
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

    @abstractmethod
    def transaction(self, *, write: bool) -> AbstractContextManager[None]:
        """All or nothing. A reader sees one moment. The driver's errors become `StoreError`."""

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
