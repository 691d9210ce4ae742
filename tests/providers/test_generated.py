"""Any history, once repaired, is valid at every provider."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.testing import histories
from tests.providers.building import MP4, PDF, PNG, WAV, rendered
from tests.providers.rules import check_gemini_signatures, check_rules
from tests.providers.sdk_types import check_types
from tests.providers.spellings import PROVIDERS

IDS = st.sampled_from([None, "a", "b", "a b", "a_b", "functions.look:0", "x" * 70, "é"])
TEXTS = st.sampled_from(["", " \n", "Hello ", "\ud83d", "two\nlines"])
CONTENT = TEXTS | st.sampled_from(
    [
        cc.Image(PNG),
        cc.Image(url="https://example.com/a.png"),
        cc.Image(file_id="file-1", extensions={"openai-chat": {}}),
        cc.Document(PDF, filename="a.b_c.pdf"),
        cc.Document(b"words", mime_type="text/plain"),
        cc.Document(url="s3://bucket/a.pdf"),
        cc.Audio(WAV),
        cc.Video(MP4),
        cc.Text("cached", extensions={"anthropic": {"cache_control": {"type": "ephemeral"}}}),
    ]
)
THINKING = st.sampled_from(
    [
        cc.Thinking("plain"),
        cc.Thinking("signed", extensions={"anthropic": {"signature": "c2ln"}}),
        cc.Thinking("", extensions={"openai-responses": {"id": "rs_1", "encrypted_content": "x"}}),
    ]
)
CALLS = st.builds(
    cc.ToolCall, IDS, st.sampled_from(["look", "a.b", ""]), st.sampled_from([{}, {"a": 1}, '{"a'])
)
RESULTS = st.builds(
    cc.ToolResult,
    IDS,
    value=st.sampled_from([None, "", 0, [1], {"$ref": "#"}]),
    content=st.lists(CONTENT, max_size=2),
    is_error=st.booleans(),
)
ROLES = st.sampled_from(["user", "user", "system", "developer", "critic", "content-stream", "ui"])
TANGLED = st.lists(
    st.builds(cc.Message, ROLES, st.lists(CONTENT, max_size=2))
    | st.builds(cc.AssistantMessage, st.lists(CONTENT | THINKING | CALLS | CALLS, max_size=3))
    | st.builds(cc.AssistantMessage, st.lists(TEXTS | CALLS | RESULTS, max_size=4))
    | st.builds(cc.ToolMessage, st.lists(RESULTS | CONTENT, max_size=3)),
    max_size=7,
).map(cc.MessageList)


def _check(history, format):
    request, _ = rendered(history, format)
    check_rules(request, format)
    check_types(request, format)
    if format == "gemini":
        check_gemini_signatures(request)
    assert rendered(history, format)[0] == request
    assert not [
        problem
        for problem in cc.loads(cc.dumps(history, format=format, on_loss="ignore")).check()
        if problem.kind not in ("invalid_arguments", "repeated_id")
    ]


@given(TANGLED)
def test_tangled_histories_are_valid_after_repair(history):
    for format in PROVIDERS:
        _check(history.repair(), format)


@given(histories(paired=True))
def test_paired_histories_are_valid(history):
    for format in PROVIDERS:
        _check(history, format)


@given(histories())
def test_any_history_can_be_written(history):
    for format in PROVIDERS:
        data = cc.dumps(history, format=format, on_loss="ignore")
        assert data.startswith(b"{")
        assert "\\ud83d" not in data.decode().replace("\\\\", "")


@pytest.mark.parametrize(
    ("format", "request_"),
    [
        ("openai-chat", {"messages": [{"role": "tool", "tool_call_id": "a", "content": "x"}]}),
        ("openai-responses", {"input": [{"type": "reasoning", "id": "rs_1", "summary": []}]}),
        ("anthropic", {"messages": [{"role": "user", "content": " "}]}),
        ("gemini", {"contents": [{"role": "user", "parts": []}]}),
        ("ollama", {"messages": [{"role": "user", "content": None}]}),
        ("bedrock", {"messages": [{"role": "assistant", "content": [{"text": "x"}]}]}),
    ],
)
def test_the_checker_refuses_what_a_provider_would(format, request_):
    with pytest.raises(AssertionError):
        check_rules(request_, format)
