"""Any history, once repaired, is valid at every provider."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.testing import histories
from tests.formats.providers.building import MP4, PDF, PNG, WAV, rendered
from tests.formats.providers.rules import check_gemini_signatures, check_rules
from tests.formats.providers.sdk_types import check_types
from tests.formats.providers.spellings import PROVIDERS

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

MARKS = st.sampled_from(
    [
        None,
        {"anthropic": {"cache_control": {"type": "ephemeral"}}},
        {"bedrock": {"$form": {"cache_point": {"type": "default"}}}},
    ]
)
OPENINGS = st.lists(THINKING, max_size=1) | st.sampled_from(
    [
        [cc.Thinking("signed", extensions={"bedrock": {"signature": "c2ln"}})],
        [cc.Thinking("signed", extensions={"gemini": {"thoughtSignature": "c2ln"}})],
        [
            cc.Raw("gemini", {"executableCode": {"language": "PYTHON", "code": "print(4)"}}),
            cc.Raw("gemini", {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "4"}}),
        ],
    ]
)


@st.composite
def live_histories(draw, **sizes):
    """Paired histories as agents keep them, with cache marks, signatures and raw blocks."""
    history = draw(histories(paired=True, **sizes))
    for index, message in enumerate(history):
        if message.is_assistant:
            parts = [*draw(OPENINGS), *message.contents, *message.tool_calls]
            history[index] = message.replace(parts=parts)
        elif not message.is_tool:
            text, *others = message.parts
            history[index] = message.replace(
                parts=[cc.Text(text.text, extensions=draw(MARKS)), *others]
            )
    return history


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


@given(live_histories())
def test_paired_histories_are_valid(history):
    for format in PROVIDERS:
        _check(history, format)


def _said(history):
    """Each text, image, call and result, in order. Ollama has one text to a message."""
    said = []
    for message in history:
        texts = "".join(part.text for part in message.parts if isinstance(part, cc.Text))
        said += [(message.role, texts.strip())] if texts else []
        said += [image.data for image in message.files]
        said += [(call.id, call.name, call.arguments) for call in message.tool_calls]
        said += [result.id for result in message.tool_results]
    return said


@given(live_histories(min_size=2))
def test_what_was_said_arrives_and_what_is_a_providers_own_goes_only_to_it(history):
    thoughts = [p for message in history for p in message.parts if isinstance(p, cc.Thinking)]
    blocks = [p for message in history for p in message.parts if isinstance(p, cc.Raw)]
    for format in PROVIDERS:
        request, losses = rendered(history, format)
        arrived = cc.parse(request, format)
        parts = [part for message in arrived for part in message.parts]
        assert _said(arrived) == _said(history)
        has_plain_thinking = format in ("openai-chat", "ollama")
        own = [
            t
            for t in thoughts
            if format in t.extensions or (has_plain_thinking and not t.extensions)
        ]
        assert [p.text for p in parts if isinstance(p, cc.Thinking)] == [t.text for t in own]
        own_blocks = [block.data for block in blocks if block.provider == format]
        assert [p.data for p in parts if isinstance(p, cc.Raw)] == own_blocks
        assert losses or len(own) == len(thoughts)


@given(histories())
def test_any_history_is_written_alike_by_every_way_and_left_as_it_was(history):
    history.metadata, before = {}, cc.dumps(list(history))
    for format in PROVIDERS:
        request, losses = rendered(history, format)
        again = []
        data = cc.dumps(cc.loads(before), format=format, on_loss=again.append)
        # `encode` refuses a lone surrogate.
        assert data == json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode()
        assert list(map(str, again)) == list(map(str, losses))
        if losses:
            with pytest.raises(cc.LossError) as caught:
                cc.render(history, format, on_loss="raise")
            assert str(caught.value) == str(losses[0])
        else:
            assert cc.render(history, format, on_loss="raise") == request
    assert cc.dumps(history) == before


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
