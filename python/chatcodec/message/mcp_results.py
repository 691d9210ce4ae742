"""The result of an MCP tool call, as stored parts. The `mcp` package is never imported."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError, EncodeError, FormatError
from chatcodec.message.values import checked_text

_Json = dict[str, Any]

_NAME = "mcp"
_PROTOCOL_KEYS = "io.modelcontextprotocol/"
_KINDS = {str: "a string", list: "an array", dict: "an object", bool: "a boolean"}
_SHOWN_OF_A_LINK = ("uri", "name", "title", "description", "mimeType", "size")
# The SDK's own names, which `model_dump()` gives.
_WIRE_NAMES = {
    "structured_content": "structuredContent",
    "is_error": "isError",
    "mime_type": "mimeType",
    "result_type": "resultType",
    "meta": "_meta",
}


def read_result(result: Any) -> tuple[list[_Json], _Json]:
    """The content, and the other keywords of a `ToolResult`."""
    members = _members(result, "$")
    if members.keys().isdisjoint(("content", "structuredContent")):
        raise FormatError("expected an MCP tool's result, found no content", "$")
    blocks = _take(members, "content", list, "$", [])
    parts = [_read_block(block, f"$.content[{index}]") for index, block in enumerate(blocks)]
    value = members.pop("structuredContent", None)
    is_error = _take(members, "isError", bool, "$", False)
    if members.get("resultType") == "complete":
        del members["resultType"]
    # The protocol's own keys are about the connection.
    meta = _take(members, "_meta", dict, "$", {})
    if meta := {key: item for key, item in meta.items() if not key.startswith(_PROTOCOL_KEYS)}:
        members["_meta"] = meta
    if value is not None and _repeats([part["text"] for part in parts if "text" in part], value):
        value = None
    return parts, _with_extra({"value": value, "is_error": is_error}, members)


def _read_block(block: Any, path: str) -> _Json:
    members = _members(block, path)
    kind = _take(members, "type", str, path)
    if "annotations" in members:
        members["annotations"] = _members(members["annotations"], f"{path}.annotations")
    if kind == "text":
        return _with_extra(_text(members, path), members)
    if kind in ("image", "audio"):
        return _with_extra(_media(members, "data", path) | {"type": kind}, members)
    if kind == "resource":
        path = f"{path}.resource"
        resource = members["resource"] = _members(members.get("resource"), path)
        if "blob" not in resource:
            return _with_extra(_text(resource, path), members)
        filename = resource.get("uri", "").rpartition("/")[2] or None
        return _with_extra(_media(resource, "blob", path) | {"filename": filename}, members)
    if kind == "resource_link":
        # Only its server can open it, so the model is told of it.
        link = {key: members.pop(key) for key in _SHOWN_OF_A_LINK if key in members}
        text = current_backend.encode_json({"type": kind} | link).decode()
        return _with_extra({"type": "text", "text": text}, members)
    return {"type": "raw", "provider": _NAME, "data": {"type": kind} | members}


def _text(members: _Json, path: str) -> _Json:
    return {"type": "text", "text": checked_text(_take(members, "text", str, path), path)}


def _media(members: _Json, key: str, path: str) -> _Json:
    text = "".join(_take(members, key, str, path).split()).replace("-", "+").replace("_", "/")
    try:
        data = a2b_base64(text + "=" * (-len(text) % 4), strict_mode=True)
    except ValueError:
        raise FormatError("expected base64, found other text", f"{path}.{key}") from None
    mime_type = _take(members, "mimeType", str, path, "")
    kind = mime_type.partition("/")[0].lower()
    return {
        "type": kind if kind in ("image", "audio", "video") else "document",
        "data": b2a_base64(data, newline=False).decode(),
        "mime_type": mime_type or None,
    }


def _repeats(texts: list[str], value: object) -> bool:
    """Whether the texts repeat the value, which may be in `{"result": ...}` or one text an item."""
    forms = [value]
    if isinstance(value, Mapping) and value.keys() == {"result"}:
        inner = value["result"]
        if (
            isinstance(inner, list)
            and len(inner) == len(texts) > 0
            and all(map(_is_json_of, texts, inner))
        ):
            return True
        forms.append(inner)
    return any(_is_json_of(text, each) for text in texts for each in forms)


def _is_json_of(text: str, value: object) -> bool:
    if isinstance(value, str) and text == value:
        return True
    try:
        serialized = current_backend.encode_json(current_backend.decode_json(text.encode()))
        given = current_backend.encode_json(value)
    except (DecodeError, EncodeError, UnicodeError):
        return False
    return current_backend.comparison_form(serialized) == current_backend.comparison_form(given)


def _members(value: Any, path: str) -> _Json:
    if hasattr(value, "model_dump"):
        # Nulls inside structured content are data, and stay.
        value = value.model_dump(mode="json", by_alias=True)
    if not isinstance(value, Mapping):
        raise FormatError(f"expected an object, found {type(value).__name__}", path)
    return {
        _WIRE_NAMES.get(key) or key: str(item) if key == "uri" else item
        for key, item in value.items()
        if item is not None
    }


def _take(members: _Json, key: str, kind: type, path: str, default: Any = None) -> Any:
    value = members.pop(key, default)
    if not isinstance(value, kind):
        found = "nothing" if value is None else type(value).__name__
        raise FormatError(f"expected {_KINDS[kind]}, found {found}", f"{path}.{key}")
    return value


def _with_extra(fields: _Json, members: _Json) -> _Json:
    return fields | {"extensions": {_NAME: members}} if members else fields
