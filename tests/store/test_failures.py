import sqlite3
import sys
import traceback
from contextlib import closing
from pathlib import Path

import pytest

import chatcodec as cc
from chatcodec.store import StoreError, open_store
from tests.store.postgres_server import PASSWORD


def refusal(location, match):
    """Everything that a log of the error would show."""
    with pytest.raises(StoreError, match=match) as caught:
        open_store(location)
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("content", [b"\n", b'[{"role":"user","content":"hi"}]' * 99])
def test_a_file_that_is_no_database_is_left_alone(tmp_path, content):
    path = tmp_path / "chat.json"
    path.write_bytes(content)
    refusal(path, r"chat\.json: .*not a SQLite database")
    assert path.read_bytes() == content
    assert list(tmp_path.iterdir()) == [path]


def test_another_programs_database_is_left_alone(tmp_path):
    path = tmp_path / "shop.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE orders (id)")
    before = path.read_bytes()
    refusal(path, "other tables")
    assert path.read_bytes() == before


def test_a_path_that_cannot_be_a_file(tmp_path):
    refusal(tmp_path, "found a directory")
    refusal("", "no name")
    refusal(tmp_path / "missing" / "chats.db", "directory does not exist")


def test_a_newer_schema_is_left_alone(location, store, sql):
    store.append("chat", cc.UserMessage("hi"))
    sql("UPDATE chatcodec_schema SET version = 4")
    assert PASSWORD not in refusal(location, "newer version 4; upgrade chatcodec")
    assert sql("SELECT version FROM chatcodec_schema") == [(4,)]
    assert sql("SELECT count(*) FROM chatcodec_messages") == [(1,)]


def test_a_table_with_our_name_is_not_adopted(location, sql):
    sql("CREATE TABLE chatcodec_messages (note TEXT)")
    refusal(location, "other tables")


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM chatcodec_messages WHERE position = 1",
        "UPDATE chatcodec_messages SET data = substr(data, 1, 72) WHERE position = 1",
        "UPDATE chatcodec_messages SET data = 'secret' WHERE position = 1",
    ],
)
def test_damaged_rows_are_reported(store, sql, damage):
    store.append("chat", [cc.UserMessage("secret " * 9) for _ in range(3)])
    sql(damage)
    with pytest.raises(StoreError, match='"chat" is damaged') as caught:
        store.load("chat")
    assert "secret" not in str(caught.value)


def test_a_closed_store_says_so(store):
    store.close()
    with pytest.raises(StoreError, match="closed"):
        store.load("chat")


@pytest.mark.parametrize(
    "template",
    [
        *("mysql://kim:{}@localhost/db", "postgresql+psycopg://kim:{}@/db", "postgresql:/kim:{}@/"),
        *('"postgresql://kim:{}@/db"', "user=kim password={}", "Username=kim;Password={}"),
    ],
)
@pytest.mark.parametrize("given_as", [str, Path, str.encode])
def test_other_connection_strings_do_not_become_files(template, given_as, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    location = given_as(template.format(PASSWORD))
    assert PASSWORD not in refusal(location, "another kind of connection string")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("ending", ["%zz", "@x", "/x", "%00", "%ff"])
def test_a_malformed_url_is_not_quoted(postgres, ending):
    url = postgres.url(password=PASSWORD + ending + PASSWORD)
    assert PASSWORD not in refusal(url, "percent-encoded")


def test_a_password_that_a_slip_joined_to_the_databases_name_is_not_quoted(postgres):
    assert PASSWORD not in refusal(postgres.url(f"db&password={PASSWORD}"), "percent-encoded")


def test_a_wrong_password_and_a_missing_database(postgres):
    assert PASSWORD not in refusal(postgres.url(password=PASSWORD * 2), "authentication failed")
    assert PASSWORD not in refusal(postgres.url("nowhere"), '"nowhere" does not exist')


def test_a_server_that_goes_down_and_comes_back(postgres):
    url, message = postgres.new_database(), cc.UserMessage("hi")
    with open_store(url) as store:
        assert PASSWORD not in repr(store)
        postgres.stop()
        try:
            assert PASSWORD not in refusal(url, "cannot connect")
            with pytest.raises(StoreError, match="cannot connect"):
                store.append("chat", message)
        finally:
            postgres.start()
        assert store.append("chat", message) == 1
        postgres.stop()
        postgres.start()
        assert store.append("chat", message) == 0


def test_a_database_in_another_encoding_keeps_everything(postgres):
    url = postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0")
    message = cc.UserMessage("日本語")
    with open_store(url) as store:
        store.append("会話", message)
        assert store.conversations() == ["会話"]
        assert store.load("会話")[0].to_json() == message.to_json()


def test_a_missing_driver_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(ImportError, match=r"chatcodec\[postgres\]"):
        open_store("postgresql:///chats")
