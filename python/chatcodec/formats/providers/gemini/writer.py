"""A plan to Gemini's `systemInstruction` and `contents`."""

from collections.abc import Iterator
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.gemini.reader import has_reference
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.media import mime_type_of, to_base64
from chatcodec.formats.shared.tool_payloads import UNNAMED, result_parts
from chatcodec.formats.shared.turns import Turn, TurnPart

# Google documents this for calls that Gemini did not make, which would be refused unsigned.
_PLACEHOLDER_SIGNATURE = to_base64(b"skip_thought_signature_validator")


def write_request(plan: Plan) -> Json:
    request: Json = {"contents": [item for turn in plan.turns for item in _write_turn(turn)]}
    if plan.prompt:
        system = {"parts": [write_part(part) for part in plan.prompt]}
        for turn in plan.system:
            system = turn.with_extra(system)
        request["systemInstruction"] = system
    return request


def _write_turn(turn: Turn) -> Iterator[Json]:
    """What follows the last result gets a turn of its own."""
    calls = turn.of_kind("tool_call")
    if calls and not calls[0].is_native:
        calls[0].extra = {"thoughtSignature": _PLACEHOLDER_SIGNATURE}
    role = "model" if turn.role == "assistant" else "user"
    ends = [at + 1 for at, part in enumerate(turn.parts) if part.kind == "tool_result"]
    cut = max(ends, default=0)
    for parts in filter(None, (turn.parts[:cut], turn.parts[cut:])):
        yield turn.with_extra({"role": role, "parts": [write_part(part) for part in parts]})


def write_part(part: TurnPart) -> Any:
    if part.kind == "raw":
        return part.stored["data"]
    if part.is_media:
        return part.with_extra(_write_media(part))
    if part.kind in ("text", "thinking"):
        block: Json = {} if part.hints.get("textless") and not part.text else {"text": part.text}
        return part.with_extra(block | {"thought": True} if part.kind == "thinking" else block)
    body: Json = ({"id": part.id} if part.id else {}) | {"name": part.name or UNNAMED}
    if part.kind == "tool_call":
        return part.with_extra({"functionCall": body | {"args": part.stored["arguments"]}})
    body["response"] = _write_response(part)
    if attached := [item for item in part.content if item.kind != "text"]:
        body["parts"] = [write_part(item) for item in attached]
    return part.with_extra({"functionResponse": body})


def _write_response(result: TurnPart) -> Json:
    key = "error" if result.stored.get("is_error") else "output"
    value = result.stored.get("value")
    has_text = any(part.kind == "text" for part in result.content)
    if value is None or has_text or (has_reference(value) and not result.is_native):
        return {key: "\n".join(p.text for p in result_parts(result) if p.kind == "text")}
    if isinstance(value, dict) and (key == "output" or value.keys() == {"error"}):
        return value
    return {key: value}


def _write_media(media: TurnPart) -> Json:
    stored = media.stored
    mime_type = None if media.hints.get("untyped") else mime_type_of(stored)
    typed = {"mimeType": mime_type} if mime_type else {}
    if "data" in stored:
        return {"inlineData": typed | {"data": stored["data"]}}
    return {"fileData": typed | {"fileUri": stored["url"]}}
