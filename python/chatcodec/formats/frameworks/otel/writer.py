"""Messages to GenAI messages that suit both the conventions' schemas and pydantic-ai's types."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from chatcodec.formats.frameworks.huggingface.writer import write_message as write_chat_message
from chatcodec.formats.frameworks.otel.reader import SOURCE_KEYS, default_type, modality_of
from chatcodec.formats.frameworks.shared.turns import (
    finish_reason_of,
    plain_role,
    shown_text,
    split_results,
    with_media_after_results,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import url_of
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tool_payloads import UNNAMED, text_arguments
from chatcodec.formats.shared.turns import Turn, TurnPart, new_text


def write_turns(turns: list[Turn], output: Output) -> list[Json]:
    return [_write_message(turn, output) for turn in _lay_out(turns)]


def _lay_out(turns: list[Turn]) -> Iterator[Turn]:
    """Results as `tool` messages, unless their source had them elsewhere."""
    for is_as_given, run in groupby(turns, _is_as_given):
        if is_as_given:
            yield from run
        else:
            yield from with_media_after_results(
                list(split_results(list(run), results_together=True))
            )


def _is_as_given(turn: Turn) -> bool:
    results = turn.of_kind("tool_result")
    if turn.hints.get("chat"):
        return _fits_chat(turn)
    has_media = any(part.kind != "text" for result in results for part in result.content)
    return bool(get_as(turn.hints, "role", str)) and not has_media


def _fits_chat(turn: Turn) -> bool:
    if any("file_id" in part.stored or part.kind == "document" for part in turn.parts):
        return False
    results = turn.of_kind("tool_result")
    return len(results) == len(turn.parts) == 1 if turn.role == "tool" else not results


def _write_message(turn: Turn, output: Output) -> Json:
    if turn.hints.get("chat") and _fits_chat(turn):
        return write_chat_message(turn, output)
    # With no part, nothing would tell the message from Gemini's.
    parts = turn.parts or ([] if turn.hints.get("empty") else [new_text("", turn.index)])
    role = get_as(turn.hints, "role", str) or plain_role(turn, output)
    message: Json = {"role": role, "parts": [_write_part(part) for part in parts]}
    if turn.stored.get("name"):
        message["name"] = turn.stored["name"]
    if given := turn.stored.get("stop_reason"):
        default = None if turn.hints.get("own_reason") else finish_reason_of(turn)
        message["finish_reason"] = default or given
    return turn.with_extra(message)


def _write_part(part: TurnPart) -> Any:
    hints, stored = part.hints, part.stored
    if part.kind == "raw":
        return stored["data"]
    if part.is_media:
        return part.with_extra(_write_media(part))
    if part.kind in ("text", "thinking"):
        block: Json = {"type": "reasoning" if hints.get("reasoning") else part.kind}
        if part.text or not hints.get("withheld"):
            block["text" if hints.get("as_text") else "content"] = part.text
        return part.with_extra(block)
    block = {"type": "tool_call" if part.kind == "tool_call" else "tool_call_response"}
    block |= {"id": part.id} if part.id else {}
    if part.kind == "tool_call":
        is_text = hints.get("text_arguments") or "arguments" not in stored
        arguments = text_arguments(part) if is_text else stored["arguments"]
        return part.with_extra(block | {"name": part.name or UNNAMED, "arguments": arguments})
    block |= {"name": stored["name"]} if stored.get("name") else {}
    is_text = part.content or stored.get("is_error")
    returned = shown_text(part, show_error=True) if is_text else stored.get("value")
    if returned is not None or not hints.get("withheld"):
        block["result" if hints.get("as_result") else "response"] = returned
    return part.with_extra(block)


def _write_media(media: TurnPart) -> Json:
    stored = media.stored
    part_type, default = get_as(media.hints, "type", str), default_type(stored)
    as_url = "data" in stored and media.hints.get("as_url")
    key = SOURCE_KEYS.get(part_type, "")
    fits = key == SOURCE_KEYS[default] or (key, default) == ("url", "uri")
    part: Json = {"type": part_type}
    if not (fits or (as_url and key not in ("", "file_id"))):
        part, key, as_url = {"type": default}, SOURCE_KEYS[default], False
        if modality := modality_of(media.kind, default):
            part["modality"] = modality
    if stored.get("mime_type") and not as_url:
        part["media_type" if part["type"] == "binary" else "mime_type"] = stored["mime_type"]
    is_url = as_url or "url" in stored
    return part | {key: url_of(stored) if is_url else stored.get("data", stored.get("file_id"))}
