"""What `v1/values.pickle` holds, and the graph that wrote each `checkpoints.sqlite`."""

from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

import chatcodec as cc
from chatcodec import processor
from chatcodec.langgraph import Serializer, add_messages
from chatcodec.store import StoreError
from tests.golden.history import MESSAGES, PARTS, USAGE

THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    messages: Annotated[cc.MessageList, add_messages]
    others: list


def graph_on(connection):
    graph = StateGraph(State).add_node("idle", lambda state: {}).add_edge(START, "idle")
    return graph.compile(checkpointer=SqliteSaver(connection, serde=Serializer()))


def public_values():
    placed = (cc.DecodeError, cc.LimitError, cc.FormatError, cc.EncodeError, cc.LossError)
    plain = (cc.ChatCodecError, cc.LossWarning, cc.RecoveryWarning, StoreError)
    values = [
        *(kind("a reason", "$[1]", 20, 2) for kind in placed),
        *(kind("a reason") for kind in plain),
        _raised(lambda: cc.UserMessage(metadata={"n": 10**4300})),
        _raised(lambda: cc.Text(1)),
        cc.ToolResponse("c1", "weather", "4"),
        processor.ProviderRateLimitError("wait", status_code=429, partial=MESSAGES[2]),
        processor.StructuredOutputError("no", partial=MESSAGES[2]),
        processor.PendingToolCallsWarning("pending"),
        processor.Event("tool_call", PARTS[8]),
        processor.LMOutput(MESSAGES[2], usage=USAGE, duration=0.5),
        processor.PromptBuilder("Be brief.", "{question}"),
    ]
    views = {"metadata": MESSAGES[1].metadata, "extra": MESSAGES[2].extra}
    return {type(value).__name__: value for value in values} | views


def _raised(action):
    try:
        action()
    except cc.ChatCodecError as error:
        return error
