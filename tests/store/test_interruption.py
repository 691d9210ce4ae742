"""Ctrl-C, and timeouts that are raised from a signal's handler."""

import signal
import sys
import time
from contextlib import contextmanager
from itertools import count

import psycopg
import pytest

import chatcodec as cc
from chatcodec.store import open_store


class Interrupt(BaseException):
    pass


@contextmanager
def alarm(kind, seconds):
    def handler(*_):
        raise kind

    earlier = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


@pytest.mark.parametrize("kind", [KeyboardInterrupt, TimeoutError, Interrupt])
@pytest.mark.parametrize("table", ["chatcodec_conversations", "chatcodec_messages"])
def test_a_call_that_waits_for_the_server(postgres, kind, table):
    url, message = postgres.new_database(), cc.UserMessage("hi")
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with open_store(url) as store, psycopg.connect(url) as other:
        other.execute(f"LOCK TABLE {table}")
        with pytest.raises(kind), alarm(kind, 0.1):
            store.append("chat", message)
        deadline = time.monotonic() + 10
        while other.execute(waiting).fetchone() != (0,):
            assert time.monotonic() < deadline, "the server still runs the call"
        other.rollback()
        assert store.load("chat") == []
        assert store.append("chat", message) == 1


def _interrupted(step, action):
    """Raises where a handler could, on entering a function. Gives the error, with its frames."""
    steps = count()

    def trace(frame, event, argument):
        if next(steps) == step and frame.f_code.co_name != "__del__":
            raise Interrupt

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except Interrupt as error:
        return error
    finally:
        sys.settrace(earlier)


@pytest.mark.one_backend
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_call_that_is_interrupted_anywhere_does_all_or_nothing(store, location):
    errors = []
    for step in range(0, 1000, 7) if location.startswith("postgresql") else range(200):
        batch, name = [cc.UserMessage("a"), cc.UserMessage("b")], str(step)
        errors.append(_interrupted(step, lambda: store.append(name, batch)))  # noqa: B023
        assert store.append(name, batch) in (0, 2)
        assert store.load(name) == batch
    assert errors[0] is not None
    assert errors[-1] is None
