"""What the store needs from a database."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

from chatcodec.errors import ChatCodecError

T = TypeVar("T")
Row = tuple[Any, ...]


class Query(NamedTuple):
    sql: str
    parameters: Sequence[object] = ()


class Insert(NamedTuple):
    """New rows of the messages' table."""

    rows: Iterable[Row]


# An operation yields `READ` or `WRITE`, and then statements, and is sent each one's rows.
Steps: TypeAlias = Generator[bool | Query | Insert, list[Row], T]
READ, WRITE = False, True


class StoreError(ChatCodecError):
    """A store cannot be opened or used. The text never holds a password or a message."""

    __module__ = "chatcodec.store"

    # The database refused for want of a right to write.
    _is_denial = False


class ConflictError(StoreError):
    """A conversation is not as the call expected it, as when another writer came first."""

    __module__ = "chatcodec.store"


class Database(ABC):
    """One connection. SQL marks its parameters with `?`, and runs inside `transaction`."""

    name: str
    column_types: ClassVar[dict[str, str]]
    # What a SELECT ends in, to make the row's other writers wait.
    row_lock: ClassVar[str] = ""
    version = 0

    def __init__(self) -> None:
        # Held by the thread whose turn it is.
        self.lock = threading.Lock()
        # Set by another thread if the current transaction's caller no longer waits for it.
        self.cancelled: threading.Event | None = None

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
    def run_many(self, sql: str, rows: Iterable[Row]) -> None: ...

    @abstractmethod
    def insert_messages(self, rows: Iterable[Row]) -> None: ...

    @abstractmethod
    def tables(self, ours: Sequence[str]) -> Sequence[str]:
        """The tables that are ours, or that stand in the way of ours."""

    @abstractmethod
    def lock_schema(self) -> None:
        """Keep others from changing the tables until this write transaction ends."""

    @abstractmethod
    def close(self) -> None: ...

    def transaction(
        self, *, write: bool, cancelled: threading.Event | None = None
    ) -> "Transaction":
        self.cancelled = cancelled
        return Transaction(self, write)

    def error(
        self, reason: str, kind: type[StoreError] = StoreError, *, is_denial: bool = False
    ) -> StoreError:
        error = kind(f"{self.name}: {reason}")
        error._is_denial = is_denial
        return error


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
