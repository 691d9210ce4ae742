"""Against the real pydantic-ai."""

import json
import warnings
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai import Agent, ModelRetry
from pydantic_ai import messages as pm
from pydantic_ai.messages import ModelMessagesTypeAdapter as Adapter
from pydantic_ai.usage import RequestUsage

import chatcodec as cc
from chatcodec.testing import histories
from tests.formats.frameworks.support import (
    PNG,
    comes_back,
    essence,
    read,
    round_trip,
    story,
    written,
)
from tests.formats.frameworks.test_bad_input import check_mutants

PICTURE = pm.BinaryContent(PNG, media_type="image/png")
LINK = pm.ImageUrl("https://example.com/a.png", vendor_metadata={"detail": "low"})
ITEMS = [
    PICTURE,
    LINK,
    pm.DocumentUrl("https://example.com/report", force_download=True),
    pm.VideoUrl("gs://bucket/a.mp4"),
    pm.UploadedFile("file-1", "openai"),
    pm.CachePoint(),
    pm.TextContent("marked", metadata={"k": 1}),
]
ERRORS = [{"type": "missing", "loc": ("city",), "msg": "Field required", "input": {"a": 1}}]


def dumped(messages):
    return json.loads(Adapter.dump_json(messages))


def everything():
    with warnings.catch_warnings(action="ignore"):
        retries = [
            pm.RetryPromptPart(ERRORS, tool_name="f", tool_call_id="c7"),
            pm.RetryPromptPart("Answer in French."),
        ]
    return [
        pm.ModelRequest(
            [pm.SystemPromptPart("Be brief.", dynamic_ref="p"), pm.UserPromptPart(["See", *ITEMS])],
            instructions="Plan trips.",
            metadata={"user": 7},
            run_id="r1",
        ),
        pm.ModelResponse(
            [
                pm.ThinkingPart("Hm.", signature="c2ln", provider_name="anthropic"),
                pm.NativeToolCallPart("search", {"q": "x"}, "s1", provider_name="anthropic"),
                pm.NativeToolReturnPart("search", [{"url": "u"}], "s1", provider_name="anthropic"),
                pm.TextPart("Here.", id="t1", provider_name="anthropic"),
                pm.FilePart(PICTURE, id="f1", provider_name="openai"),
                pm.CompactionPart("So far."),
                *(pm.ToolCallPart("f", f'{{"n":{n}}}', f"c{n}") for n in range(1, 7)),
                pm.ToolCallPart("f", '{"cut', "c7"),
            ],
            usage=RequestUsage(
                input_tokens=9,
                output_tokens=4,
                cache_read_tokens=5,
                details={"reasoning_tokens": 2},
                cost=Decimal("0.00120"),
            ),
            model_name="claude",
            finish_reason="tool_call",
        ),
        pm.ModelRequest(
            [
                pm.ToolReturnPart("f", ["See", {"k": 1}, PICTURE, LINK], "c1"),
                pm.ToolAvailabilityDeltaPart(tools_added=["g"]),
                pm.ToolReturnPart("f", PICTURE, "c2", metadata={"ms": 3}),
                pm.ToolReturnPart("f", [LINK], "c3"),
                pm.ToolReturnPart("f", {"nested": LINK}, "c4"),
                pm.ToolReturnPart("f", "No.", "c5", outcome="denied"),
                pm.ToolReturnPart("f", None, "c6", outcome="failed"),
                *retries,
            ],
            instructions="Plan cheap trips.",
        ),
        pm.ModelRequest([]),
        pm.ModelRequest([pm.RetryFeedbackPart(ERRORS, retry=pm.RetryInfo("validation_error"))]),
        pm.ModelResponse([]),
    ]


@pytest.fixture(scope="module")
def run():
    agent = Agent("test", instructions="Plan trips.", system_prompt="Be brief.")
    attempts = []

    @agent.tool_plain
    def weather(city: str):
        attempts.append(city)
        if len(attempts) == 1:
            raise ModelRetry("Try again.")
        return {"celsius": 4}

    return agent.run_sync("Weather?")


_TEXT = st.text(max_size=12)
_NAME = st.text(min_size=1, max_size=6)
_SCALAR = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | _TEXT
_OBJECT = st.dictionaries(_TEXT, _SCALAR | st.lists(_SCALAR, max_size=2), max_size=2)
_TIME = st.datetimes(datetime(1971, 1, 1), timezones=st.just(UTC))
_REQUEST_PARTS = st.one_of(
    st.builds(lambda text, time: pm.SystemPromptPart(text, timestamp=time), _TEXT, _TIME),
    st.builds(
        lambda content, time: pm.UserPromptPart(content, timestamp=time),
        _TEXT | st.lists(_TEXT | st.sampled_from(ITEMS), min_size=2, max_size=3),
        _TIME,
    ),
    st.builds(
        lambda *fields, outcome: pm.ToolReturnPart(*fields, outcome=outcome),
        _NAME,
        _SCALAR | _OBJECT | st.lists(_SCALAR | st.sampled_from(ITEMS[:5]), max_size=3),
        _NAME,
        outcome=st.sampled_from(("success", "failed", "denied", "skipped")),
    ),
)
_RESPONSE_PARTS = st.one_of(
    _TEXT.map(pm.TextPart),
    st.builds(lambda text, s: pm.ThinkingPart(text, signature=s), _TEXT, st.none() | _NAME),
    st.tuples(_NAME, _OBJECT, _NAME).map(lambda fields: pm.ToolCallPart(*fields)),
)
_USAGE = st.builds(
    lambda count, cost: RequestUsage(input_tokens=count, output_reasoning_tokens=count, cost=cost),
    st.integers(0, 10**6),
    st.none() | st.decimals(0, 10, places=12),
)
_THEIR_MESSAGES = st.one_of(
    st.builds(
        lambda parts, instructions: pm.ModelRequest(parts, instructions=instructions),
        st.lists(_REQUEST_PARTS, max_size=3),
        st.sampled_from((None, "Be brief.", "Be kind.")),
    ),
    st.builds(
        lambda parts, usage, time: pm.ModelResponse(parts, usage=usage, timestamp=time),
        st.lists(_RESPONSE_PARTS, max_size=3),
        _USAGE,
        _TIME,
    ),
)


@given(st.lists(_THEIR_MESSAGES, min_size=1, max_size=4))
def test_we_read_what_it_writes(messages):
    stored = dumped(messages)
    assert round_trip(stored, "pydantic-ai") == stored


@given(histories())
def test_it_reads_whatever_we_write(history):
    data = cc.dumps(history, format="pydantic-ai", on_loss="ignore")
    assert [len(m.parts) for m in Adapter.validate_json(data)] == [
        len(m["parts"]) for m in json.loads(data)
    ]


@given(histories(paired=True))
def test_it_sees_the_same_conversation(history):
    theirs = Adapter.validate_json(cc.dumps(history, format="pydantic-ai"))
    again = cc.loads(Adapter.dump_json(theirs))
    assert story(again) == story(history)
    assert [m.created_at for m in again] == [m.created_at for m in history]
    assert [[file.data for file in m.files] for m in again] == [
        [file.data for file in m.files] for m in history
    ]
    assert again.usage.input_tokens == history.usage.input_tokens
    assert again.usage.cost == history.usage.cost


def test_every_kind_of_part_comes_back_exactly():
    stored = dumped(everything())
    assert round_trip(stored, "pydantic-ai") == stored


def test_mutants_are_read_or_refused():
    check_mutants(dumped(everything()), "pydantic-ai", 250)


def test_a_real_run_comes_back_exactly(run):
    stored = json.loads(run.all_messages_json())
    assert round_trip(stored, "pydantic-ai") == stored
    history = read(stored)
    assert history.check() == []
    assert [message.text for message in history if message.is_instructions] == ["Plan trips."]
    assert [r.is_error for message in history for r in message.tool_results] == [True, False]


def test_live_objects_read_as_their_stored_form():
    messages = everything()
    live, stored = cc.parse(messages), read(dumped(messages))
    assert [(m.role, m.usage, m.created_at) for m in live[:-3]] == [
        (m.role, m.usage, m.created_at) for m in stored[:-3]
    ]
    back = Adapter.validate_json(cc.dumps(live, format="pydantic-ai"))
    assert dumped(back) == dumped(Adapter.validate_json(Adapter.dump_json(messages)))


def test_the_live_messages_of_a_real_run(run):
    history = cc.parse(run.all_messages())
    assert Adapter.validate_json(cc.dumps(history, format="pydantic-ai")) == run.all_messages()


@pytest.mark.parametrize("seconds", [0, 0.00012, 61.5, 90_000, -1.25])
def test_a_live_duration_comes_back(seconds):
    response = pm.ModelResponse([pm.TextPart("Hi.")], duration=timedelta(seconds=seconds))
    [back] = Adapter.validate_json(cc.dumps(cc.parse([response]), format="pydantic-ai"))
    assert back.duration == response.duration


def test_an_agent_continues_a_history_from_elsewhere(shared):
    history = cc.load(shared / "samples/loom/tools-thinking-metrics.json")
    theirs = Adapter.validate_json(cc.dumps(history, format="pydantic-ai", on_loss="ignore"))
    result = Agent("test").run_sync("And now?", message_history=theirs)
    assert story(cc.loads(result.all_messages_json()))[0][:3] == story(history)[0]


def test_fields_reach_their_neutral_places():
    history = read(dumped(everything()))
    assert history[0].metadata == {"user": 7}
    assert history[2].parts[1].data == PNG
    reply = history[3]
    assert reply.usage == cc.Usage(9, 4, cache_read_tokens=5, reasoning_tokens=2, cost="0.0012")
    assert (reply.model, reply.stop_reason, reply.is_compaction) == ("claude", "tool_call", True)
    assert [problem.kind for problem in history.check()] == ["invalid_arguments"]
    thinking = written(history, "anthropic", "ignore")["messages"][1]["content"][0]
    assert thinking == {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}


def test_a_link_in_a_result_is_a_file_only_if_the_tool_returned_one():
    history = [cc.ToolMessage(cc.ToolResult("c1", "f", content=cc.Image(url=LINK.url)))]
    [request] = Adapter.validate_json(cc.dumps(history, format="pydantic-ai"))
    assert isinstance(request.parts[0].content, pm.ImageUrl)

    lookalike = {"kind": "image-url", "url": LINK.url, "media_type": "image/png"}
    [message] = read(dumped([pm.ModelRequest([pm.ToolReturnPart("f", lookalike, "c1")])]))
    assert message.tool_results[0].value == lookalike


def test_a_file_from_an_older_version():
    usage = {"requests": 1, "request_tokens": 7, "response_tokens": 2, "total_tokens": 9}
    response = {
        "parts": [{"content": "Hi", "part_kind": "text"}],
        "usage": usage,
        "timestamp": "2025-05-01T10:00:00.250000Z",
        "kind": "response",
        "vendor_id": "chatcmpl-1",
    }
    [message] = comes_back([response | {"state": "complete"}], "pydantic-ai")
    assert message.usage == cc.Usage(7, 2)
    assert message.created_at == datetime(2025, 5, 1, 10, 0, 0, 250_000, UTC)
    assert essence(round_trip([response], "pydantic-ai")[0]["usage"]) == usage
