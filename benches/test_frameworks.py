"""Loading a LangChain store and a pydantic-ai store, beside each library's own loader."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.messages import messages_from_dict, messages_to_dict
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.usage import RequestUsage

import chatcodec as cc
from benches.histories import STYLES, History

COUNT = 2000
MODEL = "gpt-4.1-2025-04-14"


@pytest.fixture(params=STYLES)
def history(request):
    return History(request.config.getoption("corpus"), request.param, COUNT)


def langchain_store(history):
    """As LangChain writes it, with what its OpenAI integration adds to each reply."""
    messages = messages_from_dict(cc.render(cc.loads(history.stored), "langchain"))
    for index, message in enumerate(messages):
        if message.type == "ai":
            counts = {"prompt_tokens": index, "completion_tokens": 20, "total_tokens": index + 20}
            message.additional_kwargs = {"refusal": None}
            message.response_metadata = {
                "token_usage": counts,
                "model_name": MODEL,
                "id": f"chatcmpl-{index:029}",
                "finish_reason": "stop",
                "logprobs": None,
            }
            message.usage_metadata = {
                "input_tokens": index,
                "output_tokens": 20,
                "total_tokens": index + 20,
                "input_token_details": {"audio": 0, "cache_read": index // 2},
                "output_token_details": {"audio": 0, "reasoning": 0},
            }
    return json.dumps(messages_to_dict(messages)).encode()


def pydantic_ai_store(history):
    """As pydantic-ai writes it, with what an agent's run adds to each message."""
    data = cc.dumps(cc.loads(history.stored), format="pydantic-ai")
    messages = ModelMessagesTypeAdapter.validate_json(data)
    for index, message in enumerate(messages):
        time = datetime(2026, 3, 2, tzinfo=UTC) + timedelta(microseconds=1_234_567 * index + 1)
        message.timestamp, message.run_id = time, cc.uuid7()
        if message.kind == "response":
            message.usage = RequestUsage(input_tokens=index, output_tokens=20)
            message.model_name, message.provider_name = MODEL, "openai"
            message.provider_response_id, message.finish_reason = f"chatcmpl-{index:029}", "stop"
        else:
            for part in message.parts:
                part.timestamp = time
    return ModelMessagesTypeAdapter.dump_json(messages)


@pytest.mark.parametrize(
    ("library", "store_of", "their_loader"),
    [
        ("LangChain", langchain_store, lambda data: messages_from_dict(json.loads(data))),
        ("pydantic-ai", pydantic_ai_store, ModelMessagesTypeAdapter.validate_json),
    ],
    ids=["langchain", "pydantic-ai"],
)
def test_load(library, store_of, their_loader, history, race, figure):
    data = store_of(history)
    assert len(cc.loads(data)) == COUNT
    times = race(lambda: cc.loads(data), {library: lambda: their_loader(data)})
    ratio = times[library] / times["chatcodec"]
    figure(f"{library}'s loader over `loads` ({history.label})", ratio, "x", at_least=1)
