"""Eight threads share messages, blocks, lists and ids, with or without a GIL.

Each stress runs in a process whose allocators overwrite what is freed, so that using it shows.
`STRESS_SECONDS` sets how long.
"""

import copy
import gc
import json
import os
import pickle
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

import chatcodec as cc
from chatcodec import reference
from chatcodec.declarations import PROVIDERS
from tests.backends.support import HAS_GIL, in_a_process, run_python
from tests.files.support import sample

pytestmark = pytest.mark.one_backend

THREADS = 8
SECONDS = float(os.environ.get("STRESS_SECONDS", 0.3))
FORMATS = ["chatcodec", *PROVIDERS, "langchain", "pydantic-ai", "sharegpt"]


def at_once(*works):
    """What each work returns. They start together, and the threads are shared out among them."""
    start = threading.Barrier(THREADS)

    def run(thread):
        start.wait()
        return works[thread % len(works)]()

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def rounds():
    end = time.monotonic() + SECONDS
    yield from range(2)
    while time.monotonic() < end:
        yield


def repeat(*steps):
    def again(step):
        for _ in rounds():
            step()

    at_once(*(partial(again, step) for step in steps))


def seen(message):
    parts = [(part, getattr(part, "arguments", None)) for part in message.parts]
    views = message.id, message.role, message.text, message.usage, message.to_dict(), parts
    return views, hash(message), message.with_metadata(k=1).to_json()


def written(history, format):
    return cc.dumps(history, format=format, on_loss="ignore")


def one_history_is_read_by_all():
    history = cc.loads(cc.dumps(sample({"title": "é"})))
    works = [
        lambda: [seen(message) for message in history],
        lambda: [written(history, format) for format in ("chatcodec", *PROVIDERS)],
        lambda: (cc.render(history, "anthropic"), history.check(), history.usage, history.repair()),
        lambda: (history.trim(max_messages=3), history.fit(1200), history.for_model()),
        lambda: (pickle.loads(pickle.dumps(history)), copy.deepcopy(history)),
        lambda: cc.dumps([cc.Message(m.role, m.parts, id=m.id, usage=m.usage) for m in history]),
        lambda: reference.dumps(reference.loads(cc.dumps(history))),
    ]
    expected = [work() for work in works]

    def read():
        which = random.randrange(len(works))
        assert works[which]() == expected[which]

    repeat(read)


def blocks_are_filled_saved_and_freed_by_different_threads():
    texts = [f"{n}é" * n for n in range(64)]
    document = cc.dumps([cc.UserMessage(text) for text in texts])
    shelf = cc.loads(document)

    def build():
        for place, text in enumerate(texts):
            shelf[place] = cc.UserMessage(text)

    def load():
        for place, message in enumerate(cc.loads(document)):
            shelf[place] = message

    def save():
        for _ in range(10):
            assert [message["content"] for message in json.loads(cc.dumps(shelf))] == texts

    def hold():
        # An unchanged copy is one more holder of the same block.
        copies = [message.replace(name=None) for message in shelf]
        assert [message.text for message in copies] == texts

    repeat(build, load, save, hold)


def messages_outlive_the_threads_that_made_them():
    def make(number):
        message = cc.UserMessage(f"é{number}", metadata={f"key{number}": number})
        return message, message.to_dict()

    for _ in rounds():
        made = at_once(*(partial(make, number) for number in range(THREADS)))
        gc.collect()
        for number, (message, stored) in enumerate(made):
            assert stored == message.to_dict()
            assert (message.text, stored["metadata"]) == (f"é{number}", {f"key{number}": number})


def a_list_changes_while_it_is_used():
    # Large enough to be written while other threads run, and small enough not to be.
    documents = [cc.dumps([cc.UserMessage("é" * size)] * 40 + sample()) for size in (1, 4000)]
    known = {message.to_json() for data in documents for message in cc.loads(data)}
    history, other = cc.loads(documents[0]), cc.loads(documents[0])

    def change():
        fresh = cc.loads(random.choice(documents))
        history.clear()
        history.extend(fresh)
        history.reverse()
        # While it is sorted, a list has no array at all. Another change meanwhile is an error.
        with suppress(ValueError):
            history.sort(key=lambda message: message.id)
        del history[::3]
        history[:] = fresh
        history.metadata = {"anthropic": {"model": "m" * random.randrange(99)}}

    def save():
        assert {message.to_json() for message in cc.loads(cc.dumps(history))} <= known
        lines = cc.Message._backend.encode_lines(history)
        assert lines == b"".join(line + b"\n" for line in lines.splitlines() if line in known)

    def render():
        format = random.choice(PROVIDERS)
        json.loads(written(history, format))
        cc.render(history, format, on_loss="ignore")
        json.loads(cc.request(history, format, model="m", max_tokens=1, on_loss="ignore"))

    def inspect():
        _ = history == other, other != history, history.check(), history.usage
        for made in (history.repair(), history.trim(max_tokens=99), history.fit(9999)):
            assert all(isinstance(message.text, str) for message in made)

    repeat(change, save, render, inspect)


def a_list_gains_what_is_no_message():
    history = sample()

    def change():
        list.__setitem__(history, slice(None), [*sample(), object(), bytearray(99)])
        history[:] = sample()

    def save():
        for format in ("chatcodec", "openai-chat"):
            with suppress(TypeError):
                json.loads(written(history, format))

    repeat(change, save)


def arguments_change_while_a_message_is_built():
    items, members, content = [], {}, []
    free = {"items": items, "members": members}

    def change():
        for number in range(50):
            items.append([str(number) * 9])
            content.append(cc.Text(str(number) * 9))
            # A key that goes to the end could be met twice by one walk.
            members.pop(f"k{number}", None)
            members[f"k{number}"] = {"v": str(number) * 9}
        items.clear()
        content.clear()

    def build():
        call = cc.ToolCall("c", "f", free)
        result = cc.ToolResult("c", "f", free, content=content)
        for message in (
            cc.AssistantMessage(content, tool_calls=[call], metadata=free),
            cc.ToolMessage(result).with_metadata(k=free),
        ):
            assert cc.Message.from_json(message.to_json()).to_json() == message.to_json()

    repeat(change, build)


def a_buffer_changes_while_it_is_loaded():
    documents = [cc.dumps([cc.UserMessage(letter * 3000)] * 100) for letter in "aé"]
    buffer = bytearray(documents[0])

    def change():
        with suppress(BufferError):
            buffer[:] = random.choice(documents)

    def load():
        with suppress(cc.DecodeError):
            saved = cc.dumps(cc.loads(buffer))
            assert json.loads(saved) is not None
            assert cc.dumps(cc.loads(saved)) == saved

    repeat(change, load)


def cycles_are_collected_meanwhile():
    document = cc.dumps(sample())

    def make():
        cycle = cc.loads(document)
        cycle.append(cc.AssistantMessage("a", response=cycle))
        assert cycle[-1].with_metadata(k=1).response is cycle
        assert cc.dumps(cycle[:-1]) == document

    gc.freeze()
    repeat(make, make, make, gc.collect)


def ids_are_unique_and_rise():
    document = b"[%b]" % b",".join([b'{"role":"tool","tool_call_id":"c","content":"a"}'] * 40)
    latest = [cc.uuid7()] * THREADS
    makers = [
        lambda: [cc.uuid7() for _ in range(40)],
        lambda: [cc.UserMessage("a").id, cc.UserMessage("a", name="n").id],
        lambda: [message.id for message in cc.loads(document)],
    ]

    def make(thread):
        made = []
        for _ in rounds():
            before = max(latest)
            new = random.choice(makers)()
            assert new[0] > before
            latest[thread] = new[-1]
            made += new
        return made

    batches = at_once(*(partial(make, thread) for thread in range(THREADS)))
    assert all(made == sorted(made) for made in batches)
    # Time and counter differ by themselves, without the random bits.
    width = 22 if cc.BACKEND == "rust" else 28
    assert len({each[:width] for made in batches for each in made}) == sum(map(len, batches))


def ids_of_one_past_moment_are_unique_and_rise():
    batches = at_once(lambda: [cc.Message._backend.uuid7_at(5000) for _ in range(2000)])
    assert all(made == sorted(made) for made in batches)
    assert len({each[:28] for made in batches for each in made}) == 2000 * THREADS


def all_get_the_same_metadata():
    document = cc.dumps(cc.MessageList([], {"title": "a"}))
    for _ in rounds():
        histories = [cc.loads(document) for _ in range(2000)]

        def note(histories=histories):
            for history in histories:
                history.metadata[str(threading.get_ident())] = True

        at_once(note)
        assert {len(history.metadata) for history in histories} == {1 + THREADS}


def every_format_is_first_used_at_once():
    def use():
        formats = random.sample(FORMATS, len(FORMATS))
        history = sample().repair().fit(9999)
        return {format: len(cc.loads(written(history, format))) for format in formats}

    assert at_once(use) == [use()] * THREADS


ON_EITHER_BACKEND = [
    one_history_is_read_by_all,
    ids_are_unique_and_rise,
    ids_of_one_past_moment_are_unique_and_rise,
    all_get_the_same_metadata,
    every_format_is_first_used_at_once,
]
ON_RUST = [
    blocks_are_filled_saved_and_freed_by_different_threads,
    messages_outlive_the_threads_that_made_them,
    a_list_changes_while_it_is_used,
    a_list_gains_what_is_no_message,
    arguments_change_while_a_message_is_built,
    a_buffer_changes_while_it_is_loaded,
    cycles_are_collected_meanwhile,
]


@pytest.mark.parametrize(
    ("stress", "backend"),
    [(each, "rust") for each in ON_EITHER_BACKEND + ON_RUST]
    + [(each, "python") for each in ON_EITHER_BACKEND],
)
def test_eight_threads(stress, backend):
    if backend == "rust" != cc.BACKEND:
        pytest.skip("is about the Rust backend")
    in_a_process(stress, CHATCODEC_BACKEND=backend, PYTHONMALLOC="debug", MALLOC_PERTURB_="35")


@pytest.mark.skipif(HAS_GIL, reason="needs a free-threaded CPython")
def test_the_import_leaves_the_gil_off():
    child = run_python("-W", "error", "-c", "import chatcodec, sys; print(sys._is_gil_enabled())")
    assert (child.stdout.strip(), child.stderr) == (b"False", b"")
