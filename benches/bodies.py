"""Each provider's requests: plain, as a live agent sends them, and as recorded."""

import base64
import functools
import itertools
import json
import random
from pathlib import Path

import pytest

import chatcodec as cc
from benches.histories import conversations

PROVIDERS = ("openai-chat", "openai-responses", "anthropic", "gemini", "bedrock", "ollama")
LIVE = {"live, 200": 200, "live, 2,000": 2000}
THOUGHT = 'Check the order first, then "answer".\n' * 3

_noise = random.Random(7)


def next_provider(format):
    """The one that its requests are translated to."""
    return PROVIDERS[(PROVIDERS.index(format) + 1) % len(PROVIDERS)]


@functools.cache
def dialogue(corpus, style, count):
    """One system prompt, and `count` other messages of the corpus, repaired."""
    said = (m for row in conversations(corpus, style) for m in json.loads(row)["messages"])
    others = itertools.cycle(message for message in said if message["role"] != "system")
    messages = [{"role": "system", "content": "Be brief."}, *itertools.islice(others, count)]
    return cc.parse({"messages": messages}, "openai-chat").repair()


def bodies_of(config, format, kind):
    """`kind` is a style, a key of `LIVE`, or "recorded"."""
    if kind == "recorded":
        folder = config.getoption("--recorded") or pytest.skip("needs --recorded")
        lines = (Path(folder) / f"{format}.jsonl").read_bytes().splitlines()
        return [json.loads(line)["request"] for line in lines]
    style = "agent" if kind in LIVE else kind
    history = dialogue(config.getoption("--corpus"), style, LIVE.get(kind, 2000))
    body = {"model": "m", **cc.render(history, format, on_loss="ignore")}
    return [as_live(body, format) if kind in LIVE else body]


def as_live(body, format):
    """With the thinking of the provider's own replies, and a client's cache mark."""
    if format == "openai-responses":
        return body | {"input": list(_with_reasoning(body["input"]))}
    turns = body.get("messages") or body["contents"]
    for turn in turns:
        if turn["role"] in ("assistant", "model"):
            _add_thinking(turn, format)
    last = [turn for turn in turns if turn["role"] == "user"][-1]
    if format == "bedrock":
        last["content"].append({"cachePoint": {"type": "default"}})
    elif format in ("anthropic", "openai-chat"):
        last["content"] = _blocks_of(last)
        last["content"][-1]["cache_control"] = {"type": "ephemeral"}
    return body


def _with_reasoning(items):
    for number, item in enumerate(items):
        if item.get("type") != "function_call":
            yield item
            continue
        yield {
            "type": "reasoning",
            "id": f"rs_{number:032x}",
            "encrypted_content": _signature(),
            "summary": [{"type": "summary_text", "text": THOUGHT}],
        }
        yield item | {"id": f"fc_{number:032x}", "status": "completed"}


def _add_thinking(turn, format):
    if format == "anthropic":
        thinking = {"type": "thinking", "thinking": THOUGHT, "signature": _signature()}
        turn["content"] = [thinking, *_blocks_of(turn)]
    elif format == "bedrock":
        reasoning = {"reasoningText": {"text": THOUGHT, "signature": _signature()}}
        turn["content"].insert(0, {"reasoningContent": reasoning})
    elif format == "gemini":
        turn["parts"][0]["thoughtSignature"] = _signature()
    else:
        turn["thinking" if format == "ollama" else "reasoning_content"] = THOUGHT


def _blocks_of(turn):
    content = turn["content"]
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _signature():
    return base64.b64encode(_noise.randbytes(240)).decode()
