"""A plan to Ollama's `messages`."""

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.tool_payloads import UNNAMED, result_pieces
from chatcodec.formats.shared.turns import Piece, Turn


def write_request(plan: Plan) -> Json:
    return {"messages": [_write_message(turn) for turn in plan.turns]}


def _write_message(turn: Turn) -> Json:
    if turn.role == "tool":
        return turn.onto(_write_result(turn.pieces[0]))
    message = _write_content("system" if turn.is_system else turn.role, turn.pieces)
    if thinking := "\n".join(piece.text for piece in turn.of_kind("thinking") if piece.text):
        message["thinking"] = thinking
    if calls := turn.of_kind("tool_call"):
        message["tool_calls"] = [_write_call(call) for call in calls]
    return turn.onto(message)


def _write_content(role: str, pieces: list[Piece]) -> Json:
    """As in `Message.text`, adjacent texts of one assistant message are one run of prose."""
    texts: list[str] = []
    previous: Piece | None = None
    for piece in pieces:
        if piece.kind == "text":
            follows_text = previous and previous.kind == "text" and previous.index == piece.index
            if texts and not (role == "assistant" and follows_text):
                texts.append("\n")
            texts.append(piece.text)
        previous = piece
    message: Json = {"role": role, "content": "".join(texts)}
    if images := [piece.stored["data"] for piece in pieces if piece.kind == "image"]:
        message["images"] = images
    return message


def _write_call(call: Piece) -> Json:
    function = {"name": call.name or UNNAMED, "arguments": call.stored["arguments"]}
    return call.onto(({"id": call.id} if call.id else {}) | {"function": function})


def _write_result(result: Piece) -> Json:
    message = _write_content("tool", result_pieces(result, show_error=True))
    # Older servers and the SDK drop ids, which leaves the name to say what is answered.
    is_named = result.stored.get("name") or (result.id and not result.form.get("unnamed"))
    if is_named and result.name:
        message["name" if result.form.get("plain_name") else "tool_name"] = result.name
    if result.id:
        message["tool_call_id"] = result.id
    return result.onto(message)
