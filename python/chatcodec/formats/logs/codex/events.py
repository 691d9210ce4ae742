"""Rebuilds a rollout's dialogue from its events, for filtered copies that have no items."""

from itertools import pairwise

from chatcodec._backend import current_backend
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.codex.lines import ITEM, SESSION, Lines
from chatcodec.formats.logs.shared.columns import decoded
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import objects_in

_COMPLETED = b'"item_completed"'
# Reasoning is left out: events lack its id and state, without which the API may refuse it.
_DIALOGUE_EVENTS = (b'"user_message"', b'"agent_message"', _COMPLETED)
_ROLES = (b'"user"', b'"assistant"')


def restore_items(lines: Lines) -> None:
    """In each session, turn events into items for each of the two roles that has no item at all."""
    headers = [line for line, kind in enumerate(lines.type) if kind == SESSION]
    # A session may log its header again.
    first = {_id_at(lines, line): line for line in reversed(headers[1:])}
    first.pop(_id_at(lines, headers[0]) if len(headers) > 1 else "", None)
    for start, end in pairwise([0, *sorted(first.values()), len(lines.type)]):
        roles = lines.role[start:end]
        if lacking := [role for role in _ROLES if role not in roles]:
            _restore(lines, range(start, end), lacking)


def _id_at(lines: Lines, header: int) -> str:
    session = decoded(lines.payload[header])
    return get_as(session, "id", str) if isinstance(session, dict) else ""


def _restore(lines: Lines, session: range, lacking: list[bytes]) -> None:
    before: tuple[bytes | None, Json | None] = None, None
    for line in session:
        kind = lines.kind[line]
        if (item := _told_at(lines, line)) is None:
            continue
        # The older and the newer event may both tell of one item.
        is_repeat = item == before[1] and kind != before[0]
        before = (None, None) if is_repeat else (kind, item)
        if not is_repeat and (role := current_backend.encode_json(item["role"])) in lacking:
            lines.type[line], lines.kind[line], lines.role[line] = ITEM, b'"message"', role
            lines.payload[line] = current_backend.encode_json(item)


def first_told(lines: Lines, item: int) -> int:
    """The line that first tells of the item on this line: an event just before it, or its own."""
    told = item
    for line in reversed(range(item)):
        if lines.type[line] in (ITEM, SESSION):
            break
        if (said := _told_at(lines, line)) and said["role"] == decoded(lines.role[item]):
            told = line
    return told


def _told_at(lines: Lines, line: int) -> Json | None:
    kind = lines.kind[line]
    if kind not in _DIALOGUE_EVENTS or lines.type[line] != b'"event_msg"':
        return None
    event = decoded(lines.payload[line])
    return _item_of(get_as(event, "item", dict) if kind == _COMPLETED else event)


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
