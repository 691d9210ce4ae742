"""Nothing leaks, and a message holds on to no more than its own neighbourhood."""

import ctypes
import gc
import json
import mmap
import operator
import pickle
import platform
import sys
import threading
import warnings
import weakref
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import pytest

import chatcodec as cc
from tests.backends.support import BACKENDS, HAS_GIL, in_a_process, needs_rust, on_both_backends
from tests.files.support import openai_turns, sample

pytestmark = pytest.mark.one_backend

needs_glibc = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or not hasattr(ctypes.CDLL(None), "mallinfo2"),
    reason="asks glibc how much memory is in use",
)


class MallocInfo(ctypes.Structure):
    _fields_ = (
        ("before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("in_use", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


@cache
def mallinfo2():
    function = ctypes.CDLL(None).mallinfo2
    function.restype = MallocInfo
    return function


def bytes_in_use():
    """Rust's and, under `PYTHONMALLOC=malloc`, Python's. `tracemalloc` sees only the second."""
    info = mallinfo2()()
    # With no GIL, Python must use its own allocator. Each of its blocks counts as a message's does.
    pythons = 0 if HAS_GIL else sys.getallocatedblocks() * cc.Message.__basicsize__
    return info.in_use + info.mapped + pythons


def measured(function, *arguments):
    # What glibc's cache of freed chunks holds would count as in use.
    tunables = "glibc.malloc.tcache_count=0"
    allocator = "malloc" if HAS_GIL else "default"
    return in_a_process(function, *arguments, PYTHONMALLOC=allocator, GLIBC_TUNABLES=tunables)


def failing(work, *arguments, **options):
    def fail():
        with suppress(cc.ChatCodecError, TypeError):
            work(*arguments, **options)
            raise AssertionError("it did not fail")

    return fail


def view(messages):
    for message in messages:
        _ = message.id, message.role, message.text, message.to_dict(), message.to_json()
        _ = [call.arguments for call in message.tool_calls], hash(message)


def mend(history):
    return history.check(), history.repair().trim(max_tokens=99).for_model(), history.usage


def workloads(backend, free):
    """Each makes what it works on anew, so that a leaked reference is leaked memory."""
    stored = cc.dumps([*sample(), cc.Message("critic", "\ud83d", metadata=free)])
    envelope = cc.dumps(sample(free))
    spaced = json.dumps(json.loads(stored), sort_keys=True).encode()
    chat = json.dumps(list(openai_turns(1))).encode()
    late_chat = chat[:-1] + b',{"role":"user","content":7}]'
    reordered = stored.replace(b"-2,", b"-2.0,")
    loads, dumps = backend.loads, backend.dumps
    return {
        "load and view": lambda: view(loads(stored)),
        "load one": lambda: backend.Message.from_json(b'{"role":"ui","content":"a"}').role,
        "respell": lambda: loads(spaced),
        "envelope": lambda: dumps(loads(envelope)),
        "save": lambda: dumps(loads(stored)),
        "compare": lambda: loads(stored) == loads(reordered),
        "build text": lambda: dumps(
            [backend.UserMessage(backend.uuid7()), backend.Message("ai", "я\n")]
        ),
        "build": lambda: backend.AssistantMessage("a", metadata=free, response=[free]).response,
        "replace": lambda: backend.UserMessage("a", response=[free]).with_metadata(k=[free]),
        "pickle": lambda: pickle.loads(pickle.dumps(backend.UserMessage("a"))),
        "parts": lambda: [(m.parts, m.content, m.usage, m.metadata) for m in loads(stored)],
        "build rich": lambda: backend.AssistantMessage(
            [cc.Image(b"a"), cc.ToolResult("c", "f", free, content=["é"], extensions=free)],
            tool_calls=[cc.ToolCall("c", "f", free)],
            usage=cc.Usage(1000, 2000),
        ).replace(content="a"),
        "history": lambda: mend(loads(stored) + loads(stored)[::-1]),
        "bad part": failing(lambda: cc.ToolCall("c", "f", [free])),
        "chat in": lambda: view(loads(chat)),
        "chat out": lambda: dumps(loads(chat), format="openai-chat"),
        "recover": lambda: loads(stored[:150], recover=True),
        "cut off": failing(loads, stored[:-9]),
        "wrong type": failing(loads, stored[:-1] + b',{"id":"m","role":7}]'),
        "bad number": failing(backend.Message.from_json, b'{"a":[1e400]}'),
        "bad chat in": failing(loads, late_chat),
        "bad chat out": failing(
            lambda: dumps(
                [backend.UserMessage("a"), backend.UserMessage(cc.Video(url="u"))],
                format="openai-chat",
                on_loss="raise",
            )
        ),
        "bad save": failing(lambda: dumps([backend.UserMessage("a"), [free]])),
        "bad value": failing(lambda: backend.UserMessage(metadata={"k": [free, {"k": {0}}]})),
        "bad field": failing(lambda: backend.UserMessage("a", name=[free], response=[free])),
        "bad call": failing(lambda: backend.UserMessage([free], wrong=[free])),
    }


def settle():
    gc.collect()
    sys._clear_type_cache()


def reference_counts(watched):
    return array("q", map(sys.getrefcount, watched))


def leak(work, rounds, watched):
    """The bytes and references gained, if they grow every time. A cache soon stops growing."""
    work()
    for _ in range(4):
        settle()
        references, size = reference_counts(watched), bytes_in_use()
        for _ in range(rounds):
            work()
        settle()
        size = bytes_in_use() - size
        drift = max(map(abs, map(operator.sub, references, reference_counts(watched))))
        # Python's smallest object takes 32 bytes from glibc, and so does Rust's.
        if size < 24 * rounds and drift < rounds // 2:
            return None
    return size, drift


class PlainError(Exception):
    def __init__(self):
        self.reason = "it has an attribute"


def error_in_a_cycle():
    cycle = [PlainError()]
    cycle.append(cycle)


def leaks(name, rounds):
    warnings.simplefilter("ignore", cc.RecoveryWarning)
    backend, free = BACKENDS[name], {"k": [1.5, 2**70, "é", None, True]}
    watched = [None, True, False, (), "", NotImplemented, free, free["k"], *free["k"]]
    watched += [cc.MessageList, cc.ToolCall, cc.DecodeError, cc.EncodeError]
    watched += [*backend.Message._classes.values(), backend.UserMessage("a").role]
    kept = []
    works = workloads(backend, free) | {"control": lambda: kept.append(backend.UserMessage("a"))}
    gc.freeze()
    if not HAS_GIL and leak(error_in_a_cycle, rounds, watched):
        # Free-threaded CPython 3.14.7 never frees an exception with attributes that was in a cycle.
        del works["recover"], works["bad number"], works["bad chat out"]
    return {key: found for key, work in works.items() if (found := leak(work, rounds, watched))}


@needs_glibc
@pytest.mark.parametrize(("name", "rounds"), [("chatcodec", 300), ("reference", 30)])
def test_no_work_leaks_memory_or_references(name, rounds):
    found = measured(leaks, name, rounds)
    assert list(found) == ["control"], found


@on_both_backends
@pytest.mark.parametrize("ending", [b"]", b',{"role":"tool","tool_call_id":"c"}]'])
def test_the_input_is_let_go_without_waiting_for_the_collector(backend, ending):
    data = b'[{"role":"user","content":"a"}' + ending
    # A first call may import, and that leaves cycles of its own.
    backend.loads(data)
    gc.collect()
    gc.disable()
    try:
        before = sys.getrefcount(data)
        loaded = backend.loads(data)
        after = sys.getrefcount(data)
    finally:
        gc.enable()
    assert (loaded[0].text, after) == ("a", before)


@on_both_backends
@pytest.mark.parametrize("ending", [b"", b",7]", b',{"role":"tool","tool_call_id":[]}]'])
def test_refused_input_is_let_go_too(backend, ending):
    data = b'[{"role":"user","content":"a"}' + ending

    def references_after_refusal():
        try:
            backend.loads(data)
        except cc.DecodeError:
            pass
        else:
            pytest.fail("it loaded")
        return sys.getrefcount(data)

    references_after_refusal()
    gc.collect()
    gc.disable()
    try:
        assert sys.getrefcount(data) == references_after_refusal()
    finally:
        gc.enable()


@on_both_backends
@pytest.mark.parametrize("wrap", [lambda buffer: buffer, memoryview], ids=["bytearray", "view"])
def test_a_buffer_may_change_after_loading(backend, wrap):
    data = cc.dumps(sample())
    buffer = bytearray(data)
    loaded = backend.loads(wrap(buffer))
    lone = bytearray(loaded[0].to_json())
    message = backend.Message.from_json(wrap(lone))
    for each in (buffer, lone):
        each[:] = bytes(len(each))
        # This raises if a view of it is still held.
        each.clear()
    assert backend.dumps(loaded) == data
    assert message.to_json() == loaded[0].to_json()


@on_both_backends
def test_a_cycle_through_response_and_a_loaded_list_is_collected(backend):
    class Response:
        pass

    response = Response()
    response.history = backend.loads(cc.dumps(sample()))
    response.history.append(backend.AssistantMessage("a", response=response).with_metadata(k=1))
    alive = weakref.ref(response)
    del response
    gc.collect()
    assert alive() is None


def free_a_chain():
    # CPython 3.13 lets any chain of objects recurse thousands deep before it defers the rest.
    scale = 16 if sys.version_info[:2] == (3, 13) else 1

    def work():
        message = None
        for _ in range(10_000 * scale):
            message = cc.AssistantMessage(response=message)
        return "freed"

    threading.stack_size(256 * 1024 * scale)
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_a_long_chain_of_responses_is_freed_on_a_small_stack():
    assert in_a_process(free_a_chain) == "freed"


def held_by_a_load(name, item, count):
    """The stored size, and the bytes held by all messages and then by twenty spread among them."""
    backend = BACKENDS[name]
    backend.loads(b"[%b]" % item)
    gc.collect()
    before = bytes_in_use()
    history = backend.loads(b"[%b]" % b",".join([item] * count))
    stored, by_all = len(history[0].to_json()) * count, bytes_in_use() - before
    kept = list(history[:: count // 20])
    del history
    return len(kept), stored, by_all, bytes_in_use() - before


TEXT = b"word " * 400
ITEMS = {
    "stored": b'{"id":"m","role":"user","content":"%b"}' % TEXT,
    "respelled": b'{"content": "%b", "role": "user", "id": "m"}' % TEXT,
    "openai-chat": b'{"role":"tool","tool_call_id":"c","content":"%b"}' % TEXT,
}


@needs_glibc
@needs_rust
@pytest.mark.parametrize("item", ITEMS.values(), ids=ITEMS)
def test_twenty_messages_kept_from_100_mb_retain_under_5(item):
    kept, stored, by_all, by_twenty = measured(held_by_a_load, "chatcodec", item, 50_000)
    assert kept == 20
    assert 10**8 < stored <= by_all <= stored + 200 * 50_000
    assert by_twenty < 5 * 10**6


@needs_glibc
@needs_rust
@pytest.mark.parametrize("calls", [0, 2, 3, 50])
def test_a_history_takes_its_stored_size_and_200_bytes_a_message(calls):
    item = cc.AssistantMessage("a", tool_calls=[cc.ToolCall("c", "f")] * calls).to_json()
    _, stored, by_all, _ = measured(held_by_a_load, "chatcodec", item, 20_000)
    assert by_all <= stored + 200 * 20_000


def resident_by_twenty():
    def resident():
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        with open("/proc/self/statm") as sizes:
            return int(sizes.read().split()[1]) * mmap.PAGESIZE

    data = b"[%b]" % b",".join([cc.UserMessage("word " * 40).to_json()] * 400_000)
    before = resident()
    kept = cc.loads(data)[::20_000]
    return len(kept), resident() - before


@needs_glibc
@needs_rust
def test_twenty_small_messages_keep_few_of_pythons_arenas_too():
    kept, resident = in_a_process(resident_by_twenty)
    assert kept == 20
    assert resident < 5 * 10**6


@needs_glibc
@pytest.mark.skipif(not HAS_GIL, reason="needs PYTHONMALLOC=malloc")
def test_the_reference_retains_only_the_messages_kept():
    _, stored, by_all, by_twenty = measured(held_by_a_load, "reference", ITEMS["stored"], 1000)
    assert by_twenty < stored / 20 < by_all
