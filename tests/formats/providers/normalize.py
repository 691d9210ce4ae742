"""Reduces a request to one of its equal spellings. It shares no code with the formats."""

import base64
import json
import re

FREE_JSON = ("args", "response", "json", "arguments")
HISTORY_KEYS = {
    "openai-chat": ("messages",),
    "openai-responses": ("instructions", "input"),
    "anthropic": ("system", "messages"),
    "gemini": ("systemInstruction", "system_instruction", "contents"),
    "ollama": ("messages",),
    "bedrock": ("system", "messages"),
}


def history_of(request, format):
    """The request's history, as a list of turns that can be compared."""
    kept = {key: request[key] for key in HISTORY_KEYS[format] if key in request}
    turns = _TURNS[format](_without_blanks(kept, camel=format == "gemini"))
    return _merged(turns, "parts" if format == "gemini" else "content")


def _without_blanks(value, camel):
    if isinstance(value, list):
        return [_without_blanks(item, camel) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if camel:
            key = re.sub("_([a-z])", lambda match: match[1].upper(), key)
        if key == "arguments" and isinstance(item, str):
            item = _json_or_text(item)
        elif key == "data" and camel:
            item = base64.urlsafe_b64decode(item + "==")
        elif key not in FREE_JSON and not (key == "input" and "name" in value):
            item = _without_blanks(item, camel)
        if item or type(item) in (int, float):
            kept[key] = item
    return kept


def _json_or_text(text):
    try:
        return json.loads(text or "{}")
    except ValueError:
        return text


def _blocks(content, kind="text"):
    return [{"type": kind, "text": content}] if isinstance(content, str) else content or []


def _merged(turns, key):
    merged = []
    for turn in turns:
        last = merged[-1] if merged else {}
        is_bare = turn.keys() == last.keys() == {"role", key}
        if is_bare and turn["role"] == last["role"] and isinstance(turn[key], list):
            merged[-1] = {"role": turn["role"], key: last[key] + turn[key]}
        else:
            merged.append(turn)
    return merged


def _chat(request):
    for message in request["messages"]:
        message["content"] = _blocks(message.get("content"))
        for call in message.get("tool_calls", ()):
            call.setdefault("type", "function")
    return request["messages"]


def _responses(request):
    items = request.get("input", [])
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    if "instructions" in request:
        items.insert(0, {"role": "system", "content": request["instructions"]})
    for item in items:
        if item.get("type", "message") == "message":
            item.pop("type", None)
            kind = "output_text" if item["role"] == "assistant" else "input_text"
            item["content"] = _blocks(item.get("content"), kind)
        elif item["type"].endswith("_call_output") and not isinstance(item.get("output"), dict):
            item["output"] = _blocks(item.get("output"), "input_text")
    return items


def _anthropic(request):
    turns = _with_system(request)
    for turn in turns:
        turn["content"] = _blocks(turn.get("content"))
        for block in turn["content"]:
            if block["type"] == "tool_result":
                block["content"] = _blocks(block.get("content"))
    return turns


def _with_system(request):
    system = [{"role": "system", "content": request["system"]}] if "system" in request else []
    return system + request["messages"]


def _gemini(request):
    system = [request["systemInstruction"]] if "systemInstruction" in request else []
    leading = [{"role": "system", "parts": item["parts"]} for item in system]
    return leading + [{"role": "user"} | turn for turn in request["contents"]]


_TURNS = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _chat,
    "bedrock": _with_system,
}
PROVIDERS = tuple(_TURNS)
