"""A plan to Chat Completions messages."""

from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_chat.reader import AUDIO_TYPES, THINKING_FIELDS, URL_PARTS
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.media import essence_of, url_of
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.stored_dicts import text_part
from chatcodec.formats.shared.tool_payloads import (
    UNNAMED,
    custom_input,
    result_pieces,
    text_arguments,
)
from chatcodec.formats.shared.turns import Piece, Turn


def write_request(plan: Plan) -> Json:
    return {
        "messages": [
            _write_result(turn) if turn.role == "tool" else _write_message(turn)
            for turn in plan.turns
        ]
    }


def _write_message(turn: Turn) -> Json:
    content: list[Piece] = []
    fields: Json = {}
    calls: list[Json] = []
    for piece in turn.pieces:
        if piece.kind == "tool_call" and piece.form.get("legacy") and "function_call" not in fields:
            fields["function_call"] = piece.onto(_function(piece))
        elif piece.kind == "tool_call":
            calls.append(piece.marked(_write_call(piece)))
        elif piece.kind == "thinking" and not piece.form.get("part"):
            _add_thinking(fields, piece)
        elif piece.kind == "text" and piece.form.get("refusal") == "field":
            fields["refusal"] = noted(fields, "refusal", str) + piece.text
        elif piece.form.get("field") == "audio" and "id" in piece.wire:
            fields["audio"] = {"id": piece.wire["id"]}
        else:
            content.append(piece)
    nothing = None if calls or "function_call" in fields else ""
    message = {"role": turn.role, "content": _write_content(content) if content else nothing}
    message |= fields
    if calls:
        message["tool_calls"] = calls
    if turn.stored.get("name"):
        message["name"] = turn.stored["name"]
    return turn.onto(message)


def _add_thinking(fields: Json, thinking: Piece) -> None:
    named = thinking.form.get("fields")
    keys = [key for key in THINKING_FIELDS if isinstance(named, list) and key in named]
    # Even empty, it goes back: DeepSeek wants the field on a turn that makes calls.
    if not thinking.form.get("details_only") and (thinking.text or not thinking.wire):
        for key in keys or ["reasoning_content"]:
            fields[key] = "\n".join(filter(None, (noted(fields, key, str), thinking.text)))
    for key, value in thinking.wire.items():
        earlier = fields.get(key)
        both_lists = isinstance(earlier, list) and isinstance(value, list)
        fields[key] = earlier + value if both_lists and earlier != value else value


def _function(call: Piece) -> Json:
    return {"name": call.name or UNNAMED, "arguments": text_arguments(call)}


def _write_call(call: Piece) -> Json:
    text = custom_input(call)
    if text is None:
        return call.onto({"id": call.id, "type": "function", "function": _function(call)})
    return call.onto(
        {"id": call.id, "type": "custom", "custom": {"name": call.name or UNNAMED, "input": text}}
    )


def _write_result(turn: Turn) -> Json:
    result = turn.pieces[0]
    pieces = result_pieces(result, show_error=True)
    content = _write_content(pieces) if pieces else ""
    if (result.call or result).form.get("legacy"):
        text = "\n".join(piece.text for piece in pieces if piece.kind == "text")
        return result.onto({"role": "function", "name": result.name or UNNAMED, "content": text})
    message = {"role": "tool", "tool_call_id": result.id, "content": content}
    if result.stored.get("name"):
        message["name"] = result.stored["name"]
    written: Json = result.marked(turn.onto(result.onto(message)))
    return written


def _write_content(pieces: list[Piece]) -> str | list[Any]:
    if len(pieces) == 1 and pieces[0].is_plain_text:
        return pieces[0].text
    return [piece.marked(_write_part(piece)) for piece in pieces]


def _write_part(piece: Piece) -> Any:
    if piece.kind == "raw":
        return piece.stored["data"]
    if piece.kind == "thinking" and piece.form["part"] == "reasoning":
        return piece.onto({"type": "reasoning"})
    if piece.kind == "thinking":
        chunks = piece.wire.get("thinking", [text_part(piece.text)])
        return piece.onto({"type": "thinking", "thinking": chunks})
    if piece.kind == "text" and piece.form.get("refusal"):
        return piece.onto({"type": "refusal", "refusal": piece.text})
    return piece.onto(text_part(piece.text) if piece.kind == "text" else _write_media(piece))


def _write_media(media: Piece) -> Json:
    stored, form = media.stored, media.form
    usual = {"image": "image_url", "audio": "input_audio"}.get(media.kind, "file")
    kind = "file" if "file_id" in stored else noted(form, "type", str) or usual
    if kind in URL_PARTS:
        url = url_of(stored)
        return {"type": kind, kind: url if form.get("bare") else {"url": url}}
    if kind == "input_audio" and "data" in stored:
        format = form.get("format") or AUDIO_TYPES.get(essence_of(stored), "wav")
        return {"type": kind, kind: {"data": stored["data"], "format": format}}
    if "file_id" in stored:
        file = {"file_id": stored["file_id"]}
    else:
        file = {
            "file_data": stored["data"] if form.get("bare") and "data" in stored else url_of(stored)
        }
    if stored.get("filename") or not (form or "file_id" in stored):
        file["filename"] = stored.get("filename") or "document.pdf"
    return {"type": "file", "file": file}
