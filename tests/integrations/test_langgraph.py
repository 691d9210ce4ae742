import asyncio
import os
import sqlite3
import subprocess
import sys
from collections import deque
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Annotated, NamedTuple, TypedDict

import pytest
from hypothesis import given
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Overwrite, Send, interrupt
from pydantic import BaseModel

import chatcodec as cc
from chatcodec.langgraph import Serializer, add_messages
from chatcodec.testing import histories
from tests.integrations.samples import assert_whole, rich_history

# What another test's library left open can be collected during any of these.
pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")

THREAD = {"configurable": {"thread_id": "1"}}
REPLY = cc.AssistantMessage("Hello", id="reply")


class State(TypedDict):
    messages: Annotated[cc.MessageList, add_messages]


class ModelState(BaseModel):
    messages: Annotated[cc.MessageList, add_messages]


class PlainState(TypedDict):
    messages: cc.MessageList


@dataclass(frozen=True, slots=True)
class Frozen:
    history: object


class Named(NamedTuple):
    history: object


class Model(BaseModel):
    history: cc.MessageList
    day: date = date(2020, 1, 2)


def one_node(state, node):
    return StateGraph(state).add_node("node", node).add_edge(START, "node")


def round_trip(value, **options):
    return Serializer(**options).loads_typed(Serializer(**options).dumps_typed(value))


@pytest.fixture
def opened(tmp_path, caplog):
    """Compiles a graph on a new connection to one file. LangGraph warns by logging."""

    @contextmanager
    def compiled(builder):
        with closing(sqlite3.connect(tmp_path / "db", check_same_thread=False)) as connection:
            yield builder.compile(checkpointer=SqliteSaver(connection, serde=Serializer()))

    yield compiled
    assert caplog.get_records("call") == []


@pytest.mark.parametrize("state", [State, ModelState])
def test_a_history_outlives_its_connection(opened, state):
    sent, builder = rich_history(awkward=True), one_node(state, lambda _: {"messages": REPLY})
    with opened(builder) as graph:
        graph.invoke({"messages": sent}, THREAD)
    sent.append(REPLY)
    with opened(builder) as graph:
        assert_whole(graph.get_state(THREAD).values["messages"], sent)
        sent.append(cc.UserMessage("More"))
        assert_whole(graph.invoke({"messages": [sent.last]}, THREAD)["messages"], sent)
        assert len(list(graph.get_state_history(THREAD))) == 6


def test_no_reducer_is_needed(opened):
    sent, builder = rich_history(), one_node(PlainState, lambda state: state)
    with opened(builder) as graph:
        graph.invoke({"messages": sent}, THREAD)
    with opened(builder) as graph:
        assert_whole(graph.get_state(THREAD).values["messages"], sent)


def test_calls_pass_through_send_and_interrupt(opened):
    def approve(call):
        return {"messages": [interrupt(call)]}

    builder = StateGraph(State).add_node("approve", approve)
    builder.add_conditional_edges(START, lambda s: Send("approve", s["messages"][1].tool_calls[0]))
    sent = rich_history()
    with opened(builder) as graph:
        graph.invoke({"messages": sent[:2]}, THREAD)
    with opened(builder) as graph:
        assert graph.get_state(THREAD).interrupts[0].value == sent[1].tool_calls[0]
        assert_whole(graph.invoke(Command(resume=sent[2]), THREAD)["messages"], sent[:3])


def test_the_async_saver(tmp_path):
    async def run(sent):
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "db")) as saver:
            saver.serde = Serializer()
            graph = one_node(State, lambda _: {}).compile(checkpointer=saver)
            await graph.ainvoke({"messages": sent}, THREAD)
            return (await graph.aget_state(THREAD)).values["messages"]

    sent = rich_history()
    assert_whole(asyncio.run(run(sent)), sent)


@given(histories())
def test_any_history_comes_back_whole(sent):
    assert_whole(round_trip({"state": [sent]})["state"][0], sent)


@pytest.mark.parametrize("holder", [Frozen, Named, Model])
def test_a_history_inside_an_object(holder):
    sent = rich_history(awkward=True)
    held = holder(history=sent)
    got = round_trip(held, allowed_msgpack_modules=[holder])
    assert got == held
    assert_whole(got.history, sent)
    assert_whole(held.history, sent)


@pytest.mark.parametrize(
    "value", [cc.Usage(1, cost="0.1"), cc.Image(b"x"), {REPLY}, deque([REPLY])]
)
def test_parts_usage_and_collections(value):
    assert round_trip(value) == value


def test_other_types_are_allowed_or_blocked_as_before(caplog):
    assert round_trip(Frozen(REPLY)) == Frozen(REPLY)
    assert round_trip(Frozen(REPLY), allowed_msgpack_modules=None) == {"history": REPLY}
    assert [record.args[1] for record in caplog.records] == ["Frozen", "Frozen"]


def test_strict_mode_needs_no_setting():
    code = (
        "import chatcodec as cc; from chatcodec.langgraph import Serializer; s = Serializer()\n"
        "print(s.loads_typed(s.dumps_typed(cc.MessageList([cc.UserMessage('hi')]))).text)"
    )
    env = os.environ | {"LANGGRAPH_STRICT_MSGPACK": "true"}
    run = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("user: hi\n", "")


def test_the_reducer_replaces_by_id_and_merges_metadata():
    first, second = cc.UserMessage("1"), cc.UserMessage("2")
    left = cc.MessageList([first], metadata={"a": 1, "b": 1})
    merged = add_messages(left, cc.MessageList([second, first.replace(content="3")], {"b": 2}))
    assert (merged.text, merged.metadata) == ("user: 3\nuser: 2", {"a": 1, "b": 2})
    assert (left, left.metadata) == ([first], {"a": 1, "b": 1})


def test_the_reducer_keeps_the_last_of_one_id_in_an_update():
    draft = cc.UserMessage("draft")
    assert add_messages([], [draft, draft.replace(content="final")]).text == "user: final"


def test_the_reducer_takes_dicts_and_nothing():
    data = {"role": "user", "content": "1"}
    assert add_messages([data], data).text == "user: 1\nuser: 1"
    assert add_messages(None, [data]).text == add_messages([data], None).text == "user: 1"


def test_the_missing_extra_is_named():
    code = "import sys; sys.modules['langgraph'] = None; import chatcodec.langgraph"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "chatcodec[langgraph]" in run.stderr


def test_a_node_can_trim_the_history(opened):
    sent = rich_history()
    builder = one_node(State, lambda s: {"messages": Overwrite(s["messages"].trim(max_messages=1))})
    with opened(builder) as graph:
        graph.invoke({"messages": sent}, THREAD)
        assert_whole(graph.get_state(THREAD).values["messages"], sent[-1:])
