"""Any history, once repaired, is valid at every provider."""

import json

import pytest
from hypothesis import given

import chatcodec as cc
from chatcodec.testing import histories
from tests.formats.providers.building import rendered
from tests.formats.providers.generating import TANGLED, live_histories
from tests.formats.providers.normalize import PROVIDERS
from tests.formats.providers.rules import check_gemini_signatures, check_rules
from tests.formats.providers.sdk_types import check_types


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
        has_empty_name = any("an empty name" in loss.reason for loss in losses)
        assert (_said(arrived) != _said(history)) == has_empty_name
        assert format == "bedrock" or not has_empty_name
        has_plain_thinking = format in ("openai-chat", "ollama")
        own = [
            t
            for t in thoughts
            if format in t.extensions or (has_plain_thinking and not t.extensions)
        ]
        assert [p.text for p in parts if isinstance(p, cc.Thinking)] == [t.text for t in own]
        own_blocks = [block.data for block in blocks if block.provider == format]
        assert [p.data for p in parts if isinstance(p, cc.Raw)] == own_blocks
        lost = [loss.path for loss in losses if "thinking" in loss.reason]
        assert lost == [
            f"$[{index}]"
            for index, message in enumerate(history)
            for part in message.parts
            if isinstance(part, cc.Thinking) and part not in own
        ]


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
