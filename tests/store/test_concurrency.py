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
