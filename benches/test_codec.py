"""The headline rows: each is the fastest peer's time over ours, on the same bytes."""

import base64
import json
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import fastuuid7
import msgspec
import orjson
import pytest
import ssrjson
import uuid_utils

import chatcodec as cc
from benches import peers, report
from benches.histories import STYLES, History

QUESTION = "And what about tomorrow?"


@pytest.fixture(scope="module", params=[(s, n) for n in (2000, 50_000) for s in STYLES], ids=str)
def history(request):
    return History(request.config.getoption("--corpus"), *request.param)


@pytest.fixture
def row(race):
    """Race the peers and a plain copy of `data`, and add the outcome to the table."""

    def run(name, case, ours, others, data=None, calls=None):
        # Half of it, twice: copying all of a `bytes` would only return the same object.
        halves = () if data is None else (data[: len(data) // 2], data[len(data) // 2 :])
        copy = {report.COPY: partial(b"".join, halves)} if halves else {}
        calls = calls or max(1, 4_000_000 // len(data))
        report.add_case(name, case, race(ours, others | copy, rounds=11, calls=calls))

    return run


def loaders(data, codecs=peers.CODECS):
    return {name: partial(load, data) for name, (load, _) in codecs.items()}


def savers(data, codecs=peers.CODECS):
    return {name: partial(save, load(data)) for name, (load, save) in codecs.items()}


def test_load(row, history):
    data = history.stored
    row("load", history.label, partial(cc.loads, data), loaders(data), data)


def read_messages(messages):
    for message in messages:
        role, text = message.role, message.text
        for call in message.tool_calls:
            arguments = call.arguments  # noqa: F841
    return role, text


def test_read(row, history):
    data = history.stored

    def reading(load, read):
        return lambda: read(load(data))

    others = {name: reading(load, peers.READERS[name]) for name, (load, _) in peers.CODECS.items()}
    row("read", history.label, reading(cc.loads, read_messages), others, data)


def read_keys(messages):
    for message in messages:
        role, content = message["role"], message["content"]
    return role, content


@pytest.mark.parametrize(
    ("name", "format"), [("keys", "chatcodec"), ("openai-keys", "openai-chat")]
)
def test_keys(row, history, name, format):
    data = cc.dumps(cc.loads(history.stored), format=format, envelope=False)
    parsers = {"msgspec": msgspec.json.decode, "orjson": orjson.loads, "ssrjson": ssrjson.loads}
    others = {peer: lambda load=load: read_keys(load(data)) for peer, load in parsers.items()}
    row(name, history.label, lambda: read_keys(cc.loads(data)), others, data)


def test_reformatted(row, history):
    data = history.reformatted
    row("reformatted", history.label, partial(cc.loads, data), loaders(data), data)


def test_save(row, history):
    data = history.stored
    row("save", history.label, partial(cc.dumps, cc.loads(data)), savers(data), data)


def test_turn(row, history):
    data = history.stored

    def turn(load, make, save):
        messages = load(data)
        messages.append(make())
        return save(messages)

    def new_struct():
        return peers.Message(fastuuid7.uuid7_str(), "user", QUESTION)

    def new_dict():
        return {"id": fastuuid7.uuid7_str(), "role": "user", "content": QUESTION}

    others = {
        name: partial(turn, load, new_struct if name == "msgspec" else new_dict, save)
        for name, (load, save) in peers.CODECS.items()
    }
    ours = partial(turn, cc.loads, partial(cc.UserMessage, QUESTION), cc.dumps)
    row("turn", history.label, ours, others, data)


def test_build(row, history):
    said = [(message.role, message.text) for message in cc.loads(history.stored)]

    def ours(message=cc.Message):
        return cc.dumps([message(role, text) for role, text in said])

    def with_msgspec(message=peers.Message, new_id=fastuuid7.uuid7_str):
        return peers.encode_structs([message(new_id(), role, text) for role, text in said])

    row("build", history.label, ours, {"msgspec": with_msgspec}, ours())


def test_equal(row, history):
    def comparing(load):
        left, right = load(history.stored), load(history.stored)
        return lambda: left == right

    others = {"msgspec": comparing(peers.CODECS["msgspec"][0])}
    row("equal", history.label, comparing(cc.loads), others, history.stored)


def test_openai_in(row, history):
    data = history.openai
    others = loaders(data, peers.UNTYPED_CODECS)
    row("openai-in", history.label, partial(cc.loads, data), others, data)


def test_openai_out(row, history):
    data = history.openai
    ours = partial(cc.dumps, cc.loads(data), format="openai-chat")
    row("openai-out", history.label, ours, savers(data, peers.UNTYPED_CODECS), data)


def test_uuid7(row):
    others = {"fastuuid7": fastuuid7.uuid7_str, "uuid-utils": lambda: str(uuid_utils.uuid7())}
    row("uuid7", "one id", cc.uuid7, others, calls=50_000)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("count", [20, 1])
@pytest.mark.parametrize("work", ["load", "save"])
def test_small(row, request, work, count, style):
    """Many different small histories, so that no one message decides the figure."""
    messages = cc.loads(History(request.config.getoption("--corpus"), style, 400).stored)
    documents = [cc.dumps(messages[start : start + count]) for start in range(0, 400, count)]

    def each(load, save):
        function, inputs = (load, documents) if work == "load" else (save, [*map(load, documents)])

        def run():
            for one in inputs:
                function(one)

        return run

    others = {name: each(*codec) for name, codec in peers.CODECS.items()}
    name = f"{work}, {count} message{'s' * (count > 1)}"
    row(name, style, each(cc.loads, cc.dumps), others, calls=20)


@pytest.mark.parametrize("work", ["load", "save"])
def test_inline_images(row, work):
    pixels = (base64.b64encode(random.Random(seed).randbytes(200_000)) for seed in range(40))
    images = ({"type": "image", "data": data.decode(), "mime_type": "image/png"} for data in pixels)
    listed = [{"role": "user", "content": ["What is this?", image]} for image in images]
    data = cc.dumps(cc.loads(json.dumps(listed)))
    if work == "load":
        row("load, inline images", "40 of 200 kB", partial(cc.loads, data), loaders(data), data)
    else:
        ours = partial(cc.dumps, cc.loads(data))
        row("save, inline images", "40 of 200 kB", ours, savers(data), data)


@pytest.mark.parametrize("style", STYLES)
def test_two_threads(row, request, style):
    data = History(request.config.getoption("--corpus"), style, 10_000).stored
    with ThreadPoolExecutor(2) as threads:

        def in_two_threads(load):
            def several(_):
                for _ in range(5):
                    load(data)

            return lambda: list(threads.map(several, range(2)))

        others = {name: in_two_threads(load) for name, (load, _) in peers.CODECS.items()}
        row("load, two threads", f"{style}, 10,000", in_two_threads(cc.loads), others, calls=1)
