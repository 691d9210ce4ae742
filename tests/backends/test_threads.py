"""Large loads and saves let other threads run, and stay sound while they do."""

import json
import sys
import threading
from contextlib import contextmanager

import pytest

import chatcodec as cc
from tests.backends.support import HAS_GIL, in_a_process, needs_rust
from tests.files.support import openai_turns

needs_gil = pytest.mark.skipif(not HAS_GIL, reason="is about who has the GIL")
pytestmark = [pytest.mark.one_backend, needs_rust, needs_gil]


@contextmanager
def running_only_when_let(step):
    """Repeats `step` in a thread that gets the GIL only when this one gives it up."""
    done = threading.Event()

    def repeat():
        while not done.wait(1e-4):
            step()

    thread, interval = threading.Thread(target=repeat), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        sys.setswitchinterval(interval)


def lets_others_run(work, attempts):
    """The other thread may be slow to wake, so this tries until it has been seen."""
    work()  # A first call may import, which reads files without the GIL.
    steps = []
    with running_only_when_let(lambda: steps.append(None)):
        for _ in range(attempts):
            before = len(steps)
            work()
            if len(steps) > before:
                return True
    return False


def works(count):
    history = [cc.UserMessage("word " * 200) for _ in range(count)]
    stored = cc.dumps(history)
    spaced = json.dumps(json.loads(stored)).encode()
    chat = json.dumps(list(openai_turns(count))).encode()
    return {
        "load": lambda: cc.loads(stored),
        "respelled": lambda: cc.loads(spaced),
        "openai-in": lambda: cc.loads(chat),
        "save": lambda: cc.dumps(history),
        "envelope": lambda: cc.dumps(cc.MessageList(history, {"k": 1})),
        "openai-out": lambda: cc.dumps(history, format="openai-chat"),
    }


def who_lets_others_run(count, attempts):
    return {name: lets_others_run(work, attempts) for name, work in works(count).items()}


def test_large_work_releases_the_gil():
    found = in_a_process(who_lets_others_run, 4000, 2000)
    assert found == dict.fromkeys(found, True)


def test_small_work_keeps_the_gil():
    # This also shows that the other thread cannot run by itself.
    found = in_a_process(who_lets_others_run, 20, 200)
    assert found == dict.fromkeys(found, False)


def save_while_emptied(format):
    """For twenty saves during which the list was emptied, whether each gave all of it."""
    document = cc.dumps([cc.UserMessage(f"{n} " * 200) for n in range(4000)])
    expected = cc.dumps(cc.loads(document), format=format)
    history, verdicts = cc.MessageList(), []
    # Emptying it frees the list's array, and the last message of every block being copied.
    with running_only_when_let(history.clear):
        for _ in range(5000):
            history[:] = cc.loads(document)
            saved = cc.dumps(history, format=format)
            if not history:
                verdicts.append(saved == expected)
            if len(verdicts) == 20:
                break
    return verdicts


@pytest.mark.parametrize("format", ["chatcodec", "openai-chat"])
def test_a_list_emptied_by_another_thread_is_saved_as_it_was(format):
    # Both allocators overwrite what is freed, so that reading it shows.
    found = in_a_process(save_while_emptied, format, PYTHONMALLOC="debug", MALLOC_PERTURB_="35")
    assert found == [True] * 20
