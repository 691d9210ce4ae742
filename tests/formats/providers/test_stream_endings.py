"""A stream that is cut, or that reports an error, never looks finished, and its calls never run."""

import json

import pytest

import chatcodec as cc

ORDER = {"order": 7}
# For each provider: the events up to a whole call, the rest, and a failure.
CHAT_CALL = {
    "id": "c1",
    "type": "function",
    "function": {"name": "cancel", "arguments": json.dumps(ORDER)},
}
ITEM = {
    "type": "function_call",
    "id": "fc_1",
    "call_id": "c1",
    "name": "cancel",
    "status": "completed",
}
ITEM["arguments"] = json.dumps(ORDER)
RESPONSE = {"id": "resp_1", "object": "response", "model": "m"}
USE = {"type": "tool_use", "id": "c1", "name": "cancel", "input": {}}
PIECE = {"type": "input_json_delta", "partial_json": json.dumps(ORDER)}
GEMINI_CALL = {"role": "model", "parts": [{"functionCall": {"name": "cancel", "args": ORDER}}]}
OLLAMA_CALL = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"function": {"name": "cancel", "arguments": ORDER}}],
}
STREAMS = {
    "openai-chat": (
        [
            {
                "choices": [
                    {
                        "index": 0,
                        "delta": {"role": "assistant", "tool_calls": [{"index": 0} | CHAT_CALL]},
                    }
                ]
            }
        ],
        [{"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}],
        {"error": {"message": "Overloaded.", "type": "server_error"}},
    ),
    "openai-responses": (
        [
            {
                "type": "response.created",
                "response": RESPONSE | {"status": "in_progress", "output": []},
            },
            {"type": "response.output_item.done", "output_index": 0, "item": ITEM},
        ],
        [
            {
                "type": "response.completed",
                "response": RESPONSE | {"status": "completed", "output": [ITEM]},
            }
        ],
        {"type": "error", "code": "server_error", "message": "Overloaded."},
    ),
    "anthropic": (
        [
            {
                "type": "message_start",
                "message": {"type": "message", "role": "assistant", "content": []},
            },
            {"type": "content_block_start", "index": 0, "content_block": USE},
            {"type": "content_block_delta", "index": 0, "delta": PIECE},
            {"type": "content_block_stop", "index": 0},
        ],
        [{"type": "message_delta", "delta": {"stop_reason": "tool_use"}}, {"type": "message_stop"}],
        {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded."}},
    ),
    "gemini": (
        [{"candidates": [{"content": GEMINI_CALL}]}],
        [
            {
                "candidates": [
                    {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}
                ]
            }
        ],
        {"error": {"code": 503, "status": "UNAVAILABLE", "message": "Overloaded."}},
    ),
    "ollama": (
        [{"message": OLLAMA_CALL, "done": False}],
        [{"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": "stop"}],
        {"error": "The runner stopped."},
    ),
    "bedrock": (
        [
            {"messageStart": {"role": "assistant"}},
            {
                "contentBlockStart": {
                    "contentBlockIndex": 0,
                    "start": {"toolUse": {"toolUseId": "c1", "name": "cancel"}},
                }
            },
            {
                "contentBlockDelta": {
                    "contentBlockIndex": 0,
                    "delta": {"toolUse": {"input": json.dumps(ORDER)}},
                }
            },
            {"contentBlockStop": {"contentBlockIndex": 0}},
        ],
        [{"messageStop": {"stopReason": "tool_use"}}],
        {"modelStreamErrorException": {"message": "Overloaded."}},
    ),
}


def body_of(format, events):
    frame = "{}\n" if format in ("ollama", "bedrock") else "data: {}\n\n"
    return "".join(frame.format(json.dumps(event)) for event in events).encode()


def outcome(accumulator):
    """Whether the reply is unfinished after a save and a load, and the orders that it cancels."""
    [reply], orders = cc.loads(cc.dumps([accumulator.message()])), []
    for function in reply.functions({"cancel": lambda order: orders.append(order)}):
        function()
    return reply.is_unfinished, orders


@pytest.mark.parametrize("format", STREAMS)
def test_a_reply_is_unfinished_until_the_final_event(format):
    opening, closing, _ = STREAMS[format]
    accumulator = cc.Accumulator(format)
    for event in opening + closing:
        assert (accumulator.has_ended, *outcome(accumulator)) == (False, True, [])
        accumulator.feed(event)
    assert accumulator.feed_bytes(b"") == ()
    assert (accumulator.has_ended, *outcome(accumulator)) == (True, False, [7])


@pytest.mark.parametrize("format", STREAMS)
def test_a_body_that_is_cut_at_any_byte_raises(format):
    opening, closing, _ = STREAMS[format]
    body = body_of(format, opening + closing).rstrip()
    for end in range(len(body)):
        accumulator = cc.Accumulator(format)
        if end:
            accumulator.feed_bytes(body[:end])
        with pytest.raises(cc.StreamError, match="the stream ended"):
            accumulator.feed_bytes(b"")
        assert accumulator.message().stop_reason == "incomplete"
    assert outcome(accumulator) == (True, [])


FLAT_ERROR = {"object": "error", "message": "It died.", "type": "InternalServerError", "code": 500}


@pytest.mark.parametrize("format", STREAMS)
@pytest.mark.parametrize("is_flat", [False, True])
def test_the_reply_after_an_error_event_has_failed_whatever_follows(format, is_flat):
    opening, closing, failure = STREAMS[format]
    accumulator = cc.Accumulator(format)
    accumulator.feed_bytes(body_of(format, opening))
    with pytest.raises(cc.StreamError, match="reported an error"):
        accumulator.feed(FLAT_ERROR if is_flat else failure)
    assert outcome(accumulator) == (True, [])
    accumulator.feed_bytes(body_of(format, closing))
    assert outcome(accumulator) == (True, [])
    assert accumulator.message().stop_reason == "error"


def test_a_blocked_prompt_ends_a_gemini_stream():
    accumulator = cc.Accumulator("gemini")
    accumulator.feed({"promptFeedback": {"blockReason": "SAFETY"}})
    assert accumulator.feed_bytes(b"") == ()
    assert accumulator.message().stop_reason == "SAFETY"


@pytest.mark.parametrize("after", ["", "\n\n", '\ndata: {"choices":[]}\n\n'])
def test_an_event_that_is_cut_inside_a_string_says_so(after):
    with pytest.raises(cc.DecodeError, match="end of the input"):
        cc.Accumulator("openai-chat").feed('data: {"choices":[{"delta":{"content":"Hel' + after)
