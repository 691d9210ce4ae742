"""What an agent does with a history, each against one parse of it by the fastest JSON library."""

import pickle
from functools import partial
from typing import Any

import fastuuid7
import msgspec
import orjson
import pytest
import ssrjson

import chatcodec as cc
from benches import report
from benches.bodies import as_live, dialogue

PARSERS = {"msgspec": msgspec.json.decode, "orjson": orjson.loads, "ssrjson": ssrjson.loads}
WORKS = {
    "check": lambda history: history.check(),
    "repair": lambda history: history.repair(),
    "usage": lambda history: history.usage,
    "parts": lambda history: [message.parts for message in history],
    "edit": lambda history: [message.with_metadata(seen=True) for message in history],
}


@pytest.fixture(scope="module", params=[(200, False), (2000, False), (2000, True)], ids=str)
def case(request):
    count, is_signed = request.param
    history = dialogue(request.config.getoption("--corpus"), "agent", count)
    if is_signed:
        history = cc.parse(as_live(cc.render(history, "anthropic"), "anthropic"), "anthropic")
    billed = {"usage": cc.Usage(1200, 80), "model": "gpt-4o"}
    data = cc.dumps([m.replace(**billed) if m.is_assistant else m for m in history])
    return f"agent, {count:,}" + ", signed thinking" * is_signed, data


def parsers(data):
    return {name: partial(parse, data) for name, parse in PARSERS.items()}


@pytest.fixture
def on_fresh_loads(best_of, case):
    _, data = case
    fresh = partial(cc.loads, data)
    return lambda work, others=None: best_of(work, others or parsers(data), fresh=fresh)


@pytest.mark.parametrize("row", WORKS)
def test_operation(on_fresh_loads, case, row):
    label, _ = case
    report.add_case(row, label, on_fresh_loads(WORKS[row]))


def test_trim(on_fresh_loads, case):
    label, data = case
    times = on_fresh_loads(lambda history: history.trim(max_tokens=len(data) // 8))
    report.add_case("trim", label, times)


@pytest.mark.parametrize("share", [0.125, 10], ids=["cut", "whole"])
def test_fit(on_fresh_loads, case, figure, share):
    label, data = case
    times = on_fresh_loads(lambda history: history.fit(len(data) * share))
    ratio = min(times[name] for name in PARSERS) / times["chatcodec"]
    figure(
        f"One parse over `fit` that {'cuts' if share < 1 else 'keeps all'} ({label})", ratio, "x"
    )


def test_iterate(best_of, case, tmp_path):
    label, data = case
    (path := tmp_path / "history.json").write_bytes(data)
    times = best_of(lambda: sum(1 for _ in cc.iter_messages(path)), parsers(data))
    report.add_case("iterate", label, times)


def test_pickle(on_fresh_loads, case):
    label, data = case

    def round_trip(value):
        return pickle.loads(pickle.dumps(value))

    peer = {"dicts": partial(round_trip, orjson.loads(data))}
    report.add_case("pickle", label, on_fresh_loads(round_trip, peer))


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


def test_build_rich(best_of):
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

    report.add_case("build-rich", "1,000 calls", best_of(ours, {"msgspec": with_msgspec}))
