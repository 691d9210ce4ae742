"""The tables that both databases share, and the way from each older version to this one."""

import json
import time
from datetime import UTC, datetime, timedelta

from chatcodec._backend import backend
from chatcodec.errors import DecodeError
from chatcodec.store.database import Database, StoreError

VERSION = 3
EPOCH = datetime.fromtimestamp(0, UTC)
_ROWS_AT_A_TIME = 500

# Version 1. Messages are bytes: PostgreSQL's `text` and `jsonb` refuse NUL and lone surrogates.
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
# The columns may be null, so that a process that opened the store at version 1 can go on writing.
_TO_VERSION_2 = (
    "ALTER TABLE chatcodec_conversations ADD COLUMN sort_key {bytes}",
    "ALTER TABLE chatcodec_conversations ADD COLUMN updated_at BIGINT",
    "CREATE INDEX chatcodec_conversations_in_order ON chatcodec_conversations (sort_key)",
    "CREATE INDEX chatcodec_conversations_by_time ON chatcodec_conversations (updated_at, number)",
    "UPDATE chatcodec_schema SET version = 2",
)
_TO_VERSION_3 = (
    "ALTER TABLE chatcodec_conversations ADD COLUMN removed {bytes}",
    "UPDATE chatcodec_schema SET version = 3",
)
TABLE_NAMES = tuple(_TABLES)


def prepare(database: Database) -> None:
    """Check the schema, and create or upgrade it in one transaction if need be."""
    # Looking first lets a user who may only read open a store.
    with database.transaction(write=False):
        database.version = _version(database)
        if database.version == VERSION and not _unsorted(database):
            return
    try:
        with database.transaction(write=True):
            database.lock_schema()
            _upgrade(database)
    except StoreError as error:
        # Whoever may not change the tables still has all that their version offers.
        if not (database.version and error._is_denial):
            raise
    else:
        database.version = VERSION


def id_of(key: str) -> str:
    """A conversation's id, from its `id` column."""
    conversation_id: str = json.loads(f'"{key}"')
    return conversation_id


def sort_key(conversation_id: str) -> bytes:
    """Bytes sort as Python's strings do, whatever the database's collation."""
    return conversation_id.encode(errors="surrogatepass")


def now() -> int:
    """For `updated_at`: microseconds since 1970."""
    return time.time_ns() // 1000


def _version(database: Database) -> int:
    """0 for a database with no store in it."""
    tables = database.tables(TABLE_NAMES)
    if not tables:
        return 0
    if "chatcodec_schema" not in tables:
        raise database.error("expected a chatcodec store, found a database with other tables")
    match database.run("SELECT * FROM chatcodec_schema"):
        case [(int(version), *_)] if version > VERSION:
            raise database.error(
                f"expected schema version {VERSION}, found the newer version {version}; "
                "upgrade chatcodec"
            )
        case [(int(version),)] if version > 0 and set(TABLE_NAMES) <= set(tables):
            return version
        case _:
            raise database.error("expected a chatcodec store, found only a part of its schema")


def _upgrade(database: Database) -> None:
    version = _version(database)
    if version < 1:
        for table, columns in _TABLES.items():
            database.run(f"CREATE TABLE {table} ({columns.format(**database.column_types)})")
        database.run(_INDEX)
        database.run("INSERT INTO chatcodec_schema VALUES (1)")
    for statements in (_TO_VERSION_2, _TO_VERSION_3)[max(version, 1) - 1 :]:
        for statement in statements:
            database.run(statement.format(**database.column_types))
    while rows := _unsorted(database):
        database.run_many(
            """UPDATE chatcodec_conversations SET sort_key = ?, updated_at = ?
               WHERE number = ? AND sort_key IS NULL""",
            [(sort_key(id_of(key)), _time_of(last), number) for number, key, last in rows],
        )


def _unsorted(database: Database) -> list[tuple[int, str, bytes | None]]:
    """Some conversations that have no `sort_key` yet, each with its last message."""
    return database.run(
        """SELECT number, id, (SELECT data FROM chatcodec_messages
                               WHERE conversation = number AND position = length - 1)
           FROM chatcodec_conversations WHERE sort_key IS NULL LIMIT ?""",
        _ROWS_AT_A_TIME,
    )


def _time_of(last_message: bytes | None) -> int:
    """Version 1 kept no time of writing. The last message's own is the nearest to it."""
    try:
        made = backend.decode_message(last_message).created_at if last_message else None
    except (DecodeError, TypeError):  # `load` reports the damage.
        made = None
    return now() if made is None else min((made - EPOCH) // timedelta(microseconds=1), now())
