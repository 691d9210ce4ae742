"""The store: the cost of the newest messages, and a whole conversation beside LangChain's."""

import warnings
from functools import partial

import pytest

import chatcodec as cc
from chatcodec.cli.sample import sample_history
from chatcodec.store import open_store
from tests.store.postgres_server import MISSING, find_programs, running_server


def history(count):
    return [cc.Message(each["role"], each["content"]) for each in sample_history(count)]


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def database(request, tmp_path):
    if request.param == "SQLite":
        yield request.param, tmp_path / "chats.db"
        return
    pytest.importorskip("psycopg")
    with running_server(find_programs() or pytest.skip(MISSING)) as server:
        yield request.param, server.url()


def test_last_twenty_cost_the_same_at_any_length(database, race, figure):
    name, location = database
    with open_store(location) as store:
        store.append("long", history(100_000))
        store.append("short", history(100))
        assert len(store.load("long", last=20)) == 20
        times = race(
            lambda: store.load("long", last=20),
            {"short": lambda: store.load("short", last=20)},
            calls=100,
        )
    ratio = times["chatcodec"] / times["short"]
    figure(f"{name}: `load(last=20)` of 100,000 messages over 100", ratio, "x", at_most=2)
    figure(f"{name}: `load(last=20)` of 100,000 messages", times["chatcodec"] * 1e6, "µs")


@pytest.mark.parametrize("label", ["a page of 20 from the middle", "`pop` and `append`"])
def test_a_page_and_a_pop_cost_the_same_at_any_length(database, race, figure, label):
    name, location = database
    with open_store(location) as store:
        middle = {}
        for key, count in (("long", 100_000), ("short", 100)):
            store.append(key, messages := history(count))
            middle[key] = messages[count // 2].id

        def work(key):
            if "page" in label:
                return store.load(key, 20, before=middle[key])
            return store.append(key, store.pop(key))

        times = race(partial(work, "long"), {"short": partial(work, "short")}, calls=20)
    ratio = times["chatcodec"] / times["short"]
    figure(f"{name}: {label}, of 100,000 messages over 100", ratio, "x", at_most=2)


def test_whole_conversation_beside_langchain(tmp_path, race, figure):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        histories = pytest.importorskip("langchain_community.chat_message_histories")
        theirs = histories.SQLChatMessageHistory("chat", connection=f"sqlite:///{tmp_path}/lc.db")
    from langchain_core.messages import convert_to_messages

    count = 5000
    theirs.add_messages(convert_to_messages(sample_history(count)))
    with open_store(tmp_path / "chats.db") as store:
        store.append("chat", history(count))
        assert [m.text for m in store.load("chat")] == [m.content for m in theirs.messages]
        times = race(lambda: store.load("chat"), {"langchain": lambda: theirs.messages})
    ratio = times["langchain"] / times["chatcodec"]
    figure("SQLite: loading 5,000 messages, over LangChain's SQL history", ratio, "x", at_least=5)
