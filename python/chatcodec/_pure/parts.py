"""Validates a message's parts, and puts them in canonical form."""

import re
from typing import Any

from chatcodec._json import depth_of, text_to_utf8
from chatcodec._pure.fields import Fields, SchemaError, foreign, mismatch, without_unset
from chatcodec._pure.read import decode_json
from chatcodec.errors import DecodeError, Path
from chatcodec.vocabulary import (
    FOREIGN_PART_KEYS,
    FOREIGN_PART_TYPES,
    MAX_FREE_DEPTH,
    MEDIA_KEYS,
    MEDIA_SOURCES,
    PART_KEYS,
)

# Plain text is a bare string, and every other part is an object with `type` first.
StoredPart = str | dict[str, Any]

# The last digit before padding must have its spare bits clear, so that the encoding is unique.
_BASE64 = re.compile(
    r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/](?:[AQgw]=|[A-Za-z0-9+/][AEIMQUYcgkosw048])=)?"
)
_NOT_IN_A_RESULT = ("thinking", "tool_call", "tool_result")


def type_of(part: StoredPart) -> str:
    return "text" if isinstance(part, str) else part["type"]


def canonical_content(parts: list[StoredPart]) -> StoredPart | list[StoredPart] | None:
    if len(parts) == 1 and isinstance(parts[0], str):
        return parts[0]
    return parts or None


def read_content(owner: Fields, ours: bool, in_result: bool = False) -> list[StoredPart]:
    content, path = owner.members.get("content"), (*owner.path, "content")
    if content is None:
        return []
    if isinstance(content, str):
        return [content]
    if not isinstance(content, list):
        raise mismatch("a string, an array or null", content, path)
    return [_read_part(item, (*path, index), ours, in_result) for index, item in enumerate(content)]


def read_call(value: object, path: Path, ours: bool) -> StoredPart:
    """Read an item of `tools`, where `type` may be left out."""
    fields = Fields(value, path, "a tool call")
    if fields.optional("type", str) not in (None, "tool_call"):
        raise foreign("a tool call of another format", (*path, "type"))
    return _read_known("tool_call", fields, ours)


def _read_part(value: object, path: Path, ours: bool, in_result: bool) -> StoredPart:
    if isinstance(value, str):
        return value
    fields = Fields(value, path, "a string or a part")
    kind = fields.optional("type", str)
    if kind is None:
        raise foreign("a part with no type", path)
    if kind in FOREIGN_PART_TYPES:
        raise foreign("a part type of another format", (*path, "type"))
    if in_result and kind in _NOT_IN_A_RESULT:
        raise SchemaError(f"expected text or media in a result, found {kind}", path)
    if kind in PART_KEYS:
        return _read_known(kind, fields, ours)
    if not ours:
        raise foreign("an unknown part type on a message with no id", (*path, "type"))
    return {"type": kind} | fields.unknown(("type",), frozenset(), ours)


def _read_known(kind: str, fields: Fields, ours: bool) -> StoredPart:
    unknown = fields.unknown(("type", *PART_KEYS[kind], "extensions"), FOREIGN_PART_KEYS, ours)
    members: dict[str, Any]
    if kind in ("text", "thinking"):
        members = {"text": fields.required_string("text")}
    elif kind == "tool_call":
        members = _call_members(fields)
    elif kind == "tool_result":
        members = {
            "id": fields.identifier(),
            "name": fields.optional("name", str),
            "value": fields.any_json("value"),
            "content": canonical_content(read_content(fields, ours, in_result=True)),
            "is_error": fields.flag("is_error"),
        }
    elif kind == "raw":
        members = {"provider": fields.required_string("provider"), "data": fields.any_json("data")}
    else:
        members = _media_members(fields)
    members["extensions"] = fields.collection("extensions", dict)
    part = {"type": kind} | without_unset(members) | unknown
    return part["text"] if kind == "text" and len(part) == 2 else part


def _media_members(fields: Fields) -> dict[str, Any]:
    members = {key: fields.optional(key, str) for key in MEDIA_KEYS}
    if sum(members[key] is not None for key in MEDIA_SOURCES) != 1:
        raise SchemaError("expected exactly one of data, url, path and file_id", fields.path)
    if members["data"] is not None and not _BASE64.fullmatch(members["data"]):
        raise SchemaError("expected standard padded base64", (*fields.path, "data"))
    return members


def _call_members(fields: Fields) -> dict[str, Any]:
    members: dict[str, Any] = {"id": fields.identifier(), "name": fields.required_string("name")}
    text = fields.optional("raw_arguments", str)
    arguments = fields.members.get("arguments")
    if arguments is not None and text is not None:
        raise SchemaError("expected arguments or raw_arguments, found both", fields.path)
    if isinstance(arguments, str):
        text = arguments
    if text is None:
        return members | {"arguments": fields.collection("arguments", dict) or {}}
    parsed = _parse_arguments(text)
    return members | ({"raw_arguments": text} if parsed is None else {"arguments": parsed})


def _parse_arguments(text: str) -> dict[str, Any] | None:
    if not text.strip(" \t\r\n"):
        return {}
    try:
        value = decode_json(text_to_utf8(text))
    except DecodeError:
        return None
    return value if isinstance(value, dict) and depth_of(value) <= MAX_FREE_DEPTH else None
