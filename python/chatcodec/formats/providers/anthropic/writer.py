"""Prepared turns to Anthropic's `system` and `messages`."""

from collections.abc import Iterator
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import PDF, essence_of, text_of_document
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import objects_in, text_part
from chatcodec.formats.shared.tool_payloads import (
    NO_OUTPUT,
    UNNAMED,
    alternating,
    hoist_system,
    object_arguments,
    opening_turn,
    result_pieces,
    without_blank_text,
)
from chatcodec.formats.shared.turns import Piece, Turn

_MOST_CACHE_MARKS = 4


def write_turns(turns: list[Turn], output: Output) -> Json:
    for turn in turns:
        turn.pieces = without_blank_text(turn.pieces)
    prompt, others = hoist_system(turns)
    spoken = alternating(others, keep_thinking_apart=True)
    if turns and output.is_whole and not spoken:
        spoken = [opening_turn()]
    is_prefill = output.is_whole and bool(spoken) and spoken[-1].role == "assistant"
    if is_prefill and (last := spoken[-1].pieces[-1]).kind == "text":
        # The model continues a final assistant message, which must not end in whitespace.
        last.stored["text"] = last.text.rstrip()
    request: Json = {"system": _write_content(prompt, output)} if prompt else {}
    request["messages"] = [
        turn.onto({"role": turn.role, "content": _write_content(turn.pieces, output)})
        for turn in spoken
    ]
    if others and others[-1].form.get("prefill") and not is_prefill:
        request["messages"].append({"role": "assistant", "content": []})
    _limit_cache_marks(request, output)
    return request


def _limit_cache_marks(request: Json, output: Output) -> None:
    """The last marks stay, since each covers all that precedes it."""
    contents = [request.get("system"), *(message["content"] for message in request["messages"])]
    marked = [block for content in contents for block in _marked_blocks(content)]
    for block in marked[:-_MOST_CACHE_MARKS]:
        del block["cache_control"]
        output.lose(f"more than {_MOST_CACHE_MARKS} cache marks", "$")


def _marked_blocks(content: Any) -> Iterator[Json]:
    for block in objects_in(content):
        if block.get("type") == "tool_result":
            yield from _marked_blocks(block.get("content"))
        if block.get("cache_control"):
            yield block


def _write_content(pieces: list[Piece], output: Output) -> str | list[Any]:
    if len(pieces) == 1 and pieces[0].is_plain_text:
        return pieces[0].text
    return [_write_block(piece, output) for piece in pieces]


def _write_block(piece: Piece, output: Output) -> Any:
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
        block["input"] = object_arguments(piece, output)
    elif piece.kind == "tool_result":
        block = _write_result(piece, output)
    else:
        block = {"type": piece.kind, "source": _write_source(piece)}
        if piece.kind == "document" and piece.stored.get("filename"):
            block["title"] = piece.stored["filename"]
    return piece.onto(block)


def _write_result(result: Piece, output: Output) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": result.id}
    if pieces := without_blank_text(result_pieces(result)):
        block["content"] = _write_content(pieces, output)
    if result.stored.get("is_error"):
        block.setdefault("content", NO_OUTPUT)
        block["is_error"] = True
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
