import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import chatcodec as cc
from chatcodec.store import StoreError, open_store

WRITER = """
import sys
import chatcodec as cc
from chatcodec.store import open_store

print("ready", flush=True)
sys.stdin.readline()
with open_store(sys.argv[1]) as store:
    for turn in range(25):
        batch = [cc.UserMessage(f"{sys.argv[2]} {turn} {part}") for part in range(3)]
        assert [store.append("chat", batch), store.append("chat", batch)] == [3, 0]
"""

# Stops with its rows written and not committed, so that the kill lands inside the transaction.
STALLED_WRITER = """
import sys
import chatcodec as cc
from chatcodec.store import open_store

store = open_store(sys.argv[1])
insert = store._database.insert_messages

def insert_and_stall(rows):
    insert(rows)
    print("written", flush=True)
    sys.stdin.readline()

store._database.insert_messages = insert_and_stall
getattr(store, sys.argv[2])("chat", [cc.UserMessage("x" * 20_000) for _ in range(300)])
"""


def start(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_processes_create_one_store_and_append_at_once(location):
    writers = [start(WRITER, location, name) for name in "abcd"]
    assert [writer.stdout.readline() for writer in writers] == [b"ready\n"] * 4
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 4
    with open_store(location) as store:
        texts = [message.text.split() for message in store.load("chat")]
    for name in "abcd":
        own = [(int(turn), int(part)) for writer, turn, part in texts if writer == name]
        assert own == [(turn, part) for turn in range(25) for part in range(3)]
    assert [part for _, _, part in texts] == ["0", "1", "2"] * 100


@pytest.mark.parametrize("method", ["append", "replace"])
def test_a_killed_writer_leaves_no_trace(location, store, method):
    history = cc.MessageList([cc.UserMessage("before")])
    store.append("chat", history)
    with start(STALLED_WRITER, location, method) as writer:
        assert writer.stdout.readline() == b"written\n"
        assert cc.dumps(store.load("chat")) == cc.dumps(history)
        writer.kill()
    history.append(cc.UserMessage("after"))
    assert store.append("chat", history) == 1
    assert cc.dumps(store.load("chat")) == cc.dumps(history)


def test_the_same_append_racing_itself_lands_once(location):
    batch = [cc.UserMessage(str(number)) for number in range(50)]

    def append(_):
        with open_store(location) as store:
            return store.append("chat", batch)

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(append, range(6))) == [0, 0, 0, 0, 0, 50]


def test_threads_share_a_store(store):
    with ThreadPoolExecutor(4) as pool:
        added = pool.map(lambda n: store.append("chat", cc.UserMessage(str(n))), range(60))
        assert sum(added) == 60
    assert sorted(int(message.text) for message in store.load("chat")) == list(range(60))


def test_a_reader_never_sees_half_a_replace(location, store):
    def rewrite():
        with open_store(location) as writer:
            for size in range(1, 60):
                messages = [cc.UserMessage(str(size)) for _ in range(size)]
                writer.replace("chat", cc.MessageList(messages, {"size": size}))

    with ThreadPoolExecutor(1) as pool:
        rewriting = pool.submit(rewrite)
        while not rewriting.done():
            seen = store.load("chat")
            size = seen.metadata.get("size", 0)
            assert [message.text for message in seen] == [str(size)] * size
        rewriting.result()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_is_told_to_open_its_own(store):
    child = os.fork()
    if child == 0:
        try:
            store.load("chat")
        except StoreError as error:
            store.close()
            os._exit(0 if "fork" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert store.append("chat", cc.UserMessage("still open")) == 1


# A preloading server: the parent opens a store and forks, and the worker opens its own.
PRELOADED = """
import ctypes, os, sys
import chatcodec as cc
from chatcodec.store import StoreError, open_store

path, how = sys.argv[1:]
os.chdir(os.path.dirname(path))
store = open_store(os.path.basename(path))
store.append("chat", cc.UserMessage("before"))
os.chdir("/")
if how == "dropped":
    del store
opened, closed = os.pipe(), os.pipe()
if (worker := ctypes.PyDLL(None).fork() if how == "unannounced" else os.fork()) == 0:
    try:
        try:
            own = open_store(path)
        finally:
            os.write(opened[1], b".")
        os.read(closed[0], 1)
        own.append("chat", cc.UserMessage("worker"))
    except StoreError as error:
        print(error, flush=True)
    os._exit(0)
os.read(opened[0], 1)
if how == "dropped":
    import gc
    gc.collect()
    store = open_store(path)
store.append("chat", cc.UserMessage("parent"))
store.close()
os.write(closed[1], b".")
os.waitpid(worker, 0)
"""


@pytest.mark.parametrize("how", ["open", "dropped", "unannounced"])
def test_a_workers_appends_survive_the_parent_closing_its_store(tmp_path, how):
    path = tmp_path / "chats.db"
    command = [sys.executable, "-c", PRELOADED, path, how]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    with open_store(path) as store:
        texts = [message.text for message in store.load("chat")]
    if how == "unannounced":
        assert "close it before the fork" in done.stdout
        assert texts == ["before", "parent"]
    else:
        assert texts == ["before", "parent", "worker"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", ["chats.db", ":memory:"])
def test_forks_do_not_disturb_a_thread_that_appends(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with open_store(name) as store, ThreadPoolExecutor(1) as pool:
        added = pool.map(lambda n: store.append("chat", cc.UserMessage(str(n))), range(100))
        for _ in range(5):
            if (child := os.fork()) == 0:
                os._exit(0)
            os.waitpid(child, 0)
        assert sum(added) == len(store.load("chat")) == 100
