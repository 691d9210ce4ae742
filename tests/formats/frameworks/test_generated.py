"""Generated histories, written in each format and read back."""

import json

import pytest
from hypothesis import given

import chatcodec as cc
from chatcodec.testing import histories
from tests.codec.support import detect
from tests.formats.frameworks.support import FORMATS, story


@given(histories(paired=True))
def test_a_conversation_says_the_same_in_every_format(history):
    for format in FORMATS:
        again = cc.loads(cc.dumps(history, format=format, on_loss="ignore"))
        assert story(again) == story(history), format
        assert again.check() == [], format


def _as_detected(data, format):
    """A template's plain messages read as stored ones, which keep an empty text after thinking."""
    return [
        message.replace(content=None)
        if format == "huggingface" and message.reasoning_content and message.content == ""
        else message
        for message in cc.loads(data)
    ]


def _said(history):
    return [
        (m.role, m.text, [(call.id, call.name, call.arguments) for call in m.tool_calls])
        for m in history
    ]


@given(histories())
def test_any_history_is_written_detected_and_then_stable(history):
    for format in FORMATS:
        data = cc.dumps(history, format=format, on_loss="ignore")
        assert cc.dumps(history, format=format, on_loss="ignore") == data, format
        once = cc.loads(data, format=format)
        if format == "huggingface" and detect(json.loads(data)) == "ollama":
            # With calls and no result it is also Ollama's, whose reader marks the calls as its own.
            assert _said(cc.loads(data)) == _said(once)
            continue
        assert _as_detected(data, format) == once, format
        saved = cc.loads(cc.dumps(once))
        assert _as_detected(cc.dumps(saved, format=format, on_loss="ignore"), format) == once, (
            format
        )


@pytest.mark.parametrize("format", ["llmrb", "loom", "langchain"])
@given(histories(paired=True))
def test_ids_survive_where_a_format_has_them(format, history):
    again = cc.loads(cc.dumps(history, format=format, on_loss="ignore"))
    assert [message.id for message in again] == [message.id for message in history]
