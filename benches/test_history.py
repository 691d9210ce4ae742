"""What an agent does with a history, each against one parse of it by the fastest JSON library."""

import base64
import pickle
import random
from functools import partial
from typing import Any

import fastuuid7
import msgspec
import orjson
import pytest
import ssrjson

import chatcodec as cc
from benches import report
from benches.histories import History

PARSERS = {"msgspec": msgspec.json.decode, "orjson": orjson.loads, "ssrjson": ssrjson.loads}
ROUNDS = 11
WORKS = {
    "check": lambda history: history.check(),
    "repair": lambda history: history.repair(),
    "usage": lambda history: history.usage,
    "parts": lambda history: [message.parts for message in history],
    "edit": lambda history: [message.with_metadata(seen=True) for message in history],
}


def as_a_reply(message, is_signed):
    """With the usage, and perhaps the signed thinking, that a provider's reply has."""
    signature = {"anthropic": {"signature": base64.b64encode(random.randbytes(240)).decode()}}
    thinking = cc.Thinking('Check the order first, then "answer".\n' * 3, extensions=signature)
    parts = [thinking] * is_signed + list(message.parts)
    return message.replace(parts=parts, usage=cc.Usage(1200, 80), model="gpt-4o")


@pytest.fixture(scope="module", params=[(200, False), (2000, False), (2000, True)], ids=str)
def case(request):
    count, is_signed = request.param
    source = History(request.config.getoption("--corpus"), "agent", count)
    history = cc.loads(source.stored).repair()
    data = cc.dumps([as_a_reply(m, is_signed) if m.is_assistant else m for m in history])
    return source.label + ", signed thinking" * is_signed, data


def on_fresh_loads(work, data):
    """Each call gets a history that nothing has read, so that no cache could help."""
    fresh = iter([cc.loads(data) for _ in range(2 * ROUNDS)])
    used = []  # Kept, so that freeing the history is not timed.
    return lambda: used.append(history := next(fresh)) or work(history)


def parsers(data):
    return {name: partial(parse, data) for name, parse in PARSERS.items()}


@pytest.mark.parametrize("row", WORKS)
def test_operation(race, case, row):
    label, data = case
    report.add_case(row, label, race(on_fresh_loads(WORKS[row], data), parsers(data), ROUNDS))


def test_trim(race, case):
    label, data = case
    trim = on_fresh_loads(lambda history: history.trim(max_tokens=len(data) // 8), data)
    report.add_case("trim", label, race(trim, parsers(data), ROUNDS))


@pytest.mark.parametrize("share", [0.125, 10], ids=["cut", "whole"])
def test_fit(race, case, figure, share):
    label, data = case
    fit = on_fresh_loads(lambda history: history.fit(len(data) * share), data)
    times = race(fit, parsers(data), ROUNDS)
    ratio = min(times[name] for name in PARSERS) / times["chatcodec"]
    figure(
        f"One parse over `fit` that {'cuts' if share < 1 else 'keeps all'} ({label})", ratio, "x"
    )


def test_iterate(race, case, tmp_path):
    label, data = case
    (path := tmp_path / "history.json").write_bytes(data)
    times = race(lambda: sum(1 for _ in cc.iter_messages(path)), parsers(data), ROUNDS)
    report.add_case("iterate", label, times)


def test_pickle(race, case):
    label, data = case

    def round_trip(value):
        return pickle.loads(pickle.dumps(value))

    peer = {"dicts": partial(round_trip, orjson.loads(data))}
    report.add_case("pickle", label, race(on_fresh_loads(round_trip, data), peer, ROUNDS))


class Call(msgspec.Struct, gc=False):
    id: str
    name: str
    arguments: dict[str, Any]


class Counts(msgspec.Struct, gc=False):
    input_tokens: int
    output_tokens: int


class Peer(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    role: str
    content: str | list[dict] | None
    tools: list[Call] | None = None
    usage: Counts | None = None


def test_build_rich(race):
    steps = [
        (f"call_{n}", {"order": n, "note": "as asked"}, f"Order {n} has shipped.")
        for n in range(1000)
    ]

    def ours():
        messages = []
        for id, arguments, answer in steps:
            call = cc.ToolCall(id, "find", arguments)
            messages.append(cc.AssistantMessage(tool_calls=[call], usage=cc.Usage(1200, 80)))
            messages.append(cc.ToolMessage(cc.ToolResult(id, "find", answer)))
        return cc.dumps(messages)

    def with_msgspec(new_id=fastuuid7.uuid7_str):
        messages = []
        for id, arguments, answer in steps:
            call = Call(id, "find", arguments)
            result = {"type": "tool_result", "id": id, "name": "find", "value": answer}
            messages.append(Peer(new_id(), "assistant", None, [call], Counts(1200, 80)))
            messages.append(Peer(new_id(), "tool", [result]))
        return msgspec.json.encode(messages)

    report.add_case("build-rich", "1,000 calls", race(ours, {"msgspec": with_msgspec}, ROUNDS))
