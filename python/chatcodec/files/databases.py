"""Reads the sessions in an agent's SQLite database, which may be in use, and changes nothing."""

import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from chatcodec._backend import current_backend
from chatcodec.codec.data_sets import Record
from chatcodec.declarations import DECLARATIONS
from chatcodec.errors import DecodeError, FormatError
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.log import Log
from chatcodec.formats.table import format_named
from chatcodec.framing.damage import warn

_TABLES = {name: set(it.files.tables) for name, it in DECLARATIONS.items() if it.files.tables}
_UNREAD = [table for it in DECLARATIONS.values() for table in it.files.unread_tables]


def database_records(path: str | None, chunks: Iterable[bytes]) -> Iterator[Record]:
    """Each session. Without a `path` to open in place, the chunks are copied to a file."""
    with ExitStack() as stack:
        if path is None:
            path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "copy.db")
            with open(path, "wb") as copy:
                copy.writelines(chunks)
        real = Path(path).resolve()
        # SQLite would create the log's files even to read. With none, no program has it open.
        is_idle = not any(os.path.exists(f"{real}{ending}") for ending in ("-wal", "-journal"))
        modified = real.stat().st_mtime_ns
        uri = f"{real.as_uri()}?{'immutable=1' if is_idle else 'mode=ro'}"
        try:
            connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
            for number, session in enumerate(_sessions(stack.enter_context(closing(connection)))):
                if is_idle and real.stat().st_mtime_ns != modified:
                    error = DecodeError("the database was changed while it was being read")
                    raise error._advise("read it again")
                yield Record(current_backend.encode_json(session), number)
        except (sqlite3.Error, UnicodeDecodeError) as cause:
            error = DecodeError(f"expected a whole SQLite database, found a fault ({cause})")
            raise error._of_kind("damaged_container") from None


def _found_newer(table: str) -> DecodeError:
    return FormatError(f"the newer table {table} is not read; export its sessions as JSON")


def _sessions(connection: sqlite3.Connection) -> Iterator[Json]:
    # One transaction gives one state of the database, whatever is written meanwhile.
    connection.execute("BEGIN")
    listed = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    present = {name for (name,) in listed}
    format = next((name for name, tables in _TABLES.items() if tables <= present), None)
    unread = [table for table in _UNREAD if table in present]
    if format is None and unread:
        raise _found_newer(unread[0])._of_kind("unread")
    if format is None:
        error = FormatError("expected an agent's sessions, found another SQLite database", "$")
        raise error._advise("if chatcodec wrote it, open it as a store")
    for table in unread:
        warn(_found_newer(table), "left out any sessions in it")

    def authorize(action: int, table: str | None, *details: object) -> int:
        """The same file has the user's credentials."""
        is_allowed = action == sqlite3.SQLITE_SELECT or (
            action == sqlite3.SQLITE_READ and table in _TABLES[format]
        )
        return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY

    def select(query: str, *parameters: object) -> Iterator[Json]:
        rows = connection.execute(query, parameters)
        names = [column[0] for column in rows.description]
        for row in rows:
            values = (it.decode() if isinstance(it, bytes) else it for it in row)
            yield dict(zip(names, values, strict=True))

    connection.set_authorizer(authorize)
    log = format_named(format)
    assert isinstance(log, Log)
    return log.read_database(select)
