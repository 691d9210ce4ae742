"""Helpers with which readers build stored dicts: messages and parts in the stored format.

`extensions[format]` holds the source's members that have no stored field (the "extra" keys), named
and nested as in the source, so that a writer can merge them back. Two keys in it are chatcodec's
own: `$form` has hints on which of several equivalent forms the source used, and `$reply` has
details of a reply that are never sent back.
"""

from collections.abc import Callable, Container
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import FormatError
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import owner_of_url
from chatcodec.formats.shared.nodes import Node, mismatch, nodes, without_blanks
from chatcodec.formats.shared.timestamps import id_at
from chatcodec.message.values import parse_arguments
from chatcodec.vocabulary import ROLES

HINTS = "$form"
REPLY = "$reply"
# Where a provider requires an object, invalid arguments are sent as text under this key.
INVALID_ARGUMENTS = "INVALID_JSON"

_TIME_KEYS = ("timestamp", "created_at", "createdAt")


def keep_extra(
    stored: Json, format: str, rest: Json, /, *, mark: bool = False, **hints: Any
) -> Json:
    """Store `rest` and `hints` as the extension for `format`. `mark` stores even an empty one.

    The hints' names become stored keys, so they must never be renamed.
    """
    extra = rest | {HINTS: hints} if (hints := without_blanks(hints)) else rest
    if extra or mark:
        stored["extensions"] = {format: extra}
    return stored


def add_to_extension(stored: Json, format: str, key: str, value: Any) -> None:
    stored.setdefault("extensions", {}).setdefault(format, {})[key] = value


def add_hints(stored: Json, format: str, **hints: Any) -> None:
    stored.setdefault("extensions", {}).setdefault(format, {}).setdefault(HINTS, {}).update(hints)


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def thinking_part(text: str | None) -> Json:
    return {"type": "thinking", "text": text or ""}


def raw_part(format: str, data: Any) -> Json:
    return {"type": "raw", "provider": format, "data": data}


def media_part(kind: str, source: Json, format: str, rest: Json, /, **hints: Any) -> Json:
    """A media part. A file id or a private URL is marked with the provider that can open it."""
    is_private = "file_id" in source or owner_of_url(source.get("url", "")) == format
    return keep_extra({"type": kind} | source, format, rest, mark=is_private, **hints)


def call_part(call_id: object, name: object, arguments: object, whole: object) -> Json:
    """A stored call. A malformed one becomes an invalid call, and never raises."""
    if not isinstance(call_id, str | None) and type(call_id) is not int:
        return malformed_call(whole, None, name)
    if not isinstance(name, str) or not name:
        return malformed_call(whole, call_id, name)
    if isinstance(arguments, dict) and len(arguments) == 1:
        text = arguments.get(INVALID_ARGUMENTS)
        arguments = text if isinstance(text, str) and parse_arguments(text) is None else arguments
    if not isinstance(arguments, str | dict | None):
        arguments = current_backend.encode_json(arguments).decode()
    return {"type": "tool_call", "id": call_id or None, "name": name, "arguments": arguments}


def malformed_call(whole: object, call_id: object = None, name: object = None) -> Json:
    """The whole call becomes the raw arguments, in an array so that they cannot be valid."""
    return {
        "type": "tool_call",
        "id": call_id or None,
        "name": name if isinstance(name, str) else "",
        "raw_arguments": current_backend.encode_json([whole]).decode(),
    }


def any_call(read: Callable[[Node], Json], value: object) -> Json:
    """What `read` makes of a call, or an invalid call if it has the wrong shape."""
    try:
        return read(Node(value))
    except FormatError:
        members = value if isinstance(value, dict) else {}
        call_id = members.get("id")
        has_id = type(call_id) in (str, int)
        return malformed_call(value, call_id if has_id else None, members.get("name"))


def calls_in(message: Node, key: str, read: Callable[[Node], Json]) -> list[Json]:
    return [any_call(read, value) for value in message.optional(key, list) or ()]


def parts_in(message: Node, read: Callable[[Node], Json]) -> list[Json]:
    """A message's `content`: a string, or an array of parts."""
    content, path = message.take("content"), (*message.path, "content")
    if isinstance(content, str):
        return [text_part(content)]
    if not isinstance(content, list | None):
        raise mismatch("a string or an array", content, path)
    # LangChain writes a text among other parts as a bare string.
    parts = [text_part(part) if isinstance(part, str) else part for part in content or ()]
    return list(map(read, nodes(parts, path, "a content part")))


def texts_of(content: Any) -> list[str]:
    """The texts in a string, or in an array of blocks of which some have `text`."""
    if isinstance(content, str):
        return [content]
    blocks = content if isinstance(content, list) else []
    return [b["text"] for b in blocks if isinstance(b, dict) and isinstance(b.get("text"), str)]


def listed_under(parts: list[Json], format: str, key: str) -> list[Any]:
    """The items of an array, such as citations, that the parts keep in their extensions."""
    arrays = (part.get("extensions", {}).get(format, {}).get(key) for part in parts)
    return [item for array in arrays if isinstance(array, list) for item in array]


def keep_order_of_results(parts: list[Json], format: str) -> None:
    """Mark the parts before a turn's last result, so that a writer does not move them after it."""
    results = [position for position, part in enumerate(parts) if part["type"] == "tool_result"]
    for part in parts[: results[-1]] if results else ():
        if part["type"] != "tool_result":
            add_hints(part, format, among_results=True)


def uncased(role: str, others: Container[str] = ()) -> str:
    """A known role, or one of a format's `others`, in lower case. Any other keeps its case."""
    lower = role.lower()
    return lower if role.isascii() and (lower in ROLES or lower in others) else role


def role_of(message: Node) -> str:
    """The role that a message is given on load."""
    role = uncased(raw_role(message), ("function",))
    return ROLES.get(role, role)


def raw_role(message: Node) -> str:
    """A message's role as written. Raises if the message has `parts` instead of `content`."""
    if message.has("parts") and not message.has("content"):
        raise message.error("expected content, found another format's parts", "parts")
    role = message.required("role", str)
    if not role:
        raise mismatch("a role", role, (*message.path, "role"))
    return role


def id_of(message: Node) -> str | None:
    """The message's own id, or else a new one that carries its timestamp, or `None`."""
    members = message.value
    if (given := members.get("id")) != "" and type(given) in (str, int):
        return str(given)
    return next((id_at(members[key]) for key in _TIME_KEYS if key in members), None)


def objects_in(value: Any) -> list[Json]:
    """The objects in an array, for free data that must not stop a load."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def message_of_blocks(node: Node, format: str, role: str, parts: list[Json]) -> Json:
    message = {"id": id_of(node), "role": role, "content": parts}
    return keep_extra(
        message | {"annotations": listed_under(parts, format, "citations")}, format, node.rest()
    )


def json_text(value: Any) -> str:
    return current_backend.encode_json(value).decode()
