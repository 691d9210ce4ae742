"""Streams that are cut off, fail, or come from servers with habits of their own."""

import json

import pytest

import chatcodec as cc
from chatcodec.formats.streaming import Delta, StreamError
from tests.formats.providers.building import WAV, accumulate, b64
from tests.formats.providers.normalize import PROVIDERS


def chat(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def chat_call(arguments, name=None, **keys):
    return chat(tool_calls=[keys | {"function": {"name": name, "arguments": arguments}}])


def gemini(*parts):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}}]}


def block(kind, index, **members):
    return {"type": f"content_block_{kind}", "index": index} | members


def bedrock(kind, index, **members):
    return {f"contentBlock{kind}": {"contentBlockIndex": index} | members}


def item(kind, **members):
    return {"type": f"response.{kind}", "output_index": 1} | members


def partial(path, **value):
    return gemini(
        {"functionCall": {"partialArgs": [{"jsonPath": path} | value], "willContinue": True}}
    )


# Text, the start of a call, two pieces of its arguments, and its end.
STREAMS = {
    "openai-chat": [
        chat(content="On it."),
        chat_call("", "look", index=0, id="a"),
        chat_call('{"at":', index=0),
        chat_call('"it"}', index=0),
        chat("tool_calls"),
    ],
    "openai-responses": [
        {"type": "response.output_text.delta", "output_index": 0, "delta": "On it."},
        item("output_item.added", item={"type": "function_call", "call_id": "a", "name": "look"}),
        item("function_call_arguments.delta", delta='{"at":'),
        item("function_call_arguments.delta", delta='"it"}'),
        item("function_call_arguments.done", arguments='{"at":"it"}'),
    ],
    "anthropic": [
        block("start", 0, content_block={"type": "text", "text": "On it."}),
        block(
            "start", 1, content_block={"type": "tool_use", "id": "a", "name": "look", "input": {}}
        ),
        block("delta", 1, delta={"type": "input_json_delta", "partial_json": '{"at":'}),
        block("delta", 1, delta={"type": "input_json_delta", "partial_json": '"it"}'}),
        block("stop", 1),
    ],
    "gemini": [
        gemini({"text": "On it."}),
        gemini({"functionCall": {"id": "a", "name": "look", "willContinue": True}}),
        partial("$.at", stringValue="i"),
        partial("$.at", stringValue="t"),
        gemini({"functionCall": {}}),
    ],
    "bedrock": [
        bedrock("Delta", 0, delta={"text": "On it."}),
        bedrock("Start", 1, start={"toolUse": {"toolUseId": "a", "name": "look"}}),
        bedrock("Delta", 1, delta={"toolUse": {"input": '{"at":'}}),
        bedrock("Delta", 1, delta={"toolUse": {"input": '"it"}'}}),
        bedrock("Stop", 1),
    ],
    "ollama": [{"message": {"content": "On it."}, "done": False}],
}
ERRORS = [
    ("openai-chat", {"error": {"message": "Overloaded", "code": 529}}),
    ("openai-responses", {"type": "error", "code": "server_error", "message": "Overloaded"}),
    (
        "openai-responses",
        {"type": "response.failed", "response": {"error": {"message": "Overloaded"}}},
    ),
    (
        "anthropic",
        {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
    ),
    ("gemini", {"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}}),
    ("ollama", {"error": "Overloaded"}),
    ("bedrock", {"throttlingException": {"message": "Overloaded"}}),
]

with_pieces = pytest.mark.parametrize("format", [name for name in PROVIDERS if name != "ollama"])


@with_pieces
def test_a_call_is_invalid_until_its_arguments_are_whole(format):
    accumulator, ids, validity = cc.Accumulator(format), set(), []
    for event in STREAMS[format]:
        accumulator.feed(event)
        message = accumulator.message()
        ids.add(message.id)
        validity += [call.is_valid for call in message.tool_calls]
    assert validity[:2] == [False, False]
    assert len(ids) == 1
    [call] = message.tool_calls
    assert (message.text, call.id, call.name, call.arguments) == (
        "On it.",
        "a",
        "look",
        {"at": "it"},
    )


@with_pieces
def test_a_finished_call_with_no_arguments_is_valid(format):
    events = STREAMS[format]
    end = (
        item("function_call_arguments.done", arguments="") if "responses" in format else events[-1]
    )
    message, _ = accumulate([*events[:2], end], format)
    assert message.tool_calls[0].arguments == {}


@pytest.mark.parametrize(
    ("format", "end"),
    [
        ("openai-chat", [chat("length")]),
        (
            "anthropic",
            [block("stop", 1), {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}],
        ),
        ("bedrock", [bedrock("Stop", 1), {"messageStop": {"stopReason": "max_tokens"}}]),
    ],
)
@pytest.mark.parametrize("arrived", [2, 3])
def test_a_call_cut_off_by_the_token_limit_stays_invalid(format, end, arrived):
    message, _ = accumulate(STREAMS[format][:arrived] + end, format)
    assert message.tool_calls[0].raw_arguments == ("{" if arrived == 2 else '{"at":')


@pytest.mark.parametrize(("format", "event"), ERRORS)
def test_an_error_event_raises_and_what_came_can_be_read(format, event):
    accumulator = cc.Accumulator(format)
    assert accumulator.feed(STREAMS[format][0]) == (Delta("text", "On it."),)
    with pytest.raises(StreamError, match="Overloaded") as caught:
        accumulator.feed(event)
    assert isinstance(caught.value, cc.ChatCodecError)
    assert "Overloaded" in str(caught.value.details)
    assert accumulator.message().text == "On it."


@pytest.mark.parametrize("format", PROVIDERS)
def test_before_any_event_the_reply_is_empty(format):
    assert cc.Accumulator(format).message() == cc.AssistantMessage(stop_reason="incomplete")


@pytest.mark.parametrize("format", PROVIDERS)
def test_lines_of_the_http_body_can_be_fed(format):
    lines = [f"event: x\r\ndata: {json.dumps(event)}\r\n\r\n".encode() for event in STREAMS[format]]
    fed = accumulate([": ping", "", *lines, "data: [DONE]"], format)
    assert fed == accumulate(STREAMS[format], format)


@pytest.mark.parametrize(
    "events",
    [
        [
            chat_call('{"n":', "f", index=0, id="a"),
            chat_call('{"n":', "g", index=1, id="b"),
            chat_call("1}", index=0),
            chat_call("2}", index=1),
        ],
        [chat_call('{"n":1}', "f", index=0, id="a"), chat_call('{"n":2}', "g", index=0, id="b")],
        [chat_call('{"n":', "f", id="a"), chat_call("1}"), chat_call({"n": 2}, "g", id="b")],
        [
            chat_call('{"n":', "f", index=0, id="a"),
            chat_call("1}", "f", index=0, id="a"),
            chat_call('{"n":2}', "g", index=1, id="b"),
        ],
    ],
    ids=["interleaved", "one index", "no index", "name repeated"],
)
def test_parallel_chat_calls(events):
    message, deltas = accumulate([*events, chat("tool_calls")], "openai-chat")
    assert message.tool_calls == (cc.ToolCall("a", "f", {"n": 1}), cc.ToolCall("b", "g", {"n": 2}))
    assert {(delta.index, delta.id, delta.name) for delta in deltas} == {
        (0, "a", "f"),
        (1, "b", "g"),
    }


@pytest.mark.parametrize("format", [name for name in PROVIDERS if name != "anthropic"])
def test_another_providers_event_is_refused(format):
    event = STREAMS["openai-chat" if format == "openai-responses" else "anthropic"][0]
    with pytest.raises(cc.FormatError):
        cc.Accumulator(format).feed(event)


def test_a_character_split_between_chunks_is_one_again():
    message, _ = accumulate([chat(content="\ud83d"), chat(content="\ude00")], "openai-chat")
    assert message.text == "😀"


def test_a_spoken_reply_is_joined_and_goes_back_as_its_id():
    pieces = [{"id": "audio_1", "data": b64(WAV[:5])}, {"data": b64(WAV[5:])}]
    message, _ = accumulate([chat(audio=piece) for piece in pieces], "openai-chat")
    assert message.files[0].data == WAV
    assert cc.render([message], "openai-chat")["messages"][0]["audio"] == {"id": "audio_1"}


def test_a_signed_gemini_part_is_never_merged():
    parts = [{"text": "Ye"}, {"text": "s."}, {"text": "", "thoughtSignature": "c2ln"}, {"text": ""}]
    message, _ = accumulate([gemini(part) for part in parts], "gemini")
    sent = cc.render([cc.UserMessage("Well?"), message], "gemini")["contents"][1]["parts"]
    assert sent == [{"text": "Yes."}, parts[2]]
