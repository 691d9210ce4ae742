"""For scale: the standard library, the reference and two frameworks, each on its own format."""

import json
from functools import partial

import pytest
from langchain_core.messages import messages_from_dict, messages_to_dict
from pydantic_ai.messages import ModelMessagesTypeAdapter

import chatcodec as cc
from benches.histories import History
from chatcodec import reference

CODECS = {
    "json": ("chatcodec", json.loads, json.dumps),
    "chatcodec.reference": ("chatcodec", reference.loads, reference.dumps),
    "langchain-core": (
        "langchain",
        lambda data: messages_from_dict(json.loads(data)),
        lambda messages: json.dumps(messages_to_dict(messages)),
    ),
    "pydantic-ai": (
        "pydantic-ai",
        ModelMessagesTypeAdapter.validate_json,
        ModelMessagesTypeAdapter.dump_json,
    ),
}


@pytest.mark.parametrize("work", ["load", "save"])
def test_against(race, figure, request, work):
    history = History(request.config.getoption("--corpus"), "chat", 2000)
    messages = cc.loads(history.stored)

    def prepared(format, load, save):
        data = cc.dumps(messages, format=format)
        return partial(load, data) if work == "load" else partial(save, load(data))

    others = {name: prepared(*codec) for name, codec in CODECS.items()}
    seconds = race(prepared("chatcodec", cc.loads, cc.dumps), others)
    for name in others:
        label = f"{name}'s time over ours: {work} ({history.label})"
        figure(label, seconds[name] / seconds["chatcodec"], "x")
