"""A plan to Chat Completions messages."""

from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_chat.reader import AUDIO_TYPES, THINKING_FIELDS, URL_PARTS
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.media import essence_of, url_of
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import text_part
from chatcodec.formats.shared.tool_payloads import (
    UNNAMED,
    custom_input,
    result_parts,
    text_arguments,
)
from chatcodec.formats.shared.turns import Turn, TurnPart


def write_request(plan: Plan) -> Json:
    return {
        "messages": [
            _write_result(turn) if turn.role == "tool" else write_message(turn)
            for turn in plan.turns
        ]
    }


def write_alone(turn: Turn, text: str) -> Json:
    """A turn that no plan has fitted, for `message[key]`. `text` is that of its message."""
    results = turn.of_kind("tool_result")
    if turn.role != "tool":
        message = write_message(turn.with_parts([p for p in turn.parts if p not in results]))
        if not message["content"] and (not turn.parts or message.keys() & {"refusal", "audio"}):
            message["content"] = None
        return message | {key: turn.stored[key] for key in ("annotations",) if key in turn.stored}
    if len(results) != 1:
        # A request has one message for each result, so no single id stands for these.
        return {"role": "tool", "content": text}
    message = _write_result(turn.with_parts(results))
    if len(turn.parts) > 1:
        message["content"] = text
    return {key: value for key, value in message.items() if value is not None}


def write_message(turn: Turn) -> Json:
    content: list[TurnPart] = []
    fields: Json = {}
    calls: list[Json] = []
    for part in turn.parts:
        if part.kind == "tool_call" and part.hints.get("legacy") and "function_call" not in fields:
            fields["function_call"] = part.with_extra(_function(part))
        elif part.kind == "tool_call":
            calls.append(part.with_cache_mark(write_call(part)))
        elif part.kind == "thinking" and not part.hints.get("part"):
            _add_thinking(fields, part)
        elif part.kind == "text" and part.hints.get("refusal") == "field":
            fields["refusal"] = get_as(fields, "refusal", str) + part.text
        elif part.hints.get("field") == "audio" and "id" in part.extra:
            fields["audio"] = {"id": part.extra["id"]}
        else:
            content.append(part)
    nothing = None if calls or "function_call" in fields else ""
    message = {"role": turn.role, "content": _write_content(content) if content else nothing}
    message |= fields
    if calls:
        message["tool_calls"] = calls
    if turn.stored.get("name"):
        message["name"] = turn.stored["name"]
    return turn.with_extra(message)


def _add_thinking(fields: Json, thinking: TurnPart) -> None:
    named = thinking.hints.get("fields")
    keys = [key for key in THINKING_FIELDS if isinstance(named, list) and key in named]
    # Even empty, it goes back: DeepSeek wants the field on a turn that makes calls.
    if not thinking.hints.get("details_only") and (thinking.text or not thinking.extra):
        for key in keys or ["reasoning_content"]:
            fields[key] = "\n".join(filter(None, (get_as(fields, key, str), thinking.text)))
    for key, value in thinking.extra.items():
        earlier = fields.get(key)
        both_lists = isinstance(earlier, list) and isinstance(value, list)
        fields[key] = earlier + value if both_lists and earlier != value else value


def _function(call: TurnPart) -> Json:
    return {"name": call.name or UNNAMED, "arguments": text_arguments(call)}


def write_call(call: TurnPart) -> Json:
    text = custom_input(call)
    if text is None:
        return call.with_extra({"id": call.id, "type": "function", "function": _function(call)})
    return call.with_extra(
        {"id": call.id, "type": "custom", "custom": {"name": call.name or UNNAMED, "input": text}}
    )


def _write_result(turn: Turn) -> Json:
    result = turn.parts[0]
    parts = result_parts(result, show_error=True)
    content = _write_content(parts) if parts else ""
    if (result.call or result).hints.get("legacy"):
        text = "\n".join(part.text for part in parts if part.kind == "text")
        return result.with_extra(
            {"role": "function", "name": result.name or UNNAMED, "content": text}
        )
    message = {"role": "tool", "tool_call_id": result.id, "content": content}
    if result.stored.get("name"):
        message["name"] = result.stored["name"]
    written: Json = result.with_cache_mark(turn.with_extra(result.with_extra(message)))
    return written


def _write_content(parts: list[TurnPart]) -> str | list[Any]:
    if len(parts) == 1 and parts[0].is_plain_text:
        return parts[0].text
    return [part.with_cache_mark(_write_part(part)) for part in parts]


def _write_part(part: TurnPart) -> Any:
    if part.kind == "raw":
        return part.stored["data"]
    if part.kind == "thinking" and part.hints["part"] == "reasoning":
        return part.with_extra({"type": "reasoning"})
    if part.kind == "thinking":
        chunks = part.extra.get("thinking", [text_part(part.text)])
        return part.with_extra({"type": "thinking", "thinking": chunks})
    if part.kind == "text" and part.hints.get("refusal"):
        return part.with_extra({"type": "refusal", "refusal": part.text})
    return part.with_extra(text_part(part.text) if part.kind == "text" else _write_media(part))


def _write_media(media: TurnPart) -> Json:
    stored, hints = media.stored, media.hints
    default = {"image": "image_url", "audio": "input_audio"}.get(media.kind, "file")
    kind = "file" if "file_id" in stored else get_as(hints, "type", str) or default
    if kind in URL_PARTS:
        url = url_of(stored)
        return {"type": kind, kind: url if hints.get("bare") else {"url": url}}
    if kind == "input_audio" and "data" in stored:
        format = hints.get("format") or AUDIO_TYPES.get(essence_of(stored), "wav")
        return {"type": kind, kind: {"data": stored["data"], "format": format}}
    if "file_id" in stored:
        file = {"file_id": stored["file_id"]}
    else:
        file = {
            "file_data": stored["data"]
            if hints.get("bare") and "data" in stored
            else url_of(stored)
        }
    if stored.get("filename") or not (hints or "file_id" in stored):
        file["filename"] = stored.get("filename") or "document.pdf"
    return {"type": "file", "file": file}
