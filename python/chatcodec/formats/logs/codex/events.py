"""Rebuilds a rollout's dialogue from its events, for filtered copies that have no items."""

from chatcodec._backend import current_backend
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.codex.lines import ITEM, Lines
from chatcodec.formats.logs.shared.columns import decoded
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import objects_in

_COMPLETED = b'"item_completed"'
# Reasoning is left out: events lack its id and state, without which the API may refuse it.
_DIALOGUE_EVENTS = (b'"user_message"', b'"agent_message"', _COMPLETED)


def restore_items(lines: Lines) -> None:
    """Turn events into items, for each of the two roles that has no item at all."""
    lacking = [role for role in (b'"user"', b'"assistant"') if role not in lines.role]
    if not lacking:
        return
    before: tuple[bytes | None, Json | None] = None, None
    for line, kind in enumerate(lines.kind):
        if kind not in _DIALOGUE_EVENTS or lines.type[line] != b'"event_msg"':
            continue
        event = decoded(lines.payload[line])
        if (item := _item_of(get_as(event, "item", dict) if kind == _COMPLETED else event)) is None:
            continue
        # The older and the newer event may both tell of one item.
        is_repeat = item == before[1] and kind != before[0]
        before = (None, None) if is_repeat else (kind, item)
        if not is_repeat and (role := current_backend.encode_json(item["role"])) in lacking:
            lines.type[line], lines.kind[line], lines.role[line] = ITEM, b'"message"', role
            lines.payload[line] = current_backend.encode_json(item)


def _item_of(event: Json) -> Json | None:
    match event.get("type"):
        case "user_message" | "UserMessage":
            role, text_type = "user", "input_text"
        case "agent_message" | "AgentMessage":
            role, text_type = "assistant", "output_text"
        case _:
            return None
    content = objects_in(event.get("content"))
    texts = [event.get("message"), *(part.get("text") for part in content)]
    urls = [*get_as(event, "images", list), *(part.get("image_url") for part in content)]
    parts = [{"type": text_type, "text": text} for text in texts if text]
    parts += [{"type": "input_image", "image_url": url} for url in urls if url]
    return {"type": "message", "role": role, "content": parts} if parts else None
