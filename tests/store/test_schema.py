"""Stores that earlier releases wrote: schema version 1 in `golden/v1`, and 2 in `golden/v2`."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

import chatcodec as cc
from chatcodec.store import ConflictError, StoreError, open_store
from tests.store.postgres_server import PASSWORD

V1 = Path(__file__).parents[1] / "golden" / "v1"
V2 = V1.with_name("v2")
ENVELOPE = (V1 / "envelope.json").read_bytes()

# Stops with the columns added and filled, so that the kill lands inside the transaction.
STALLED_UPGRADE = """
import sys
from chatcodec.store import open_store, schema

upgrade = schema._upgrade

def upgrade_and_stall(database):
    upgrade(database)
    print("upgraded", flush=True)
    sys.stdin.readline()

schema._upgrade = upgrade_and_stall
open_store(sys.argv[1])
"""


@pytest.fixture
def release():
    return V1


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, release, tmp_path):
    if request.param == "sqlite":
        return str(shutil.copy(release / "store.sqlite", tmp_path))
    url = request.getfixturevalue("postgres").new_database()
    import psycopg

    with psycopg.connect(url) as connection:
        connection.execute((release / "store.postgres.sql").read_bytes())
    return url


def is_whole(store):
    return (
        store.conversations() == ["fjord/é", "short"]
        and store.conversations(prefix="fjord/é") == store.conversations(limit=1) == ["fjord/é"]
        and cc.dumps(store.load("fjord/é")) == ENVELOPE
    )


@pytest.mark.parametrize("release", [V2], ids=["v2"])
def test_version_2_opens_and_goes_on(location):
    history = cc.loads(ENVELOPE)
    with open_store(location) as store:
        assert is_whole(store)
        assert cc.dumps(store.load("short")) == cc.dumps(list(history[:1]))
        newer, older = store.recent()
        assert (newer.id, newer.length, newer.metadata) == ("short", 1, {})
        assert (older.id, older.length, older.metadata) == ("fjord/é", 6, history.metadata)
        # When the rows were written, and not the time in their last message's id.
        written = datetime(2026, 12, 30, 5, 5, 58, tzinfo=UTC)
        assert 0 < (older.updated_at - written).total_seconds() < 4
        assert store.append("short", history, expect_length=1) == len(history) - 1
        assert store.fork("short", "new") == len(history)
        assert cc.dumps(store.load("new")) == ENVELOPE
        store.pop("new")
        with pytest.raises(ConflictError, match="was removed"):
            store.append("new", history)


def test_it_is_upgraded_and_goes_on(location, sql):
    history = cc.loads(ENVELOPE)
    with open_store(location) as store:
        assert is_whole(store)
        entries = {entry.id: entry for entry in store.recent()}
        assert (entries["fjord/é"].length, entries["short"].length) == (len(history), 1)
        assert entries["fjord/é"].metadata == history.metadata
        assert store.load("fjord/é", before=history[2].id) == history[:2]
        assert store.append("short", history, expect_length=1) == len(history) - 1
        assert store.fork("short", "new") == len(history)
        assert [entry.id for entry in store.recent()] == ["new", "short", "fjord/é"]
    assert sql("SELECT version FROM chatcodec_schema") == [(3,)]


def test_a_conversations_time_is_its_last_messages(location, sql):
    message = cc.UserMessage("old", id="017f22e2-79b0-7cc3-98c4-dc0c0c07398f")
    data = message.to_json().hex()
    value = f"'\\x{data}'" if location.startswith("postgresql") else f"x'{data}'"
    sql(f"UPDATE chatcodec_messages SET data = {value} WHERE conversation = 2")
    sql("UPDATE chatcodec_messages SET data = 'damaged' WHERE conversation = 1")
    with open_store(location) as store:
        assert store.recent()[-1].updated_at == message.created_at


def test_many_open_it_at_once(location):
    def check(_):
        with open_store(location) as store:
            return is_whole(store) and len(store.recent()) == 2

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(check, range(6)))


def test_a_killed_upgrade_leaves_version_1(location, sql):
    command = [sys.executable, "-c", STALLED_UPGRADE, location]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"upgraded\n"
        process.kill()
    assert sql("SELECT version FROM chatcodec_schema") == [(1,)]
    assert len(sql("SELECT * FROM chatcodec_conversations")[0]) == 4
    with open_store(location) as store:
        assert is_whole(store)


def test_what_a_process_of_the_first_release_adds_later_is_found(location, store, sql):
    sql("INSERT INTO chatcodec_conversations (id, length) VALUES ('late', 0)")
    assert store.conversations(after="fjord/é", limit=1) == ["late"]
    with open_store(location) as again:
        assert again.recent()[0].id == "late"


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
@pytest.mark.parametrize("rights", ["SELECT", "SELECT, INSERT, UPDATE, DELETE"])
def test_a_user_who_may_not_change_the_tables_keeps_version_1(location, sql, rights):
    user = f"user_{len(rights)}"
    sql(f"CREATE USER {user} PASSWORD '{PASSWORD}'")
    sql(f"GRANT {rights} ON ALL TABLES IN SCHEMA public TO {user}")
    with open_store(location.replace("tester", user)) as store:
        assert is_whole(store)
        if "INSERT" in rights:
            assert store.fork("short", "new") == store.append("new", cc.UserMessage("hi")) == 1
        with pytest.raises(StoreError, match="needs schema version 2"):
            store.recent()
    assert sql("SELECT version FROM chatcodec_schema") == [(1,)]


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_file_that_may_only_be_read_keeps_version_1(location):
    # Permissions do not bind root. SQLite only reads a file whose header names a later writer.
    with open(location, "r+b") as file:
        file.seek(18)
        file.write(b"\3")
    before = Path(location).read_bytes()
    with open_store(location) as store:
        assert is_whole(store)
    assert Path(location).read_bytes() == before
