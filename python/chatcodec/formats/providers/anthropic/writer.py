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
    result_parts,
)
from chatcodec.formats.shared.turns import TurnPart


def write_request(plan: Plan) -> Json:
    request: Json = {"system": _write_content(plan.prompt)} if plan.prompt else {}
    request["messages"] = [
        turn.with_extra({"role": turn.role, "content": _write_content(turn.parts)})
        for turn in plan.turns
    ]
    return request


def _write_content(parts: list[TurnPart]) -> str | list[Any]:
    if len(parts) == 1 and parts[0].is_plain_text:
        return parts[0].text
    return [part.with_cache_mark(write_block(part)) for part in parts]


def write_block(part: TurnPart) -> Any:
    block: Json
    if part.kind == "raw":
        return part.stored["data"]
    if part.kind == "text":
        block = text_part(part.text)
    elif part.kind == "thinking" and "data" in part.extra:
        block = {"type": "redacted_thinking"}
    elif part.kind == "thinking":
        block = {"type": "thinking", "thinking": part.text}
    elif part.kind == "tool_call":
        block = {"type": "tool_use", "id": part.id, "name": part.name or UNNAMED}
        block["input"] = part.stored["arguments"]
    elif part.kind == "tool_result":
        block = _write_result(part)
    else:
        block = {"type": part.kind, "source": _write_source(part)}
        if part.kind == "document" and part.stored.get("filename"):
            block["title"] = part.stored["filename"]
    return part.with_extra(block)


def _write_result(result: TurnPart) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": result.id}
    if parts := without_blank_text(result_parts(result)):
        block["content"] = _write_content(parts)
    if result.stored.get("is_error"):
        block.setdefault("content", NO_OUTPUT)
        # `status` says the same, and the two may not be sent together.
        block |= {"status": "failed"} if "status" in result.extra else {"is_error": True}
    return block


def _write_source(media: TurnPart) -> Json:
    stored = media.stored
    if "url" in stored:
        return {"type": "url", "url": stored["url"]}
    if "file_id" in stored:
        return {"type": "file", "file_id": stored["file_id"]}
    if "blocks" in media.hints:
        return {"type": "content", "content": media.hints["blocks"]}
    essence = essence_of(stored)
    if media.kind == "image" or essence == PDF:
        return {"type": "base64", "media_type": essence, "data": stored["data"]}
    return {"type": "text", "media_type": "text/plain", "data": text_of_document(stored)}
