"""A short cut past the reader for the commonest messages: plain text, calls and results.

It gives what the reader would, and takes any Python data, since it checks each exact type.
"""

from typing import Any

from chatcodec.formats.base import Json

_PLAIN_ROLES = ("user", "assistant", "system")


def read_common_list(items: object) -> list[Json] | None:
    """The stored dicts, if this is a list of nothing but such messages."""
    if type(items) is not list:
        return None
    messages = []
    for item in items:
        message = read_common(item)
        if message is None:
            return None
        messages.append(message)
    return messages


def read_common(item: Any) -> Json | None:
    if type(item) is not dict or type(role := item.get("role")) is not str:
        return None
    content = item.get("content")
    if len(item) == 2 and type(content) is str:
        return item if role in _PLAIN_ROLES else None
    if role == "tool":
        return _read_result(item, content)
    return _read_calls(item, content) if role == "assistant" else None


def _read_result(item: Json, content: object) -> Json | None:
    call_id, name = item.get("tool_call_id"), item.get("name")
    if type(content) is not str or type(call_id) is not str or not call_id:
        return None
    if len(item) != (4 if type(name) is str and name else 3):
        return None
    result = {"type": "tool_result", "id": call_id, "name": name, "content": content}
    return {"role": "tool", "content": [result]}


def _read_calls(item: Json, content: object) -> Json | None:
    listed = item.get("tool_calls")
    if type(listed) is not list or not listed or len(item) != 2 + ("content" in item):
        return None
    if content is not None and type(content) is not str:
        return None
    calls = []
    for call in listed:
        if type(call) is not dict or len(call) != 3 or call.get("type") != "function":
            return None
        call_id, function = call.get("id"), call.get("function")
        if type(function) is not dict or len(function) != 2:
            return None
        name, arguments = function.get("name"), function.get("arguments")
        if not (type(call_id) is type(name) is type(arguments) is str and call_id and name):
            return None
        calls.append({"id": call_id, "name": name, "arguments": arguments})
    return {"role": "assistant", "content": content or None, "tools": calls}
