"""Reads a chat template's messages as stored dicts.

Whatever is also valid OpenAI chat is read the same way, since detection may not tell them apart.
"""

import re
from binascii import a2b_base64
from collections.abc import Iterator
from typing import Any

from chatcodec.formats.frameworks.shared.stored_dicts import framework_media, is_unlabelled
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.media import source_of_url, standard_base64
from chatcodec.formats.shared.nodes import Node, get_as, message_nodes
from chatcodec.formats.shared.stored_dicts import (
    add_hints,
    any_call,
    call_part,
    id_of,
    keep_extra,
    parts_in,
    raw_part,
    raw_role,
    text_part,
    thinking_part,
    uncased,
)
from chatcodec.message.media_files import guess_mime_type
from chatcodec.message.roles import HIDDEN_ROLES

NAME = "huggingface"
MEDIA = ("image", "audio", "video")
THINKING_KEYS = ("reasoning_content", "thinking", "reasoning")
SCHEME = re.compile(r"[a-zA-Z][\w+.-]+://|data:")

# Llama's name for it, and OpenAI's older one.
_TOOL_ROLES = ("tool", "ipython", "function")
_PART_TYPES = ("text", *MEDIA, *(f"{kind}_url" for kind in MEDIA))


def read_row(value: Any) -> Conversation:
    listed, parameters = message_nodes(value, "messages")
    messages = [read_message(node, NAME) for node in listed]
    for kind in MEDIA:
        for column in (f"{kind}s", kind):
            if parameters.get(column) and _fill(messages, kind, column, parameters[column]):
                del parameters[column]
    return Conversation(messages, parameters)


def read_message(node: Node, format: str) -> Json:
    """Read one message. Keys with no stored field go into the extension for `format`."""
    role = uncased(raw_role(node), _TOOL_ROLES)
    message: Json = {"id": id_of(node), "role": role}
    if role in _TOOL_ROLES:
        result = _read_result(node, format)
        return keep_extra(
            message | {"role": "tool", "content": [result]},
            format,
            node.rest(),
            role=role != "tool" and role,
            unlabelled=not result["id"],
        )
    before, content = _read_thinking(node, format), _read_content(node, format)
    listed = node.optional("tool_calls", list)
    calls = [any_call(lambda call: _read_call(call, format), item) for item in listed or ()]
    if (before or calls) and content == [text_part("")]:
        content = []
    message |= {"content": before + content + calls, "name": node.optional("name", str) or None}
    return keep_extra(
        message,
        format,
        node.rest(),
        role=(role == "developer" or role in HIDDEN_ROLES) and role,
        listed=_are_texts(content),
        unlabelled=is_unlabelled(calls),
    )


def _are_texts(parts: list[Json]) -> bool:
    """Whether these are several texts, which a writer would join into one string."""
    return len(parts) > 1 and all(part["type"] == "text" for part in parts)


def _read_thinking(node: Node, format: str) -> list[Json]:
    keys_by_text: dict[str, list[str]] = {}
    for key in THINKING_KEYS:
        if text := get_as(node.value, key, str):
            keys_by_text.setdefault(text, []).append(key)
            node.drop(key)
    return [
        keep_extra(thinking_part(text), format, {}, keys=keys != ["reasoning_content"] and keys)
        for text, keys in keys_by_text.items()
    ]


def _read_call(node: Node, format: str) -> Json:
    is_flat = not node.has("function") and node.has("name")
    function = node if is_flat else node.child("function", required=True)
    if not is_flat:
        node.drop("type")
    call = call_part(node.take("id"), function.take("name"), function.take("arguments"), node.value)
    return keep_extra(call, format, node.rest(), flat=is_flat)


def _read_result(node: Node, format: str) -> Json:
    result: Json = {
        "type": "tool_result",
        "id": node.identifier("tool_call_id"),
        "name": node.optional("name", str) or None,
    }
    content = node.value.get("content")
    is_parts = isinstance(content, list) and content and all(map(_is_part, content))
    if not is_parts and not isinstance(content, str | None):
        return keep_extra(result | {"value": node.take("content")}, format, {}, value=True)
    parts = _read_content(node, format)
    return keep_extra(result | {"content": parts}, format, {}, listed=_are_texts(parts))


def _is_part(item: object) -> bool:
    if not isinstance(item, dict) or item.get("type") not in _PART_TYPES:
        return False
    return item["type"] != "text" or isinstance(item.get("text"), str)


def _read_content(node: Node, format: str) -> list[Json]:
    return parts_in(node, lambda part: _read_part(part, format))


def _read_part(node: Node, format: str) -> Json:
    kind = node.required("type", str)
    if kind == "text":
        return keep_extra(text_part(node.required("text", str)), format, node.rest())
    if kind in MEDIA:
        for key in (kind, "url", "path", "base64"):
            if found := _source(node.value.get(key), key):
                node.drop(key)
                source, variant = found
                is_default = key == default_key(kind, source)
                rest, hints = node.rest(), {"key": not is_default and key, "spelling": variant}
                return framework_media(kind, source, format, rest, None, **hints)
    elif kind in _PART_TYPES and get_as(get_as(node.value, kind, dict), "url", str):
        source = source_of_url(node.child(kind).required("url", str))
        return framework_media(kind.removesuffix("_url"), source, format, node.rest(), key=kind)
    return raw_part(format, node.value)


def default_key(kind: str, source: Json) -> str:
    """The key to write a source under. Under the type's own key, text with no scheme is a path."""
    if "path" in source:
        return "path"
    return kind if "data" in source or SCHEME.match(source["url"]) else "url"


def _source(value: object, key: str) -> tuple[Json, str | None] | None:
    """A media part's source, and its variant (`file`, `base64`) if it is no URL or path."""
    if isinstance(value, dict) and value.keys() <= {"bytes", "path"}:  # As `datasets` keeps a file.
        path = get_as(value, "path", str)
        if data := standard_base64(get_as(value, "bytes", str)):
            return _typed(data) | ({"filename": path} if path else {}), "file"
        return ({"path": path}, "file") if path and not value.get("bytes") else None
    if not isinstance(value, str) or not value:
        return None
    if key == "url" or (key != "path" and SCHEME.match(value)):
        return source_of_url(value), None
    data = None if key == "path" else standard_base64(value)
    if data and ("mime_type" in (source := _typed(data)) or key == "base64"):
        return source, "base64"
    return None if key == "base64" else ({"path": value}, None)


def _typed(data: str) -> Json:
    mime_type = guess_mime_type(a2b_base64(data[:32]))
    return {"data": data} | ({"mime_type": mime_type} if mime_type else {})


def _fill(messages: list[Json], kind: str, column: str, held: Any) -> bool:
    """Fill placeholders such as `{"type": "image"}` from a media column, if the counts match."""
    found = [_source(item, kind) for item in (held if isinstance(held, list) else [held])]
    slots = list(_slots(messages, kind))
    if len(slots) != len(found) or None in found:
        return False
    indexes = [slot["data"].get("index") for slot in slots]
    if any(index is not None and index != at for at, index in enumerate(indexes)):
        return False
    for slot, (source, variant) in zip(slots, filter(None, found), strict=True):
        node = Node(slot["data"])
        node.drop("type")
        slot.clear()
        slot |= framework_media(kind, source, NAME, node.rest(), spelling=variant)
        add_hints(slot, NAME, column=column, is_alone=not isinstance(held, list))
    return True


def _slots(owners: list[Json], kind: str) -> Iterator[Json]:
    for owner in owners:
        for part in owner.get("content") or ():
            if part["type"] == "tool_result":
                yield from _slots([part], kind)
            elif part["type"] == "raw" and part["data"]["type"] == kind:
                yield part
