"""Finds Claude's signed thinking in a reply that came through a Chat Completions gateway."""

from chatcodec._json import value_at
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.anthropic.reader import NAME
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import keep_extra, objects_in, thinking_part

_CHAT = "openai-chat"


def adopt_signatures(message: Json, parts: list[Json]) -> list[Json]:
    """The parts, with the signed blocks in place of the thinking that repeats them."""
    blocks = _litellms(message) or _openrouters(parts)
    if not blocks or not all(
        get_as(it, "signature", str) or get_as(it, "data", str) for it in blocks
    ):
        return parts
    return [*map(_thinking, blocks), *(part for part in parts if part["type"] != "thinking")]


def _litellms(message: Json) -> list[Json]:
    # It puts other models' signatures there too, which Anthropic would refuse.
    is_claudes = "claude" in message.get("model", "claude")
    return objects_in(
        value_at(message, ("extensions", _CHAT, "thinking_blocks")) if is_claudes else None
    )


def _openrouters(parts: list[Json]) -> list[Json]:
    first = parts[0] if parts and parts[0]["type"] == "thinking" else {}
    if value_at(first, ("extensions", NAME)) is not None:
        return []
    details = objects_in(value_at(first, ("extensions", _CHAT, "reasoning_details")))
    return details if all(it.get("format") == "anthropic-claude-v1" for it in details) else []


def _thinking(block: Json) -> Json:
    if data := get_as(block, "data", str):
        return keep_extra(thinking_part(""), NAME, {"data": data})
    text = get_as(block, "thinking", str) or get_as(block, "text", str)
    return keep_extra(thinking_part(text), NAME, {"signature": block["signature"]})
