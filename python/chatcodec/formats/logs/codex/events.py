"""The dialogue of a rollout that has lost its items, as filtered copies have, from its events."""

from chatcodec._twin import current_twin
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.codex.lines import ITEM, Lines
from chatcodec.formats.logs.shared.columns import decoded
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.stored_dicts import objects_in

_USER, _ASSISTANT, _REASONING = b'"user"', b'"assistant"', b'"reasoning"'
_COMPLETED = b'"item_completed"'
_SAYING = (b'"user_message"', b'"agent_message"', b'"agent_reasoning"', _COMPLETED)


def restore_items(lines: Lines) -> None:
    """Where no item has the user's words, or the model's, turn the events that do into items."""
    lacking = {role for role in (_USER, _ASSISTANT) if role not in lines.role}
    if not lacking:
        return
    if _ASSISTANT in lacking and _REASONING not in lines.kind:
        lacking.add(_REASONING)
    before: tuple[bytes | None, Json | None] = None, None
    for line, kind in enumerate(lines.kind):
        if kind not in _SAYING or lines.type[line] != b'"event_msg"':
            continue
        event = decoded(lines.payload[line])
        if (item := _item_of(noted(event, "item", dict) if kind == _COMPLETED else event)) is None:
            continue
        # The older and the newer event may both tell of one item.
        is_repeat = item == before[1] and kind != before[0]
        before = (None, None) if is_repeat else (kind, item)
        role = current_twin.encode_json(item["role"]) if "role" in item else None
        if not is_repeat and (role or _REASONING) in lacking:
            lines.type[line], lines.payload[line] = ITEM, current_twin.encode_json(item)
            lines.kind[line], lines.role[line] = current_twin.encode_json(item["type"]), role


def _item_of(event: Json) -> Json | None:
    content = objects_in(event.get("content"))
    texts = [event.get("message"), *(part.get("text") for part in content)]
    match event.get("type"):
        case "user_message" | "UserMessage":
            urls = [*noted(event, "images", list), *(part.get("image_url") for part in content)]
            images = [{"type": "input_image", "image_url": url} for url in urls if url]
            return _message("user", _parts("input_text", texts) + images)
        case "agent_message" | "AgentMessage":
            return _message("assistant", _parts("output_text", texts))
        case "agent_reasoning" | "Reasoning":
            thoughts = [event.get("text"), *noted(event, "summary_text", list)]
            summary = _parts("summary_text", thoughts)
            return {"type": "reasoning", "summary": summary} if summary else None
    return None


def _parts(kind: str, texts: list[object]) -> list[Json]:
    return [{"type": kind, "text": text} for text in texts if text]


def _message(role: str, parts: list[Json]) -> Json | None:
    return {"type": "message", "role": role, "content": parts} if parts else None
