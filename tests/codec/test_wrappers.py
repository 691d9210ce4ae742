"""The lines of batch files, and tracers' records."""

import io
import json

import pytest

import chatcodec as cc
from tests.formats.logs.building import START, at, jsonl, said

ASKED = [{"role": "system", "content": "S"}, {"role": "user", "content": "Q"}]
REPLY = {"role": "assistant", "content": "A"}
USAGE = {"prompt_tokens": 9, "completion_tokens": 2}
COMPLETION = {"object": "chat.completion", "model": "m", "choices": [{"message": REPLY}]}
MESSAGE = {"type": "message", "role": "assistant", "model": "m"}
MESSAGE |= {
    "content": [{"type": "text", "text": "A"}],
    "usage": {"input_tokens": 9, "output_tokens": 2},
}
TOOLS = [{"type": "function", "function": {"name": "ls", "parameters": {"type": "object"}}}]
SAID = [("system", "S"), ("user", "Q"), ("assistant", "A")]

REQUEST = {"custom_id": "r", "method": "POST", "url": "/v1/chat/completions"}
RESULT = {"id": "b", "custom_id": "r", "error": None}
BRAINTRUST = {"span_attributes": {"type": "llm"}, "created": at(0), "metrics": USAGE}
BRAINTRUST |= {"metadata": {"model": "m", "tools": TOOLS}, "input": ASKED}
LANGFUSE = {"type": "GENERATION", "traceId": "t", "startTime": at(0), "model": "m"}
LANGFUSE |= {"usageDetails": {"input": 9, "output": 2}}
LITELLM = {"call_type": "acompletion", "model": "m", "startTime": START.timestamp(), **USAGE}
LITELLM |= {"messages": ASKED, "model_parameters": {"tools": TOOLS}, "response_cost": 0.25}
BUCKET = {"type": "GENERATION", "trace_id": "t", "start_time": at(0), "provided_model_name": "m"}
BUCKET |= {"usage_details": {"input": 9, "output": 2}}
WHOLE = {"messages": ASKED, "tools": TOOLS}

BATCHES = [
    (REQUEST | {"body": {"model": "m", "messages": ASKED}}, SAID[:2]),
    (
        REQUEST
        | {"url": "/v1/responses", "body": {"instructions": "S", "input": "Q", "model": "m"}},
        SAID[:2],
    ),
    ({"custom_id": "r", "params": {"model": "m", "system": "S", "messages": ASKED[1:]}}, SAID[:2]),
    (RESULT | {"response": {"status_code": 200, "body": COMPLETION | {"usage": USAGE}}}, SAID[2:]),
    (
        {"custom_id": "r", "response": {"status_code": 200, "body": COMPLETION | {"usage": USAGE}}},
        SAID[2:],
    ),
    ({"custom_id": "r", "result": {"type": "succeeded", "message": MESSAGE}}, SAID[2:]),
]
TRACES = [
    *(BRAINTRUST | {"output": it} for it in ("A", REPLY, [REPLY], COMPLETION["choices"])),
    BRAINTRUST | {"output": MESSAGE["content"]},
    LANGFUSE | {"input": WHOLE, "output": REPLY},
    BUCKET | {"input": json.dumps(WHOLE), "output": json.dumps(REPLY)},
    LITELLM | {"response": COMPLETION | {"usage": USAGE}},
    LITELLM | {"response": "A"},
]
NO_CONVERSATION = [
    REQUEST | {"url": "/v1/embeddings", "body": {"model": "m", "input": "Q"}},
    RESULT | {"response": None, "error": {"code": "batch_expired"}},
    RESULT | {"response": {"status_code": 400, "body": {"error": {"message": "No."}}}},
    {"custom_id": "r", "result": {"type": "errored", "error": {"type": "error"}}},
    {"custom_id": "r", "result": {"type": "expired"}},
    BRAINTRUST | {"span_attributes": {"type": "tool"}, "input": "ls", "output": "a.py"},
    LANGFUSE | {"type": "SPAN", "input": {"query": "Q"}, "output": None},
    LITELLM | {"call_type": "aembedding", "response": None},
    LITELLM | {"status": "failure", "response": {}},
    {"recordId": "r", "modelInput": WHOLE, "error": {"errorCode": 400}},
]
each_layout = pytest.mark.parametrize("dump", [jsonl, lambda rows: json.dumps(rows).encode()])


@each_layout
@pytest.mark.parametrize(("row", "wanted"), BATCHES)
def test_a_batchs_line(row, wanted, dump):
    first, second = cc.iter_conversations(io.BytesIO(dump([row, row])))
    assert said(first) == said(second) == wanted
    assert b'"custom_id":"r"' in cc.dumps(first)
    assert first.usage.total_tokens == (11 if wanted == SAID[2:] else 0)


@each_layout
@pytest.mark.parametrize("row", TRACES)
def test_a_trace_is_the_history_and_then_the_reply(row, dump):
    first, _ = cc.iter_conversations(io.BytesIO(dump([row, row])))
    reply = first.last
    assert (said(first), reply.model, reply.created_at) == (SAID, "m", START)
    assert (reply.usage.total_tokens, reply.usage.cost) == (11, row.get("response_cost"))
    cc.convert(io.BytesIO(dump([row, row])), out := io.BytesIO(), to="openai-chat")
    assert json.loads(out.getvalue().splitlines()[0]) == {
        "messages": [*ASKED, REPLY],
        "tools": TOOLS,
    }


@each_layout
@pytest.mark.parametrize("row", NO_CONVERSATION)
def test_a_row_with_no_conversation_is_named_and_skipped(row, dump):
    data = dump([row, TRACES[0], row])
    with pytest.warns(
        cc.RecoveryWarning, match=r"expected a conversation, found a .* at \$\[[02]\]"
    ):
        assert list(map(said, cc.iter_conversations(io.BytesIO(data)))) == [SAID]
    with pytest.warns(cc.RecoveryWarning):
        assert cc.convert(io.BytesIO(data), io.BytesIO(), to="sharegpt").conversations == 1
    with pytest.raises(cc.FormatError, match="expected a conversation"):
        cc.loads(json.dumps(row))


@pytest.mark.parametrize(
    ("given", "made"),
    [
        (ASKED, {"content": {"role": "model", "parts": [{"text": "A"}]}, "finishReason": "STOP"}),
        (ASKED, {"generations": [[{"text": "A"}]]}),
        (
            [[{"type": "system", "content": "S"}, {"type": "human", "content": "Q"}]],
            {"generations": [[{"message": {"type": "ai", "content": "A"}}]]},
        ),
        ({"system": "S", "prompt": "Q"}, {"response": {"messages": [REPLY]}, "steps": []}),
        ({"prompt": ASKED}, {"content": MESSAGE["content"], "finishReason": "stop"}),
        ({"messages": ASKED}, {"text": "A", "finishReason": "stop"}),
    ],
)
def test_a_frameworks_result_gives_its_reply(given, made):
    assert said(cc.loads(json.dumps(BRAINTRUST | {"input": given, "output": made}))) == SAID


@pytest.mark.parametrize(
    "row",
    [
        {"recordId": "r", "modelInput": {"messages": ASKED[1:]}, "modelOutput": MESSAGE},
        {"input": "Q", "output": [MESSAGE | {"content": [{"type": "output_text", "text": "A"}]}]},
        {"input": {"prompt": ASKED[1:]}, "output": {"text": "A", "finishReason": "stop"}},
    ],
)
def test_neither_side_of_a_call_is_left_in_metadata(row):
    assert list(map(said, cc.iter_conversations(io.BytesIO(jsonl([row, row]))))) == [SAID[1:]] * 2


def test_langfuse_counts_each_token_under_one_kind():
    kinds = {"input": 3, "input_cached_tokens": 10, "cache_creation_input_tokens": 4}
    kinds |= {"output": 2, "output_reasoning_tokens": 5, "total": 24}
    usage = cc.parse(BUCKET | {"input": ASKED, "output": "A", "usage_details": kinds}).usage
    assert usage == cc.Usage(17, 7, cache_read_tokens=10, cache_write_tokens=4, reasoning_tokens=5)


def test_an_unknown_row_is_named_by_its_own_path():
    with pytest.raises(cc.FormatError, match=r"at \$\[0\]\.display "):
        list(cc.iter_conversations(io.BytesIO(jsonl([{"display": "Q"}] * 2))))


def test_a_traces_settings_are_reported():
    row = LITELLM | {"response": "A", "model_parameters": {"temperature": 0}}
    with pytest.raises(cc.LossError, match="temperature"):
        cc.dumps(cc.parse(row), format="anthropic", on_loss="raise")


def test_real_spans(shared):
    first, second = cc.iter_conversations(shared / "samples" / "logs" / "trace")
    assert (
        [it.role for it in first] == [it.role for it in second] == ["system", "user", "assistant"]
    )
    assert (first.usage.total_tokens, second.usage.total_tokens) == (180232, 7530)
    assert len(second.last.tool_calls) == 2
