"""Messages to GenAI messages that suit both the conventions' schemas and pydantic-ai's types."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from chatcodec.formats.frameworks.huggingface.writer import write_message as write_chat_message
from chatcodec.formats.frameworks.otel.reader import SOURCE_KEYS, modality_of, usual_type
from chatcodec.formats.frameworks.shared.turns import (
    finish_reason_of,
    plain_role,
    sections,
    shown_text,
    with_media_after_results,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import url_of
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tool_payloads import UNNAMED, text_arguments
from chatcodec.formats.shared.turns import Piece, Turn, new_text


def write_turns(turns: list[Turn], output: Output) -> list[Json]:
    return [_write_message(turn, output) for turn in _laid_out(turns)]


def _laid_out(turns: list[Turn]) -> Iterator[Turn]:
    """Results as `tool` messages, unless their source had them elsewhere."""
    for is_as_given, run in groupby(turns, _is_as_given):
        if is_as_given:
            yield from run
        else:
            yield from with_media_after_results(list(sections(list(run), results_together=True)))


def _is_as_given(turn: Turn) -> bool:
    results = turn.of_kind("tool_result")
    if turn.form.get("chat"):
        return _fits_chat(turn)
    has_media = any(piece.kind != "text" for result in results for piece in result.content)
    return bool(noted(turn.form, "role", str)) and not has_media


def _fits_chat(turn: Turn) -> bool:
    if any("file_id" in piece.stored or piece.kind == "document" for piece in turn.pieces):
        return False
    results = turn.of_kind("tool_result")
    return len(results) == len(turn.pieces) == 1 if turn.role == "tool" else not results


def _write_message(turn: Turn, output: Output) -> Json:
    if turn.form.get("chat") and _fits_chat(turn):
        return write_chat_message(turn, output)
    # With no part, nothing would tell the message from Gemini's.
    pieces = turn.pieces or ([] if turn.form.get("empty") else [new_text("", turn.index)])
    role = noted(turn.form, "role", str) or plain_role(turn, output)
    message: Json = {"role": role, "parts": [_write_part(piece) for piece in pieces]}
    if turn.stored.get("name"):
        message["name"] = turn.stored["name"]
    if given := turn.stored.get("stop_reason"):
        usual = None if turn.form.get("own_reason") else finish_reason_of(turn)
        message["finish_reason"] = usual or given
    return turn.onto(message)


def _write_part(piece: Piece) -> Any:
    form, stored = piece.form, piece.stored
    if piece.kind == "raw":
        return stored["data"]
    if piece.is_media:
        return piece.onto(_write_media(piece))
    if piece.kind in ("text", "thinking"):
        part: Json = {"type": "reasoning" if form.get("reasoning") else piece.kind}
        if piece.text or not form.get("withheld"):
            part["text" if form.get("as_text") else "content"] = piece.text
        return piece.onto(part)
    part = {"type": "tool_call" if piece.kind == "tool_call" else "tool_call_response"}
    part |= {"id": piece.id} if piece.id else {}
    if piece.kind == "tool_call":
        is_text = form.get("text_arguments") or "arguments" not in stored
        arguments = text_arguments(piece) if is_text else stored["arguments"]
        return piece.onto(part | {"name": piece.name or UNNAMED, "arguments": arguments})
    part |= {"name": stored["name"]} if stored.get("name") else {}
    is_text = piece.content or stored.get("is_error")
    returned = shown_text(piece, show_error=True) if is_text else stored.get("value")
    if returned is not None or not form.get("withheld"):
        part["result" if form.get("as_result") else "response"] = returned
    return piece.onto(part)


def _write_media(media: Piece) -> Json:
    stored = media.stored
    spelled, usual = noted(media.form, "type", str), usual_type(stored)
    as_url = "data" in stored and media.form.get("as_url")
    key = SOURCE_KEYS.get(spelled, "")
    fits = key == SOURCE_KEYS[usual] or (key, usual) == ("url", "uri")
    part: Json = {"type": spelled}
    if not (fits or (as_url and key not in ("", "file_id"))):
        part, key, as_url = {"type": usual}, SOURCE_KEYS[usual], False
        if modality := modality_of(media.kind, usual):
            part["modality"] = modality
    if stored.get("mime_type") and not as_url:
        part["media_type" if part["type"] == "binary" else "mime_type"] = stored["mime_type"]
    is_url = as_url or "url" in stored
    return part | {key: url_of(stored) if is_url else stored.get("data", stored.get("file_id"))}
