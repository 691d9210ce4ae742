"""A plan to Gemini's `systemInstruction` and `contents`."""

from collections.abc import Iterator
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.gemini.reader import has_reference
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.media import mime_type_of, to_base64
from chatcodec.formats.shared.tool_payloads import UNNAMED, result_pieces
from chatcodec.formats.shared.turns import Piece, Turn

# Google documents this for calls that Gemini did not make, which would be refused unsigned.
_STAND_IN_SIGNATURE = to_base64(b"skip_thought_signature_validator")


def write_request(plan: Plan) -> Json:
    request: Json = {"contents": [item for turn in plan.turns for item in _write_turn(turn)]}
    if plan.prompt:
        system = {"parts": [_write_part(piece) for piece in plan.prompt]}
        for turn in plan.system:
            system = turn.onto(system)
        request["systemInstruction"] = system
    return request


def _write_turn(turn: Turn) -> Iterator[Json]:
    """What follows the last result gets a turn of its own."""
    calls = turn.of_kind("tool_call")
    if calls and not calls[0].is_own:
        calls[0].wire = {"thoughtSignature": _STAND_IN_SIGNATURE}
    role = "model" if turn.role == "assistant" else "user"
    ends = [at + 1 for at, piece in enumerate(turn.pieces) if piece.kind == "tool_result"]
    cut = max(ends, default=0)
    for pieces in filter(None, (turn.pieces[:cut], turn.pieces[cut:])):
        yield turn.onto({"role": role, "parts": [_write_part(piece) for piece in pieces]})


def _write_part(piece: Piece) -> Any:
    if piece.kind == "raw":
        return piece.stored["data"]
    if piece.is_media:
        return piece.onto(_write_media(piece))
    if piece.kind in ("text", "thinking"):
        part: Json = {} if piece.form.get("textless") and not piece.text else {"text": piece.text}
        return piece.onto(part | {"thought": True} if piece.kind == "thinking" else part)
    body: Json = ({"id": piece.id} if piece.id else {}) | {"name": piece.name or UNNAMED}
    if piece.kind == "tool_call":
        return piece.onto({"functionCall": body | {"args": piece.stored["arguments"]}})
    body["response"] = _write_response(piece)
    if attached := [item for item in piece.content if item.kind != "text"]:
        body["parts"] = [_write_part(item) for item in attached]
    return piece.onto({"functionResponse": body})


def _write_response(result: Piece) -> Json:
    key = "error" if result.stored.get("is_error") else "output"
    value = result.stored.get("value")
    has_text = any(piece.kind == "text" for piece in result.content)
    if value is None or has_text or (has_reference(value) and not result.is_own):
        return {key: "\n".join(p.text for p in result_pieces(result) if p.kind == "text")}
    if isinstance(value, dict) and (key == "output" or value.keys() == {"error"}):
        return value
    return {key: value}


def _write_media(media: Piece) -> Json:
    stored = media.stored
    mime_type = None if media.form.get("untyped") else mime_type_of(stored)
    typed = {"mimeType": mime_type} if mime_type else {}
    if "data" in stored:
        return {"inlineData": typed | {"data": stored["data"]}}
    return {"fileData": typed | {"fileUri": stored["url"]}}
