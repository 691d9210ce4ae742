"""Messages to Spring AI's JSON: as parts, unless the history came in an older spelling."""

from datetime import UTC, datetime, timedelta
from typing import Any

from chatcodec.formats.frameworks.shared.ids import given_time
from chatcodec.formats.frameworks.shared.turns import (
    joined_text,
    lose_name,
    plain_role,
    sections,
    shown_pieces,
    shown_text,
    with_media_after_results,
)
from chatcodec.formats.frameworks.spring_ai.media import JACKSON, NAME, REDIS, write_media
from chatcodec.formats.frameworks.spring_ai.reader import getters_of
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import json_text
from chatcodec.formats.shared.tool_payloads import text_arguments
from chatcodec.formats.shared.turns import Piece, Turn, merged, new_text

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def write_turns(turns: list[Turn], spelling: str, output: Output) -> list[Json]:
    split = [
        section
        for turn in turns
        for section in ([turn] if _stays_whole(turn) else sections([turn], results_together=True))
    ]
    if spelling != REDIS:
        return [
            _write_older(turn, JACKSON, None, output)
            if spelling == JACKSON and _fits_jackson(turn)
            else _write_parts(turn, output)
            for turn in split
        ]
    conversations = (turn.wire.get("conversation_id") for turn in turns)
    conversation = next(filter(None, conversations), None)
    return [
        _write_older(turn, REDIS, conversation, output) for turn in with_media_after_results(split)
    ]


def _fits_jackson(turn: Turn) -> bool:
    """A dump may mix both spellings, so a message that needs parts gets them."""
    if any(piece.kind == "thinking" or piece.stored.get("is_error") for piece in turn.pieces):
        return False
    contents = [result.content for result in turn.of_kind("tool_result")]
    if any(len(content) > 1 or (content and not content[0].is_plain_text) for content in contents):
        return False
    is_from_parts = turn.is_own or any(piece.is_own or piece.kind == "raw" for piece in turn.pieces)
    return "spelling" in turn.form or not is_from_parts


def _stays_whole(turn: Turn) -> bool:
    """A tool message may hold any parts beside its results, or nothing."""
    has_results = bool(turn.of_kind("tool_result"))
    return turn.role == "tool" and (turn.is_own or not turn.pieces or has_results)


def _head(turn: Turn, output: Output) -> tuple[str, Json]:
    lose_name(turn, output)
    message_type = plain_role(turn, output).upper()
    metadata = {"messageType": message_type} | turn.stored.get("metadata", {})
    if "stop_reason" in turn.stored:
        metadata["finishReason"] = turn.stored["stop_reason"]
    return message_type, metadata


def _write_parts(turn: Turn, output: Output) -> Json:
    message_type, metadata = _head(turn, output)
    parts = [_write_part(piece) for piece in turn.pieces]
    if not parts and message_type in ("SYSTEM", "USER"):
        parts = [_write_part(new_text("", turn.index))]
    message = {"messageType": message_type, "metadata": metadata, "parts": parts}
    if repeats := noted(turn.form, "repeats", list):
        message |= {key: item for key, item in getters_of(parts).items() if key in repeats}
    return turn.onto(message)


def _write_part(piece: Piece) -> Json:
    stored = piece.stored
    part: Json
    if piece.kind == "raw" and stored["provider"] == NAME:
        return dict(stored["data"])
    if piece.kind == "raw":
        part = {"type": "unknown", "rawJson": json_text(stored["data"])}
    elif piece.kind == "text":
        part = {"type": "text", "text": piece.text}
    elif piece.kind == "thinking":
        key = "summary" if piece.form.get("summary") else "text"
        part = {"type": "reasoning", key: piece.text or None}
    elif piece.kind == "tool_call":
        part = {"type": "tool_call", "toolCall": _call(piece)}
    elif piece.kind == "tool_result":
        content = [_write_part(item) for item in shown_pieces(piece)]
        part = {"type": "tool_result", "id": piece.id, "name": stored.get("name")}
        part |= {"content": content, "isError": stored.get("is_error", False)}
    else:
        part = {"type": "media", "media": write_media(piece, "")}
    return merged(piece.onto(part), _defaults(piece))


def _defaults(piece: Piece) -> Json:
    """Spring writes its nulls."""
    defaults: Json = {}
    if piece.kind == "thinking":
        defaults = {"text": None, "summary": None, "redacted": False}
    elif piece.kind == "tool_call":
        defaults = {"toolCall": {"type": "function"}}
    elif piece.is_media:
        defaults = {"media": {"id": None}}
    return defaults | {"payload": None, "attributes": {}}


def _call(call: Piece) -> Json:
    return {"id": call.id, "name": call.stored["name"] or "", "arguments": text_arguments(call)}


def _write_older(turn: Turn, spelling: str, conversation: Any, output: Output) -> Json:
    message_type, metadata = _head(turn, output)
    for thinking in turn.of_kind("thinking"):
        output.report(f"{NAME}'s Redis documents have no place for thinking", thinking.index)
    has_text = turn.of_kind("text") or message_type != "ASSISTANT"
    text = joined_text(turn) if has_text else None
    media = [
        piece.stored["data"] if piece.kind == "raw" else _older_media(piece, spelling)
        for piece in turn.pieces
        if piece.is_media or piece.kind == "raw"
    ]
    calls = [merged(c.onto(_call(c)), {"type": "function"}) for c in turn.of_kind("tool_call")]
    responses = [_response(result) for result in turn.of_kind("tool_result")]
    if spelling == REDIS:
        time = given_time(turn)
        lists = {"media": media, "toolCalls": calls, "toolResponses": responses}
        document: Json = {"type": message_type, "content": text, "metadata": metadata}
        document |= {key: [_without_nulls(item) for item in lists[key]] or None for key in lists}
        document["timestamp"] = time and (time - _EPOCH) // timedelta(milliseconds=1)
        document = turn.onto(_without_nulls(document))
        return _without_nulls(merged(document, {"conversation_id": conversation}))
    message: Json = {"messageType": message_type, "metadata": metadata}
    if calls or message_type == "ASSISTANT":
        message["toolCalls"] = calls
    if media or message_type in ("USER", "ASSISTANT"):
        message["media"] = media
    if responses or message_type == "TOOL":
        message["responses"] = responses
    text_keys = [key for key in ("text", "content") if key in noted(turn.form, "text_keys", list)]
    return turn.onto(message | dict.fromkeys(text_keys or ["text"], text))


def _older_media(media: Piece, spelling: str) -> Json:
    return merged(media.onto(write_media(media, spelling)), {"id": None})


def _response(result: Piece) -> Json:
    stored = result.stored
    is_void = not result.content and "value" not in stored and "is_error" not in stored
    text = None if is_void else shown_text(result, show_error=True)
    return result.onto({"id": result.id, "name": stored.get("name"), "responseData": text})


def _without_nulls(members: Json) -> Json:
    return {key: value for key, value in members.items() if value is not None}
