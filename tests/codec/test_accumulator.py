"""Bodies cut anywhere, `<think>` blocks, and deltas that add up."""

import contextlib
import json
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.framing import events as framing
from tests.formats.providers.building import accumulate
from tests.formats.providers.normalize import PROVIDERS


def chunk(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def frame(event, kind=":event-type"):
    [(name, payload)] = event.items()
    headers = (
        b"\x02:n\x04\0\0\0\x01"
        + bytes([len(kind)])
        + kind.encode()
        + b"\x07"
        + len(name).to_bytes(2)
        + name.encode()
    )
    body = headers + json.dumps(payload).encode()
    prelude = struct.pack(">II", len(body) + 16, len(headers))
    data = prelude + zlib.crc32(prelude).to_bytes(4) + body
    return data + zlib.crc32(data).to_bytes(4)


def serialized(event, **options):
    return json.dumps(event, ensure_ascii=False, **options).encode()


def multi_line(event):
    return b"".join(b"data: %b\r\n" % line for line in serialized(event, indent=1).split(b"\n"))


BODIES = {
    "events": lambda events: (
        b"".join(b"event: x\ndata: %b\n\n" % serialized(e) for e in events) + b"data: [DONE]\n\n"
    ),
    "returns": lambda events: (
        b"\xef\xbb\xbf: hi\r\r" + b"\r\r".join(b"data:" + serialized(e) for e in events)
    ),
    "several data lines": lambda events: b"\r\n".join(map(multi_line, events)),
    "lines": lambda events: b"\n".join(map(serialized, events)),
    "array": lambda events: serialized(events, indent=2),
}
WORDS = [chunk(content='é "{'), chunk(content="\\}😀\n"), chunk("stop")]


def fed(format, body, size, **options):
    accumulator = cc.Accumulator(format, **options)
    chunks = [body[at : at + size] for at in range(0, len(body), size)]
    deltas = [delta for each in (*chunks, b"") for delta in accumulator.feed_bytes(each)]
    return accumulator.message(), deltas


def assert_adds_up(message, deltas):
    for kind, part_class in (("text", cc.Text), ("thinking", cc.Thinking)):
        said = "".join(part.text for part in message.parts if isinstance(part, part_class))
        assert "".join(delta.text for delta in deltas if delta.kind == kind) == said
    for index, call in enumerate(message.tool_calls):
        text = "".join(d.text for d in deltas if d.kind == "tool_call" and d.index == index)
        assert not call.is_valid or cc.ToolCall("c", "f", text).arguments == call.arguments


@pytest.mark.parametrize("size", [1, 2, 3, 7, 1000])
@pytest.mark.parametrize("body", BODIES)
def test_a_body_may_be_cut_anywhere(body, size):
    assert fed("openai-chat", BODIES[body](WORDS), size) == accumulate(WORDS, "openai-chat")


@pytest.mark.parametrize("format", PROVIDERS)
def test_recorded_streams_read_alike_as_bytes_and_their_deltas_add_up(recorded, format):
    streams = [case["events"] for case in recorded(format) if "events" in case]
    compared = 0
    for events in streams:
        with contextlib.suppress(cc.StreamError):
            expected = accumulate(events, format)
            body = (
                b"".join(map(frame, events))
                if format == "bedrock"
                else BODIES["lines" if format == "ollama" else "events"](events)
            )
            assert fed(format, body, 61) == expected
            assert_adds_up(*expected)
            compared += 1
    assert compared >= len(streams) - 1


@pytest.mark.parametrize("format", PROVIDERS)
def test_a_whole_reply_in_place_of_a_stream_is_read(recorded, format):
    for reply in (case["response"] for case in recorded(format) if "response" in case):
        message, deltas = fed(format, serialized(reply, indent=1), 999)
        [expected] = cc.parse(reply, format)
        assert (message.text, message.usage) == (expected.text, expected.usage)
        assert_adds_up(message, deltas)


@pytest.mark.parametrize(
    "body", [b'data: {"choices": [', b'{"choices": [', b"<html>\n", frame({"messageStop": {}})[:-1]]
)
def test_a_body_that_ends_inside_an_event_is_an_error(body):
    with pytest.raises(cc.DecodeError):
        fed("bedrock", body, 5)


def test_a_damaged_frame_and_an_exception_frame_are_errors():
    good = frame({"contentBlockDelta": {"delta": {"text": "Four."}}})
    for at in range(1, len(good)):
        with pytest.raises(cc.DecodeError, match="checksum"):
            fed("bedrock", good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :], 9)
    with pytest.raises(cc.StreamError, match="throttlingException: Slow"):
        fed("bedrock", frame({"throttlingException": {"message": "Slow"}}, ":exception-type"), 9)


@pytest.mark.parametrize("opening", [b'data: {"a":"', b'{"a":"', b"data: [\n"])
def test_an_event_past_the_limit_is_refused_before_it_ends(monkeypatch, opening):
    monkeypatch.setattr(framing, "MAX_MESSAGE_BYTES", 1000)
    more = b"data: 1,\n" if b"[" in opening else b"a"
    accumulator = cc.Accumulator("openai-chat")
    accumulator.feed_bytes(opening)
    with pytest.raises(cc.LimitError):
        accumulator.feed_bytes(more * 1001)
    assert fed("openai-chat", BODIES["events"](WORDS * 100), 5000)[0].text.count("😀") == 100


@pytest.mark.parametrize(
    ("text", "thinking", "answer"),
    [
        ("\n<think>\nA < b.\n\nSo.\n</think>\n\nFour. ", "A < b.\n\nSo.", "Four. "),
        ("<think></think>Four.", None, "Four."),
        ("<think>Cut </thi", "Cut </thi", ""),
        (" Say <think>no</think>", None, " Say <think>no</think>"),
        (" <thin", None, " <thin"),
    ],
)
@pytest.mark.parametrize("size", [1, 3, 99])
def test_an_opening_think_block_is_thinking(text, thinking, answer, size):
    pieces = [chunk(content=text[at : at + size]) for at in range(0, len(text), size)]
    pieces.append(chunk("stop"))
    message, deltas = fed("openai-chat", BODIES["events"](pieces), 99, think_tags=True)
    assert (message.reasoning_content, message.text) == (thinking, answer)
    assert_adds_up(message, deltas)
    listed = [{"role": "user", "content": text}, {"role": "assistant", "content": text}]
    for history in (
        cc.parse(listed, think_tags=True),
        cc.loads(json.dumps(listed), think_tags=True),
    ):
        assert history == [cc.UserMessage(text), message.replace(stop_reason=None)]
    assert cc.parse(listed).last.text == text


def test_a_parsed_reply_keeps_its_id_and_response_with_think_tags():
    reply = {"model": "m", "message": {"role": "assistant", "content": "<think>Hm.</think>A"}}
    [message] = cc.parse(reply | {"created_at": "2025-01-01T00:00:00Z"}, think_tags=True)
    assert (message.text, message.created_at.year, message.response["model"]) == ("A", 2025, "m")


ARGUMENTS = st.sampled_from(
    [{"a": 1}, {"a": {"a": {"a": "}"}}}, {"path": 'x\\"{'}, {"b": [{}, {}]}]
)


@st.composite
def dialects(draw):
    """Calls, and their pieces as some server might send them."""
    calls = draw(
        st.lists(st.tuples(st.sampled_from(["f", "g"]), ARGUMENTS), min_size=1, max_size=3)
    )
    indexes = draw(st.sampled_from(["own", "zero", "none", "rising", "first only"]))
    has_ids, is_cumulative, repeats_name = (
        draw(st.booleans()),
        draw(st.booleans()),
        draw(st.booleans()),
    )
    fragments = []
    for number, (name, arguments) in enumerate(calls):
        text = json.dumps(arguments)
        cuts = sorted(draw(st.sets(st.integers(1, len(text) - 1), min_size=1, max_size=3)))
        for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
            function = {"arguments": text[0 if is_cumulative else start : end]}
            fragment = {"function": function}
            if not start or (repeats_name and indexes in ("own", "zero", "none")):
                function["name"] = name
            if has_ids and not start:
                fragment["id"] = f"c{number}"
            index = {
                "own": number,
                "zero": 0,
                "rising": len(fragments),
                "first only": None if start else number,
            }.get(indexes)
            fragments.append(fragment | {"index": index})
    return calls, [*(chunk(tool_calls=[each]) for each in fragments), chunk("tool_calls")]


@given(dialects())
def test_every_dialect_gives_the_calls_that_were_made(dialect):
    calls, events = dialect
    message, deltas = accumulate(events, "openai-chat")
    assert [(call.name, call.arguments) for call in message.tool_calls] == calls
    assert_adds_up(message, deltas)


def opened(name, index):
    return chunk(
        tool_calls=[{"index": index, "id": name, "function": {"name": name, "arguments": ""}}]
    )


CLAUDE_CALL = {"type": "tool_use", "id": "c1", "name": "write", "input": {}}
RESPONSES_CALL = {"type": "function_call", "call_id": "c1", "name": "write", "arguments": ""}
STRAY = {
    "openai-chat": [
        opened("write", 0),
        opened("read", 1),
        chunk(tool_calls=[{"function": {"arguments": '{"a":1}'}}]),
        chunk("tool_calls"),
    ],
    "anthropic": [
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_start", "index": 1, "content_block": CLAUDE_CALL},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": '{"a":1}'},
        },
        {"type": "content_block_stop", "index": 1},
    ],
    "openai-responses": [
        {"type": "response.output_item.added", "output_index": 1, "item": RESPONSES_CALL},
        {"type": "response.function_call_arguments.delta", "output_index": 2, "delta": '{"a":1}'},
        {"type": "response.output_item.done", "output_index": 1, "item": RESPONSES_CALL},
    ],
    "bedrock": [
        {
            "contentBlockStart": {
                "contentBlockIndex": 1,
                "start": {"toolUse": {"toolUseId": "c1", "name": "write"}},
            }
        },
        {"contentBlockDelta": {"delta": {"toolUse": {"input": '{"a":1}'}}}},
        {"contentBlockStop": {"contentBlockIndex": 1}},
    ],
    "gemini": [
        {"candidates": [{"content": {"parts": [{"functionCall": call}]}}]}
        for call in ({"name": "write"}, {"partialArgs": [{"jsonPath": "$.a", "numberValue": 1}]})
    ],
}


@pytest.mark.parametrize("format", STRAY)
def test_a_piece_out_of_place_leaves_no_valid_call_without_arguments(format):
    accumulator = cc.Accumulator(format)
    for event in STRAY[format]:
        with contextlib.suppress(cc.FormatError):
            accumulator.feed(event)
    calls = accumulator.message().tool_calls
    assert calls[0].name == "write"
    assert not any(call.is_valid for call in calls)
