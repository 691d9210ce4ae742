"""A plan to Anthropic's `system` and `messages`."""

from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.layouts import without_blank_text
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.media import PDF, essence_of, text_of_document
from chatcodec.formats.shared.stored_dicts import text_part
from chatcodec.formats.shared.tool_payloads import (
    NO_OUTPUT,
    UNNAMED,
    result_pieces,
)
from chatcodec.formats.shared.turns import Piece


def write_request(plan: Plan) -> Json:
    request: Json = {"system": _write_content(plan.prompt)} if plan.prompt else {}
    request["messages"] = [
        turn.onto({"role": turn.role, "content": _write_content(turn.pieces)})
        for turn in plan.turns
    ]
    return request


def _write_content(pieces: list[Piece]) -> str | list[Any]:
    if len(pieces) == 1 and pieces[0].is_plain_text:
        return pieces[0].text
    return [piece.marked(_write_block(piece)) for piece in pieces]


def _write_block(piece: Piece) -> Any:
    block: Json
    if piece.kind == "raw":
        return piece.stored["data"]
    if piece.kind == "text":
        block = text_part(piece.text)
    elif piece.kind == "thinking" and "data" in piece.wire:
        block = {"type": "redacted_thinking"}
    elif piece.kind == "thinking":
        block = {"type": "thinking", "thinking": piece.text}
    elif piece.kind == "tool_call":
        block = {"type": "tool_use", "id": piece.id, "name": piece.name or UNNAMED}
        block["input"] = piece.stored["arguments"]
    elif piece.kind == "tool_result":
        block = _write_result(piece)
    else:
        block = {"type": piece.kind, "source": _write_source(piece)}
        if piece.kind == "document" and piece.stored.get("filename"):
            block["title"] = piece.stored["filename"]
    return piece.onto(block)


def _write_result(result: Piece) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": result.id}
    if pieces := without_blank_text(result_pieces(result)):
        block["content"] = _write_content(pieces)
    if result.stored.get("is_error"):
        block.setdefault("content", NO_OUTPUT)
        # `status` says the same, and the two may not be sent together.
        block |= {"status": "failed"} if "status" in result.wire else {"is_error": True}
    return block


def _write_source(media: Piece) -> Json:
    stored = media.stored
    if "url" in stored:
        return {"type": "url", "url": stored["url"]}
    if "file_id" in stored:
        return {"type": "file", "file_id": stored["file_id"]}
    if "blocks" in media.form:
        return {"type": "content", "content": media.form["blocks"]}
    essence = essence_of(stored)
    if media.kind == "image" or essence == PDF:
        return {"type": "base64", "media_type": essence, "data": stored["data"]}
    return {"type": "text", "media_type": "text/plain", "data": text_of_document(stored)}
