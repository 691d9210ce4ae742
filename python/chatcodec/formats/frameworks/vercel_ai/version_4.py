"""Version 4 of the AI SDK, which keeps content under a message's own keys as well as in parts."""

from collections.abc import Callable
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node, get_as, mismatch
from chatcodec.formats.shared.stored_dicts import objects_in

INVOCATION = "tool-invocation"
# The second is the column in the database of Vercel's chatbot template.
ATTACHMENTS = ("experimental_attachments", "attachments")
# A temporary key that marks an attachment among the parts, with the name of its list.
ATTACHED = "$attached"


def _joined(key: str) -> Callable[[list[Json]], Any]:
    return lambda parts: "".join(get_as(part, key, str) for part in parts)


# For each key, the type of the parts with the same content, and how to compute it from them.
_KEYS: dict[str, tuple[str, Callable[[list[Json]], Any]]] = {
    "reasoning": ("reasoning", _joined("reasoning")),
    "content": ("text", _joined("text")),
    "toolInvocations": (INVOCATION, lambda parts: [part.get("toolInvocation") for part in parts]),
}


def all_parts(message: Node) -> tuple[list[tuple[Any, Path]], Json]:
    """The message's parts, plus parts for its version 4 keys, and the hints for `put_back`."""
    value, path = message.value, message.path
    if not (message.has("parts") or message.has("toolInvocations") or "content" in value):
        raise mismatch("an array", None, (*path, "parts"))
    if not value.get("parts"):
        Node(value, path).optional("content", str)
    given = message.optional("parts", list)
    parts = [(part, (*path, "parts", at)) for at, part in enumerate(given or ())]
    repeated, loose = [], {}
    for key, (kind, made_of) in _KEYS.items():
        if value.get(key) is None:
            continue
        alike = [part for part in objects_in(given) if part.get("type") == kind]
        if made_of(alike) == value[key]:
            repeated.append(key)
            message.drop(key)
        elif not alike and (made := _parts_for(message, key, kind)):
            loose[key] = made
    calls = loose.get("toolInvocations", [])
    # With steps, the text is of the last one. Before there were steps, it led up to the calls.
    is_text_last = any("step" in get_as(part, "toolInvocation", dict) for part, _ in calls)
    text = loose.get("content", [])
    before = loose.get("reasoning", []) + (calls + text if is_text_last else text + calls)
    for key in ATTACHMENTS:
        listed = value.get(key)
        if isinstance(listed, list) and all(get_as(it, "url", str) for it in objects_in(listed)):
            parts += [(node.value | {ATTACHED: key}, node.path) for node in message.items(key)]
    return before + parts, {"repeated": repeated, "loose": list(loose), "no_parts": given is None}


def _parts_for(message: Node, key: str, kind: str) -> list[tuple[Any, Path]]:
    if kind == INVOCATION:
        return [({"type": kind, "toolInvocation": n.value}, n.path) for n in message.items(key)]
    if not isinstance(message.value[key], str):
        return []
    return [({"type": kind, kind: message.take(key)}, (*message.path, key))]


def put_back(message: Json, hints: Json) -> None:
    """Give a written message the keys that its source had."""
    parts = []
    for part in message["parts"]:
        if (key := part.get(ATTACHED)) in ATTACHMENTS:
            message[key] = [*get_as(message, key, list), part]
            del part[ATTACHED]
        else:
            parts.append(part)
    loose = get_as(hints, "loose", list)
    for key, (kind, made_of) in _KEYS.items():
        if key in loose or key in get_as(hints, "repeated", list):
            message[key] = made_of([part for part in parts if part.get("type") == kind])
            parts = [part for part in parts if key not in loose or part.get("type") != kind]
    message["parts"] = parts
    if hints.get("no_parts") and not parts:
        del message["parts"]
