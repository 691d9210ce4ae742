"""Against the real langchain-core."""

import json
import sys
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.load import dumpd, load
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    HumanMessageChunk,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    messages_from_dict,
    messages_to_dict,
)

import chatcodec as cc
from chatcodec.testing import histories
from tests.formats.frameworks.support import PNG, PNG_BASE64, comes_back, read, round_trip, written
from tests.formats.frameworks.test_bad_input import check_mutants

DATA_URL = f"data:image/png;base64,{PNG_BASE64}"
LINK = "https://example.com/a.png"
CALL = {"name": "weather", "args": {"city": "Oslo"}, "id": "c1"}
SENT_CALL = {
    "id": "c1",
    "type": "function",
    "function": {"name": "weather", "arguments": '{"city": "Oslo"}'},
}
INLINE_IMAGES = [
    {"type": "image", "base64": PNG_BASE64, "mime_type": "image/png"},
    {"type": "image", "source_type": "base64", "data": PNG_BASE64, "mime_type": "image/png"},
    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG_BASE64}},
    {"type": "image_url", "image_url": {"url": DATA_URL, "detail": "low"}},
    {"type": "image_url", "image_url": DATA_URL},
    {"type": "media", "mime_type": "image/png", "data": PNG_BASE64},
]
BLOCKS = [
    *INLINE_IMAGES,
    "bare text",
    {"type": "text", "text": "marked", "cache_control": {"type": "ephemeral"}, "index": 0},
    {"type": "image", "url": LINK},
    {"type": "image_url", "image_url": {"url": LINK}},
    {"type": "file", "file_id": "file-1", "extras": {"filename": "a.pdf"}},
    {
        "type": "file",
        "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,QQ=="},
    },
    {"type": "file", "source_type": "id", "id": "file-2"},
    {"type": "input_audio", "input_audio": {"data": "QQ==", "format": "mp3"}},
    {"type": "video", "url": "gs://bucket/a.mp4", "mime_type": "video/mp4"},
    {"type": "text-plain", "text": "notes", "mime_type": "text/plain"},
    {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"},
    {"type": "redacted_thinking", "data": "eHl6"},
    {"type": "reasoning", "reasoning": "Hm."},
    {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]},
    {"type": "server_tool_call", "id": "s1", "name": "search", "args": {}},
    {"no_type": 1},
]


def everything():
    return [
        SystemMessage("Be brief.", additional_kwargs={"__openai_role__": "developer"}),
        HumanMessage(BLOCKS, name="ada", id=None),
        AIMessage(
            [*BLOCKS, {"type": "tool_use", "id": "c1", "name": "weather", "input": CALL["args"]}],
            tool_calls=[CALL],
            invalid_tool_calls=[
                {"name": "f", "args": '{"cut', "id": "c2", "error": "cut off"},
                {"name": None, "args": None, "id": "c3", "error": None},
            ],
            response_metadata={"model": "claude", "stop_reason": "tool_use", "id": "msg_1"},
            usage_metadata={
                "input_tokens": 9,
                "output_tokens": 4,
                "total_tokens": 13,
                "input_token_details": {"cache_read": 5, "audio": 0},
                "output_token_details": {"reasoning": 2},
            },
        ),
        ToolMessage(["4", INLINE_IMAGES[0]], tool_call_id="c1", artifact={"lc": 1, "rows": [0]}),
        ToolMessage("bad", tool_call_id="c2", name="f", status="error"),
        AIMessage("", additional_kwargs={"tool_calls": [SENT_CALL], "reasoning_content": "Hm."}),
        AIMessage("", additional_kwargs={"function_call": SENT_CALL["function"]}),
        FunctionMessage("4", name="weather"),
        AIMessageChunk("", tool_call_chunks=[{"name": "f", "args": '{"a', "id": "c", "index": 0}]),
        HumanMessageChunk("more"),
        ChatMessage("Too long.", role="critic"),
        ChatMessage("Hi.", role="user"),
        ChatMessage("Hello.", role="assistant"),
        ChatMessage("So far.", role="summary"),
        HumanMessage("extra", mood="good", metadata={"k": 1}),
        RemoveMessage(id="gone"),
    ]


def revive(data):
    with warnings.catch_warnings(action="ignore"):
        return load(data, allowed_objects="core")


_TEXT = st.text(max_size=12)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | _TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_TEXT, inner, max_size=2),
    max_leaves=4,
)
_OBJECT = st.dictionaries(st.sampled_from(("a", "lc", "__lc_escaped__")), _JSON, max_size=2)
_NAME = st.text(min_size=1, max_size=6)
_COMMON = {
    "content": _TEXT | st.lists(st.sampled_from(BLOCKS), min_size=2, max_size=3),
    "id": st.none() | _NAME,
    "name": st.none() | _NAME,
    "additional_kwargs": st.fixed_dictionaries({}, optional={"k": _JSON}),
    "response_metadata": st.dictionaries(st.sampled_from(("model_name", "model", "k")), _JSON),
}
_CALLS = st.fixed_dictionaries({"name": _NAME, "args": _OBJECT, "id": st.none() | _NAME})
_ARTIFACTS = _OBJECT.map(lambda members: members or None)
_THEIR_MESSAGES = st.one_of(
    st.builds(HumanMessage, **_COMMON),
    st.builds(SystemMessage, **_COMMON),
    st.builds(ChatMessage, role=_NAME, **_COMMON),
    st.builds(AIMessage, tool_calls=st.lists(_CALLS, max_size=2), **_COMMON),
    st.builds(ToolMessage, tool_call_id=_NAME, artifact=_ARTIFACTS, **_COMMON),
)


@given(st.lists(_THEIR_MESSAGES, min_size=1, max_size=4))
def test_we_read_what_it_writes(messages):
    stored = messages_to_dict(messages)
    assert round_trip(stored, "langchain") == stored
    assert messages_to_dict(revive(round_trip(dumpd(messages), "langchain"))) == stored


@given(histories())
def test_it_reads_whatever_we_write(history):
    data = written(history, "langchain", "ignore")
    assert cc.parse(messages_to_dict(messages_from_dict(data))) == cc.parse(data)


@given(histories(paired=True))
def test_it_sees_the_same_conversation(history):
    for ours, theirs in zip(
        history, messages_from_dict(written(history, "langchain")), strict=True
    ):
        assert (theirs.id, theirs.text) == (ours.id, ours.text)
        calls = [(c["id"], c["name"], c["args"]) for c in getattr(theirs, "tool_calls", ())]
        assert calls == [(c.id, c.name, c.arguments) for c in ours.tool_calls]
        blocks = theirs.content_blocks
        assert sum(block["type"] == "image" for block in blocks) == len(ours.files)
        thoughts = [block["reasoning"] for block in blocks if block["type"] == "reasoning"]
        assert thoughts == ([ours.reasoning_content] if ours.reasoning_content else [])


def test_every_kind_of_message_comes_back_exactly():
    stored = messages_to_dict(everything())
    assert round_trip(stored, "langchain") == stored


def test_the_dumpd_form_comes_back():
    messages = [*everything(), ToolMessage("x", tool_call_id="c", artifact=[Document("page")])]
    comes_back(dumpd(messages), "langchain")
    back = revive(round_trip(dumpd(messages), "langchain"))
    assert messages_to_dict(back) == messages_to_dict(revive(dumpd(messages)))


@pytest.mark.parametrize("dump", [messages_to_dict, dumpd])
def test_mutants_are_read_or_refused(dump):
    check_mutants(dump(everything()), "langchain", 250)


def test_live_objects_read_as_their_stored_form():
    messages = everything()
    assert cc.parse(messages) == cc.parse(messages_to_dict(messages))
    assert cc.parse([message.model_dump() for message in messages]) == cc.parse(messages)
    assert cc.parse(AIMessage("", tool_calls=[CALL])) == [
        cc.Message("assistant", tool_calls=[cc.ToolCall("c1", "weather", {"city": "Oslo"})])
    ]
    assert cc.parse({"messages": [HumanMessage("Hi")], "step": 1}) == [cc.UserMessage("Hi")]


def test_fields_reach_their_neutral_places():
    history = cc.parse(everything())
    reply = history[2]
    assert (reply.model, reply.stop_reason) == ("claude", "tool_use")
    assert reply.usage == cc.Usage(9, 4, cache_read_tokens=5, reasoning_tokens=2)
    assert history[5].reasoning_content == "Hm."
    assert history[6].tool_calls == (cc.ToolCall(None, "weather", {"city": "Oslo"}),)
    assert history[7].tool_results == (cc.ToolResult(None, "weather", content="4"),)
    assert (history[10].role, history[14].metadata) == ("critic", {"k": 1})


@pytest.mark.parametrize("block", INLINE_IMAGES)
def test_each_form_of_an_image_is_an_image(block):
    [image] = cc.parse(HumanMessage([block]))[0].parts
    assert (type(image), image.data, image.mime_type) == (cc.Image, PNG, "image/png")


def test_an_anthropic_reply_goes_back_to_anthropic_whole():
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"},
        {"type": "tool_use", "id": "c1", "name": "weather", "input": CALL["args"]},
    ]
    history = cc.parse([HumanMessage("Oslo?"), AIMessage(blocks, tool_calls=[CALL])])
    assert written(history, "anthropic")["messages"][1]["content"] == blocks


def test_an_artifact_is_never_sent_to_a_model():
    history = cc.parse(ToolMessage("3 rows", tool_call_id="c1", artifact={"rows": "secret"}))
    assert "secret" not in json.dumps(written(history, "openai-chat"))


def test_a_store_from_before_tool_calls_and_usage_metadata():
    data = {
        "content": "",
        "additional_kwargs": {"tool_calls": [SENT_CALL]},
        "response_metadata": {"token_usage": {"prompt_tokens": 7, "completion_tokens": 2}},
    }
    stored = [{"type": "ai", "data": data}]
    [message] = read(stored)
    assert message.tool_calls == (cc.ToolCall("c1", "weather", {"city": "Oslo"}),)
    assert message.usage == cc.Usage(7, 2)
    [back] = messages_from_dict(round_trip(stored, "langchain"))
    assert back == messages_from_dict(stored)[0]


def test_changed_calls_are_not_undone_by_stored_copies():
    chunk = AIMessageChunk("", tool_calls=[CALL], additional_kwargs={"tool_calls": [SENT_CALL]})
    [message] = cc.parse(chunk)
    [emptied] = messages_from_dict(written([message.replace(tool_calls=[])], "langchain"))
    assert emptied.tool_calls == []
    changed = message.replace(tool_calls=[cc.ToolCall("c1", "weather", {"city": "Rome"})])
    [back] = messages_from_dict(written([changed], "langchain"))
    assert back.tool_calls[0]["args"] == {"city": "Rome"}


def test_a_class_named_in_a_file_is_never_imported(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    planted = {"lc": 1, "type": "constructor", "id": ["planted", "Thing"], "kwargs": {}}
    with pytest.raises(cc.FormatError) as caught:
        read([planted])
    assert caught.value.path == "$[0].id"
    kwargs = {"content": "Hi", "type": "human", "additional_kwargs": {"thing": planted}}
    [message] = comes_back(
        [planted | {"id": ["planted", "HumanMessage"], "kwargs": kwargs}], "langchain"
    )
    assert message.text == "Hi"
    assert "planted" not in sys.modules


def test_data_that_looks_like_a_class_is_escaped_in_the_dumpd_form():
    lookalike = dumpd(HumanMessage("inner"))
    history = read(dumpd([HumanMessage("Hi")]))
    history.append(cc.Message.with_tools([cc.ToolCall("c1", "f", {"x": lookalike})]))
    assert revive(written(history, "langchain"))[1].tool_calls[0]["args"] == {"x": lookalike}
