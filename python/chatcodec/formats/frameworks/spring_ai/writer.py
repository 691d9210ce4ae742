"""Messages to Spring AI's JSON: as parts, unless the history came in an older variant."""

from datetime import UTC, datetime, timedelta
from typing import Any

from chatcodec.formats.frameworks.shared.ids import given_time
from chatcodec.formats.frameworks.shared.turns import (
    joined_text,
    lose_name,
    plain_role,
    shown_parts,
    shown_text,
    split_results,
    with_media_after_results,
)
from chatcodec.formats.frameworks.spring_ai.media import JACKSON, NAME, REDIS, write_media
from chatcodec.formats.frameworks.spring_ai.reader import getters_of
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import json_text
from chatcodec.formats.shared.tool_payloads import text_arguments
from chatcodec.formats.shared.turns import Turn, TurnPart, merged, new_text

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def write_turns(turns: list[Turn], variant: str, output: Output) -> list[Json]:
    split = [
        section
        for turn in turns
        for section in (
            [turn] if _stays_whole(turn) else split_results([turn], results_together=True)
        )
    ]
    if variant != REDIS:
        return [
            _write_older(turn, JACKSON, None, output)
            if variant == JACKSON and _fits_jackson(turn)
            else _write_parts(turn, output)
            for turn in split
        ]
    conversations = (turn.extra.get("conversation_id") for turn in turns)
    conversation = next(filter(None, conversations), None)
    return [
        _write_older(turn, REDIS, conversation, output) for turn in with_media_after_results(split)
    ]


def _fits_jackson(turn: Turn) -> bool:
    """Whether the older variant can hold the turn. A dump may mix it with parts."""
    if any(part.kind == "thinking" or part.stored.get("is_error") for part in turn.parts):
        return False
    contents = [result.content for result in turn.of_kind("tool_result")]
    if any(len(content) > 1 or (content and not content[0].is_plain_text) for content in contents):
        return False
    is_from_parts = turn.is_native or any(
        part.is_native or part.kind == "raw" for part in turn.parts
    )
    return "spelling" in turn.hints or not is_from_parts


def _stays_whole(turn: Turn) -> bool:
    """Whether a tool message needs no splitting. Spring allows any parts in one, or none."""
    has_results = bool(turn.of_kind("tool_result"))
    return turn.role == "tool" and (turn.is_native or not turn.parts or has_results)


def _head(turn: Turn, output: Output) -> tuple[str, Json]:
    lose_name(turn, output)
    message_type = plain_role(turn, output).upper()
    metadata = {"messageType": message_type} | turn.stored.get("metadata", {})
    if "stop_reason" in turn.stored:
        metadata["finishReason"] = turn.stored["stop_reason"]
    return message_type, metadata


def _write_parts(turn: Turn, output: Output) -> Json:
    message_type, metadata = _head(turn, output)
    parts = [_write_part(part) for part in turn.parts]
    if not parts and message_type in ("SYSTEM", "USER"):
        parts = [_write_part(new_text("", turn.index))]
    message = {"messageType": message_type, "metadata": metadata, "parts": parts}
    if repeats := get_as(turn.hints, "repeats", list):
        message |= {key: item for key, item in getters_of(parts).items() if key in repeats}
    return turn.with_extra(message)


def _write_part(part: TurnPart) -> Json:
    stored = part.stored
    block: Json
    if part.kind == "raw" and stored["provider"] == NAME:
        return dict(stored["data"])
    if part.kind == "raw":
        block = {"type": "unknown", "rawJson": json_text(stored["data"])}
    elif part.kind == "text":
        block = {"type": "text", "text": part.text}
    elif part.kind == "thinking":
        key = "summary" if part.hints.get("summary") else "text"
        block = {"type": "reasoning", key: part.text or None}
    elif part.kind == "tool_call":
        block = {"type": "tool_call", "toolCall": _call(part)}
    elif part.kind == "tool_result":
        content = [_write_part(item) for item in shown_parts(part)]
        block = {"type": "tool_result", "id": part.id, "name": stored.get("name")}
        block |= {"content": content, "isError": stored.get("is_error", False)}
    else:
        block = {"type": "media", "media": write_media(part, "")}
    return merged(part.with_extra(block), _defaults(part))


def _defaults(part: TurnPart) -> Json:
    """The null and default fields that Spring always writes."""
    defaults: Json = {}
    if part.kind == "thinking":
        defaults = {"text": None, "summary": None, "redacted": False}
    elif part.kind == "tool_call":
        defaults = {"toolCall": {"type": "function"}}
    elif part.is_media:
        defaults = {"media": {"id": None}}
    return defaults | {"payload": None, "attributes": {}}


def _call(call: TurnPart) -> Json:
    return {"id": call.id, "name": call.stored["name"] or "", "arguments": text_arguments(call)}


def _write_older(turn: Turn, variant: str, conversation: Any, output: Output) -> Json:
    message_type, metadata = _head(turn, output)
    for thinking in turn.of_kind("thinking"):
        output.report(f"{NAME}'s Redis documents have no place for thinking", thinking.index)
    has_text = turn.of_kind("text") or message_type != "ASSISTANT"
    text = joined_text(turn) if has_text else None
    media = [
        part.stored["data"] if part.kind == "raw" else _older_media(part, variant)
        for part in turn.parts
        if part.is_media or part.kind == "raw"
    ]
    calls = [
        merged(c.with_extra(_call(c)), {"type": "function"}) for c in turn.of_kind("tool_call")
    ]
    responses = [_response(result) for result in turn.of_kind("tool_result")]
    if variant == REDIS:
        time = given_time(turn)
        lists = {"media": media, "toolCalls": calls, "toolResponses": responses}
        document: Json = {"type": message_type, "content": text, "metadata": metadata}
        document |= {key: [_without_nulls(item) for item in lists[key]] or None for key in lists}
        document["timestamp"] = time and (time - _EPOCH) // timedelta(milliseconds=1)
        document = turn.with_extra(_without_nulls(document))
        return _without_nulls(merged(document, {"conversation_id": conversation}))
    message: Json = {"messageType": message_type, "metadata": metadata}
    if calls or message_type == "ASSISTANT":
        message["toolCalls"] = calls
    if media or message_type in ("USER", "ASSISTANT"):
        message["media"] = media
    if responses or message_type == "TOOL":
        message["responses"] = responses
    text_keys = [key for key in ("text", "content") if key in get_as(turn.hints, "text_keys", list)]
    return turn.with_extra(message | dict.fromkeys(text_keys or ["text"], text))


def _older_media(media: TurnPart, variant: str) -> Json:
    return merged(media.with_extra(write_media(media, variant)), {"id": None})


def _response(result: TurnPart) -> Json:
    stored = result.stored
    is_void = not result.content and "value" not in stored and "is_error" not in stored
    text = None if is_void else shown_text(result, show_error=True)
    return result.with_extra({"id": result.id, "name": stored.get("name"), "responseData": text})


def _without_nulls(members: Json) -> Json:
    return {key: value for key, value in members.items() if value is not None}
