"""Ids follow RFC 9562, and rise across threads, forks and steps of the clock."""

import itertools
import os
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

import chatcodec as cc
from chatcodec import reference
from chatcodec._pure import ids
from tests.backends.support import BACKENDS, by_backend_name, in_a_process, on_both_backends

pytestmark = pytest.mark.one_backend

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def unix_ms(text):
    return uuid.UUID(text).int >> 80


def assert_rising(made):
    assert made == sorted(set(made))


@on_both_backends
def test_the_layout_is_the_rfcs(backend):
    before = time.time_ns() // 10**6
    made = [backend.uuid7() for _ in range(2000)]
    after = time.time_ns() // 10**6
    for text in made:
        parsed = uuid.UUID(text)
        assert (type(text), str(parsed)) == (str, text)
        assert (parsed.version, parsed.variant) == (7, uuid.RFC_4122)
        # A full counter may carry into the next millisecond.
        assert before <= unix_ms(text) <= after + 1


@on_both_backends
def test_each_of_the_last_32_bits_is_random(backend):
    tails = [uuid.UUID(backend.uuid7()).int for _ in range(2000)]
    for bit in range(32):
        # A counter's bit flips every time or seldom. Chance stays within nine deviations.
        flips = sum((left ^ right) >> bit & 1 for left, right in itertools.pairwise(tails))
        assert 800 < flips < 1200


@on_both_backends
def test_ids_rise_whatever_makes_them(backend):
    text = b'{"role":"user","content":"a"}'
    chat = b'{"role":"tool","tool_call_id":"c","content":"a"}'
    made = []
    for _ in range(100):
        made += [
            backend.uuid7(),
            backend.UserMessage("a").id,
            backend.UserMessage("a", name="n").id,
        ]
        made += [message.id for message in backend.loads(b"[%b,%b]" % (text, text))]
        made += [backend.Message.from_json(text).id]
    assert_rising(made)
    assert_rising(
        [message.id for message in backend.loads(b"[%b]" % b",".join([chat, text] * 100))]
    )
    assert_rising([backend.uuid7() for _ in range(20_000)])


@pytest.mark.skipif(cc.BACKEND != "rust", reason="only Rust loads without the GIL")
def test_no_count_repeats_while_another_thread_loads():
    # Large enough to be read without the GIL.
    data = b"[%b]" % b",".join([b'{"role":"user","content":"a"}'] * 10_000)
    with ThreadPoolExecutor(1) as thread:
        loading = thread.submit(lambda: [cc.loads(data) for _ in range(3)])
        made = []
        while not loading.done():
            made += [cc.uuid7() for _ in range(100)]
    made += [message.id for history in loading.result() for message in history]
    # The time and the counter, without the random bits.
    assert len({each[:22] for each in made}) == len(made)


@on_both_backends
def test_ids_rise_across_threads(backend):
    seen = [backend.uuid7()]
    # On the Rust backend this is large enough to be given its ids without the GIL.
    count = 50 if backend is reference else 12_000
    document = b"[%b]" % b",".join([b'{"role":"user","content":"a"}'] * count)
    start = threading.Barrier(4)

    def make(_):
        start.wait()
        made = []
        for _ in range(3):
            made += [message.id for message in backend.loads(document)]
            for _ in range(500):
                earlier = seen[-1]
                made.append(backend.uuid7())
                assert made[-1] > earlier
                seen.append(made[-1])
        return made

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            batches = list(pool.map(make, range(4)))
    finally:
        sys.setswitchinterval(interval)
    for made in batches:
        assert_rising(made)
    # Time and counter must differ by themselves, without the random bits.
    assert len({text[:28] for made in batches for text in made}) == sum(map(len, batches))


def made_in_a_fork(make):
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writing, " ".join(make() for _ in range(50)).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        made = pipe.read().split()
    os.waitpid(child, 0)
    return made


def made_around_forks(name):
    make = BACKENDS[name].uuid7
    before = make()
    children = [made_in_a_fork(make) for _ in range(4)]
    return before, [*children, [make() for _ in range(50)]]


@needs_fork
@by_backend_name
def test_a_fork_goes_on_rising_with_random_bits_of_its_own(name):
    before, batches = in_a_process(made_around_forks, name)
    assert [len(made) for made in batches] == [50] * 5
    for made in batches:
        assert_rising([before, *made])
    assert len({text for made in batches for text in made}) == 250
    # The clock alone would tell the ids apart, so look at what a copied generator would repeat.
    assert len({made[0][-8:] for made in batches}) == 5


def made_in_a_fork_while_locked():
    with ids._sequence.lock:
        return made_in_a_fork(reference.uuid7)


@needs_fork
def test_the_reference_survives_a_fork_while_another_thread_makes_an_id():
    assert len(in_a_process(made_in_a_fork_while_locked)) == 50


@pytest.fixture
def set_clock(monkeypatch):
    """Gives the reference a clock that reads these milliseconds, and a sequence of its own."""

    def set_to(readings):
        nanoseconds = (reading * 10**6 for reading in readings)
        monkeypatch.setattr(ids, "time", SimpleNamespace(time_ns=nanoseconds.__next__))
        monkeypatch.setattr(ids, "_sequence", ids._Sequence())

    return set_to


def test_the_reference_rises_through_a_clock_that_steps_back(set_clock):
    set_clock([5000, 5000, 10, 4999, 5001, 0, 9000])
    made = [reference.uuid7() for _ in range(7)]
    assert_rising(made)
    assert list(map(unix_ms, made)) == [5000, 5000, 5000, 5000, 5001, 5001, 9000]


def test_the_reference_carries_a_full_counter_into_the_time(set_clock):
    set_clock([5000] * 4)
    made = [reference.uuid7()]
    ids._sequence.counter = 2**42 - 2
    made += [reference.uuid7() for _ in range(3)]
    assert_rising(made)
    assert list(map(unix_ms, made)) == [5000, 5000, 5001, 5001]


@on_both_backends
def test_created_at_reads_the_rfcs_example(backend):
    (message,) = backend.loads(b'{"id":"017F22E2-79B0-7CC3-98C4-DC0C0C07398F","role":"user"}')
    assert message.created_at == datetime(2022, 2, 22, 19, 22, 22, tzinfo=UTC)
    assert message.created_at.utcoffset() == timedelta(0)


@on_both_backends
def test_a_message_without_an_id_is_dated_when_it_is_built_or_loaded(backend):
    before = datetime.now(UTC)
    messages = [backend.UserMessage("a"), *backend.loads(b'[{"role":"user","content":"a"}]')]
    after, margin = datetime.now(UTC), timedelta(milliseconds=1)
    for message in messages:
        assert before - margin <= message.created_at <= after + margin
        assert round(message.created_at.timestamp() * 1000) == unix_ms(message.id)


@on_both_backends
def test_ids_for_a_given_time_hold_it_and_keep_their_order(backend):
    uuid7_at = backend.Message._backend.uuid7_at
    for milliseconds in (0, 1_645_557_742_001, 2**48 - 1):
        made = [uuid7_at(milliseconds) for _ in range(200)]
        assert_rising(made)
        assert {(unix_ms(text), uuid.UUID(text).version) for text in made} == {(milliseconds, 7)}
    assert backend.uuid7() < made[0]
    for milliseconds in (-1, 2**48):
        with pytest.raises(ValueError, match="UUIDv7"):
            uuid7_at(milliseconds)
