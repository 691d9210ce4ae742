"""The rules by which providers refuse a history. It shares no code with the writers.

Each check takes a rendered request and asserts.
"""

import json
import re
from itertools import pairwise


def check_rules(request, format):
    json.dumps(request, ensure_ascii=False, allow_nan=False).encode()  # No lone surrogates.
    _CHECKS[format](request)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _of_type(content, kind):
    return [block for block in _blocks(content) if block.get("type") == kind]


def _under(blocks, key):
    return [block[key] for block in blocks if key in block]


def _chat(request):
    waiting = []
    for message in request["messages"]:
        role, content = message["role"], message["content"]
        assert role in ("system", "developer", "user", "assistant", "tool")
        assert content != []
        if role == "tool":
            assert message["tool_call_id"] in waiting, "a result without its call"
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting, "a call whose result does not follow at once"
        if role != "user":
            assert {block["type"] for block in _blocks(content)} <= {"text", "refusal", "thinking"}
        assert message.get("tool_calls") != []
        calls = message.get("tool_calls", [])
        assert content is not None or calls
        assert not calls or role == "assistant"
        for call in calls:
            assert 0 < len(call["id"]) <= 40
            assert call["id"] not in waiting
            assert call["type"] == "custom" or isinstance(call["function"]["arguments"], str)
            waiting.append(call["id"])
    assert not waiting, "an unanswered call"


def _responses(request):
    items, waiting, seen = request["input"], set(), set()
    prefixes = {"message": "msg", "function_call": "fc", "reasoning": "rs"}
    for item, following in pairwise([*items, None]):
        kind = item.get("type", "message")
        if "id" in item and kind in prefixes:
            assert item["id"].startswith(prefixes[kind])
        if kind in ("function_call", "custom_tool_call"):
            assert 0 < len(item["call_id"]) <= 64
            assert item["call_id"] not in seen
            assert isinstance(item.get("arguments", item.get("input")), str)
            waiting.add(item["call_id"])
            seen.add(item["call_id"])
        elif kind in ("function_call_output", "custom_tool_call_output"):
            assert item["call_id"] in waiting, "an output without its call"
            waiting.remove(item["call_id"])
        elif kind == "reasoning":
            assert following is not None
            assert following.get("role", "assistant") == "assistant"
            assert not following.get("type", "").endswith("_call_output")
        elif kind == "message" and not isinstance(item["content"], str):
            types = {part["type"] for part in item["content"]}
            if item["role"] == "assistant":
                assert types <= {"output_text", "refusal"}
            else:
                assert types <= {"input_text", "input_image", "input_file"}
    assert not waiting, "an unanswered call"


def _anthropic(request):
    messages, seen, waiting = request["messages"], set(), []
    everything = list(_blocks(request.get("system")))
    assert all(block["type"] == "text" for block in everything)
    for message in messages:
        role, blocks = message["role"], _blocks(message["content"])
        assert role in ("user", "assistant", "system")
        assert blocks, "an empty message"
        results = _of_type(blocks, "tool_result")
        assert sorted(result["tool_use_id"] for result in results) == sorted(waiting)
        assert blocks[: len(results)] == results, "results come first"
        assert not results or role == "user"
        calls = _of_type(blocks, "tool_use")
        waiting = [call["id"] for call in calls]
        for call in calls:
            assert role == "assistant"
            assert re.fullmatch(r"[a-zA-Z0-9_-]+", call["id"])
            assert call["id"] not in seen
            assert isinstance(call["input"], dict)
            seen.add(call["id"])
        for result in results:
            assert result.get("content") or not result.get("is_error")
            everything += _blocks(result.get("content"))
        for thinking in _of_type(blocks, "thinking"):
            assert role == "assistant"
            assert thinking["signature"]
            assert "cache_control" not in thinking
        assert role == "user" or not _of_type(blocks, "image") + _of_type(blocks, "document")
        everything += blocks
    assert not waiting, "an unanswered call"
    assert all(block["text"].strip() for block in _of_type(everything, "text"))
    assert len(_under(everything, "cache_control")) <= 4
    if messages and messages[-1]["role"] == "assistant":
        last = _blocks(messages[-1]["content"])[-1]
        assert last["type"] != "text" or last["text"] == last["text"].rstrip()


def _gemini(request):
    waiting, previous = [], None
    for turn in request["contents"]:
        assert turn["role"] in ("user", "model")
        assert turn["parts"], "no parts"
        results = _under(turn["parts"], "functionResponse")
        assert sorted(result["name"] for result in results) == sorted(waiting)
        assert all(isinstance(result["response"], dict) for result in results)
        assert not results or turn["role"] == "user"
        calls = _under(turn["parts"], "functionCall")
        waiting = [call["name"] for call in calls]
        assert all(waiting)
        assert all(isinstance(call["args"], dict) for call in calls)
        assert not calls or (turn["role"], previous) == ("model", "user")
        previous = turn["role"]
    assert not waiting, "an unanswered call"


def check_gemini_signatures(request):
    """Gemini 3 only: a request from an older model has none, and goes back without."""
    for turn in request["contents"]:
        calls = [part for part in turn["parts"] if "functionCall" in part]
        assert not calls or calls[0]["thoughtSignature"]


def _ollama(request):
    for message in request["messages"]:
        assert message["role"] in ("system", "user", "assistant", "tool")
        assert isinstance(message["content"], str)
        for call in message.get("tool_calls", ()):
            assert isinstance(call["function"]["arguments"], dict)


def _bedrock(request):
    messages, waiting, seen = request["messages"], [], set()
    everything = list(request.get("system", ()))
    assert not messages or messages[0]["role"] == "user"
    assert all(one["role"] != other["role"] for one, other in pairwise(messages))
    for message in messages:
        blocks = message["content"]
        assert blocks, "an empty message"
        assert all(len(block) == 1 for block in blocks)
        results = _under(blocks, "toolResult")
        assert sorted(result["toolUseId"] for result in results) == sorted(waiting)
        calls = _under(blocks, "toolUse")
        waiting = [call["toolUseId"] for call in calls]
        for call in calls:
            assert re.fullmatch(r"[a-zA-Z0-9_.:-]{1,64}", call["toolUseId"])
            assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", call["name"])
            assert call["toolUseId"] not in seen
            seen.add(call["toolUseId"])
        for result in results:
            assert result["content"], "an empty result"
            everything += result["content"]
        has_media = any(_under(blocks, kind) for kind in ("image", "document", "audio", "video"))
        assert message["role"] == "user" or not has_media
        assert _under(blocks, "text") or not _under(blocks, "document")
        everything += blocks
    assert not waiting, "an unanswered call"
    assert all(text.strip() for text in _under(everything, "text"))
    names = [document["name"] for document in _under(everything, "document")]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[\w()\[\]-]+( [\w()\[\]-]+)*", name) for name in names)
    assert not any("_" in name for name in names)


_CHECKS = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
    "bedrock": _bedrock,
}
