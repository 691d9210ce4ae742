import sqlite3
from contextlib import closing
from importlib.util import find_spec

import pytest

from chatcodec.store import open_store
from tests.conftest import skip_outside_ci
from tests.store.postgres_server import MISSING, find_programs, running_server


@pytest.fixture(scope="session")
def postgres():
    programs = find_programs()
    if programs is None or find_spec("psycopg") is None:
        skip_outside_ci(f"{MISSING}, and psycopg")
    with running_server(programs) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """The path or URL of a database with nothing in it."""
    if request.param == "sqlite":
        return str(tmp_path / "chats.db")
    return request.getfixturevalue("postgres").new_schema()


@pytest.fixture
def store(location):
    with open_store(location) as opened:
        yield opened


@pytest.fixture
def sql(location):
    """Runs one statement behind the store's back."""

    def run(statement):
        if location.startswith("postgresql://"):
            import psycopg

            connection = psycopg.connect(location, autocommit=True)
        else:
            connection = sqlite3.connect(location, isolation_level=None)
        with closing(connection):
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    return run
