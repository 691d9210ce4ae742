"""Reads the messages in an export's nodes as stored dicts."""

from chatcodec.formats.interface import Json
from chatcodec.formats.logs.chatgpt.content import NAME, parts_of
from chatcodec.formats.logs.chatgpt.markers import without_markers
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.stored_dicts import call_part, keep_extra, objects_in, thinking_part
from chatcodec.message.values import parse_arguments

_INSTRUCTIONS = ("user_editable_context", "model_editable_context")
# The tool under whose name the first reasoning models' thoughts were kept.
_THINKER = "a8km123"
# Values that nearly every message has, which are not worth keeping.
_DEFAULTS = {"status": "finished_successfully", "weight": 1, "recipient": "all"}


def read_message(message: Node, id: str) -> Json | None:
    """A node's message, or `None` if it is empty. `add_to` later makes tool output a result."""
    author, content = message.child("author", required=True), message.child("content")
    role, kind = author.required("role", str), content.optional("content_type", str) or "text"
    parts, facts = parts_of(content, kind), message.child("metadata")
    name = author.optional("name", str) or None
    if role == "tool" and name == _THINKER:
        role, name = "assistant", None
        parts = [thinking_part(it["text"]) if it["type"] == "text" else it for it in parts]
    recipient = get_as(message.value, "recipient", str) or "all"
    is_call = role == "assistant" and recipient != "all"
    if role in ("assistant", "tool") and not is_call:
        references = objects_in(facts.value.get("content_references"))
        for part in parts:
            if part["type"] in ("text", "thinking"):
                part["text"] = without_markers(part["text"], references)
    if not (parts or is_call or role == "tool"):
        return None
    message.drop(
        "create_time",
        *(name for name, default in _DEFAULTS.items() if message.value.get(name) == default),
    )
    stored: Json = {
        "id": id,
        "role": "system" if kind in _INSTRUCTIONS else role,
        "instructions": kind in _INSTRUCTIONS,
        "name": name,
        "content": parts,
    }
    if role == "assistant" and kind not in _INSTRUCTIONS:
        stored["model"] = facts.optional("model_slug", str) or None
        stored["stop_reason"] = facts.child("finish_details").optional("type", str) or None
        cited = (facts.optional(name, list) for name in ("citations", "content_references"))
        stored["annotations"] = [item for items in cited for item in items or ()]
    if is_call:
        message.drop("recipient")
        stored["content"] = _as_call(parts, recipient, kind, f"call_{id[-12:]}")
    if kind not in ("text", "multimodal_text", "thoughts"):
        return keep_extra(stored, NAME, message.rest() | {"content_type": kind})
    return keep_extra(stored, NAME, message.rest())


def add_to(listed: list[Json], message: Json, above: Json | None) -> Json | None:
    """Append a message, or merge it into its parent `above`. Returns the one that holds it."""
    last = above["content"][-1] if above else {}
    is_adjacent = above is not None and bool(listed) and listed[-1] is above
    rest = message.get("extensions", {}).get(NAME, {})
    if message["role"] == "tool" and last.get("type") == "tool_call":
        result = {"type": "tool_result", "id": last["id"], "name": last["name"]}
        is_error = rest.get("content_type") == "system_error"
        message["content"] = [result | {"content": message["content"], "is_error": is_error}]
    elif message["role"] == "tool" and is_adjacent and last["type"] == "tool_result":
        # A tool may answer in several nodes, and a call has one result.
        for part in message["content"][:1]:
            keep_extra(part, NAME, rest | part.get("extensions", {}).get(NAME, {}))
        last["content"] += message["content"]
        return above
    elif above and is_adjacent and message["role"] == "assistant" and last["type"] == "thinking":
        above |= message | {"id": above["id"], "content": above["content"] + message["content"]}
        return above
    elif not message["content"]:
        return above
    listed.append(message)
    return message


def _as_call(parts: list[Json], tool: str, kind: str, call_id: str) -> list[Json]:
    """A call from text addressed to a tool, which is a JSON object, code or plain text."""
    text = "".join(part["text"] for part in parts if part["type"] == "text")
    is_object = text.lstrip().startswith("{") and parse_arguments(text) is not None
    arguments = text if is_object or not text else {"code" if kind == "code" else "input": text}
    others = [part for part in parts if part["type"] != "text"]
    return [*others, call_part(call_id, tool, arguments, None)]
