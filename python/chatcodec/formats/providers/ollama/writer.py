"""A plan to Ollama's `messages`."""

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.tool_payloads import UNNAMED, result_parts
from chatcodec.formats.shared.turns import Turn, TurnPart


def write_request(plan: Plan) -> Json:
    return {"messages": [write_message(turn) for turn in plan.turns]}


def write_message(turn: Turn) -> Json:
    if turn.role == "tool":
        return turn.with_extra(_write_result(turn.parts[0]))
    message = _write_content("system" if turn.is_system else turn.role, turn.parts)
    if thinking := "\n".join(part.text for part in turn.of_kind("thinking") if part.text):
        message["thinking"] = thinking
    if calls := turn.of_kind("tool_call"):
        message["tool_calls"] = [_write_call(call) for call in calls]
    return turn.with_extra(message)


def _write_content(role: str, parts: list[TurnPart]) -> Json:
    """As in `Message.text`, adjacent texts of one assistant message are one run of prose."""
    texts: list[str] = []
    previous: TurnPart | None = None
    for part in parts:
        if part.kind == "text":
            follows_text = previous and previous.kind == "text" and previous.index == part.index
            if texts and not (role == "assistant" and follows_text):
                texts.append("\n")
            texts.append(part.text)
        previous = part
    message: Json = {"role": role, "content": "".join(texts)}
    if images := [part.stored["data"] for part in parts if part.kind == "image"]:
        message["images"] = images
    return message


def _write_call(call: TurnPart) -> Json:
    function = {"name": call.name or UNNAMED, "arguments": call.stored["arguments"]}
    return call.with_extra(({"id": call.id} if call.id else {}) | {"function": function})


def _write_result(result: TurnPart) -> Json:
    message = _write_content("tool", result_parts(result, show_error=True))
    # Older servers and the SDK drop ids, which leaves the name to say what is answered.
    is_named = result.stored.get("name") or (result.id and not result.hints.get("unnamed"))
    if is_named and result.name:
        message["name" if result.hints.get("plain_name") else "tool_name"] = result.name
    if result.id:
        message["tool_call_id"] = result.id
    return result.with_extra(message)
