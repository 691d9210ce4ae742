import gzip
import io
import json
import sqlite3
from contextlib import closing

import pytest

import chatcodec as cc
from chatcodec.formats.logs.opencode import OpenCode
from tests.formats.logs.documents import opencode

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE session (id, title, directory, share_url, time_created);
CREATE TABLE message (id, session_id, time_created, data);
CREATE TABLE part (id, message_id, session_id, time_created, data);
CREATE TABLE account (token);
INSERT INTO account VALUES ('hunter2');
"""
WANTED = cc.parse(opencode())


def add_session(connection, name):
    connection.execute("INSERT INTO session VALUES (?, 'Listing', '/work', 'hunter2', 1)", [name])
    for message in opencode(name)["messages"][::-1]:
        id, time = message["info"].pop("id"), message["info"]["time"]["created"]
        row = id, name, time, json.dumps(message["info"])
        connection.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
        for at, part in enumerate(message["parts"]):
            row = f"{id}{at}", id, name, time, json.dumps(part)
            connection.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?)", row)


def change(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "open code #1.db"
    change(path, SCHEMA)
    with closing(sqlite3.connect(path)) as connection, connection:
        add_session(connection, "ses_1")
        add_session(connection, "ses_2")
    return path


def test_its_sessions_are_read_as_their_exports_and_nothing_changes(path):
    before = path.read_bytes()
    first, second = cc.iter_conversations(path)
    assert cc.dumps(list(first)) == cc.dumps(list(WANTED))
    assert second.source == (str(path), 1, "opencode", "Listing", "/work")
    assert b"hunter2" not in cc.dumps(first)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)
    assert list(cc.iter_conversations(io.BytesIO(gzip.compress(before)))) == [WANTED] * 2


def test_one_in_use_gives_what_was_committed(path):
    with closing(sqlite3.connect(path)) as writer:
        with writer:
            add_session(writer, "ses_3")
        add_session(writer, "ses_4")
        assert list(cc.iter_conversations(path.parent)) == [WANTED] * 3
        assert cc.convert(path, io.BytesIO()).conversations == 3
        writer.commit()


def test_no_other_table_can_be_read(path, monkeypatch):
    monkeypatch.setattr(
        OpenCode, "read_database", lambda _, select: select("SELECT * FROM account")
    )
    with pytest.raises(cc.DecodeError, match=r"account\.token is prohibited"):
        list(cc.iter_conversations(path))


def test_a_damaged_session_is_named_or_else_skipped(path):
    change(path, "UPDATE part SET data = '{' WHERE id = 'msg_ses_110'")
    with pytest.raises(cc.FormatError, match=r"\$\[0\].messages\[0\].parts\[0\]"):
        list(cc.iter_conversations(path))
    with pytest.warns(cc.RecoveryWarning):
        assert list(cc.iter_conversations(path, recover=True)) == [WANTED]


def test_a_newer_layout_is_named(path):
    change(path, "CREATE TABLE session_v2 (id)")
    with pytest.warns(cc.RecoveryWarning, match="session_v2"):
        assert len(list(cc.iter_conversations(path))) == 2
    change(path, "DROP TABLE part")
    with pytest.raises(cc.FormatError, match="session_v2 is not read; export its sessions"):
        list(cc.iter_conversations(path))


def test_another_or_a_cut_off_database_is_refused(path):
    change(other := path.with_name("other.db"), "CREATE TABLE notes (text)")
    with pytest.raises(cc.FormatError, match="another SQLite database"):
        list(cc.iter_conversations(other))
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(cc.DecodeError, match="expected a whole SQLite database"):
        list(cc.iter_conversations(path))
