"""Validates a message, and puts it in canonical form."""

from typing import Any

from chatcodec._pure.fields import Fields, SchemaError, foreign, without_unset
from chatcodec._pure.ids import uuid7
from chatcodec._pure.parts import StoredPart, canonical_content, read_call, read_content, type_of
from chatcodec.vocabulary import (
    AI_SDK_KEYS,
    FOREIGN_MESSAGE_KEYS,
    MAX_COUNT,
    MESSAGE_KEYS,
    ROLES,
    USAGE_KEYS,
)

_OTHER_FORMAT_KEYS = FOREIGN_MESSAGE_KEYS | AI_SDK_KEYS
_CONTENT_KEYS = ("content", "tools", "reasoning_content")


def read_message(value: object, claimed: bool) -> dict[str, Any]:
    """The stored form of a message. `claimed` says that the caller named the format."""
    fields = Fields(value, (), "a message")
    ours = claimed or fields.members.get("id") not in (None, "")
    unknown = fields.unknown(
        MESSAGE_KEYS, FOREIGN_MESSAGE_KEYS if claimed else _OTHER_FORMAT_KEYS, ours
    )
    # The stored format always writes `content`. Without it, an unknown key may have the words.
    if unknown and not claimed and fields.members.keys().isdisjoint(_CONTENT_KEYS):
        raise foreign("an unknown key on a message with no content", ())
    message_id = fields.identifier()
    role = fields.required_string("role")
    if not role:
        raise SchemaError("expected a role, found an empty string", ("role",))
    role = ROLES.get(role.lower(), role) if role.isascii() else role

    parts = _read_parts(fields, ours)
    if role != "assistant" and any(type_of(part) == "tool_result" for part in parts):
        role = "tool"
    reasoning, content, calls = _split(parts)
    optional = {
        "reasoning_content": reasoning,
        "compaction": fields.flag("compaction"),
        "instructions": fields.flag("instructions"),
        "tools": calls or None,
        "usage": _read_usage(fields, role, ours),
        "name": fields.optional("name", str),
        "model": fields.optional("model", str),
        "stop_reason": fields.optional("stop_reason", str),
        "annotations": fields.collection("annotations", list),
        "metadata": fields.collection("metadata", dict),
        "extensions": fields.collection("extensions", dict),
    }
    head = {"id": message_id or uuid7(), "role": role, "content": canonical_content(content)}
    return head | without_unset(optional) | unknown


def _read_parts(fields: Fields, ours: bool) -> list[StoredPart]:
    parts = read_content(fields, ours)
    reasoning = fields.optional("reasoning_content", str)
    if reasoning is not None:
        parts.insert(0, {"type": "thinking", "text": reasoning})
    for index, call in enumerate(fields.optional("tools", list) or ()):
        parts.append(read_call(call, ("tools", index), ours))
    return parts


def _split(parts: list[StoredPart]) -> tuple[str | None, list[StoredPart], list[dict[str, Any]]]:
    """Divide parts among `reasoning_content`, `content` and `tools`."""
    reasoning = None
    match parts:
        case [{"type": "thinking", "text": text, **others}, *rest] if not others:
            reasoning, parts = text, rest
    calls = []
    while parts and isinstance(last := parts[-1], dict) and last["type"] == "tool_call":
        calls.append({key: value for key, value in last.items() if key != "type"})
        parts.pop()
    return reasoning, parts, calls[::-1]


def _read_usage(message: Fields, role: str, ours: bool) -> dict[str, Any] | None:
    value = message.optional("usage", dict)
    if value is None:
        return None
    fields = Fields(value, ("usage",), "an object")
    unknown = fields.unknown(USAGE_KEYS, frozenset(), ours)
    if role != "assistant":
        raise SchemaError("expected usage on an assistant message only", ("usage",))
    counts = {key: fields.count(key) for key in USAGE_KEYS}
    if not counts["total_tokens"]:
        total = (counts["input_tokens"] or 0) + (counts["output_tokens"] or 0)
        if total > MAX_COUNT:
            raise SchemaError("expected a total of at most 2**63 - 1 tokens", ("usage",))
        counts["total_tokens"] = total
    # A cost of zero is a known price, unlike no cost at all.
    kept = {key: count for key, count in counts.items() if count or key == "cost_nano_usd"}
    return without_unset(kept) | unknown
