"""A call with no id gets one that is the same each time, and differs between replies."""

import json

import pytest

import chatcodec as cc
from chatcodec import reference

FORMATS = ["openai-chat", "openai-responses", "anthropic", "bedrock", "vercel-ai", "langchain"]


def id_for(reply_id, order, format):
    content = {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"n": order}}}]}
    reply = {"responseId": reply_id, "candidates": [{"content": content, "finishReason": "STOP"}]}
    [made] = {
        cc.loads(backend.dumps(backend.loads(json.dumps(reply)), format=format), format=format)
        .last.tool_calls[0]
        .id
        for backend in (cc, cc, reference)
    }
    return made


@pytest.mark.parametrize("format", FORMATS)
def test_replies_that_are_written_one_by_one_get_different_ids(format):
    assert len({id_for("r1", 7, format), id_for("r2", 7, format), id_for("r1", 8, format)}) == 3
