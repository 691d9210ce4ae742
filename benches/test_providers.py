"""Reading OpenAI chat messages, and accumulating streams."""

import gzip
import json
from pathlib import Path

import pytest
from langchain_core.messages import convert_to_messages

import chatcodec as cc

MESSAGES = 2_000
WORD = "word "

# For each provider: the events that open a reply, and one that adds a word.
STREAMS = {
    "openai-chat": ([], {"choices": [{"index": 0, "delta": {"content": WORD}}]}),
    "openai-responses": ([], {"type": "response.output_text.delta", "output_index": 0, "delta": WORD}),
    "anthropic": (
        [{"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}],
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": WORD}},
    ),
    "gemini": ([], {"candidates": [{"content": {"role": "model", "parts": [{"text": WORD}]}}]}),
    "ollama": ([], {"message": {"role": "assistant", "content": WORD}, "done": False}),
    "bedrock": ([], {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": WORD}}}),
}
