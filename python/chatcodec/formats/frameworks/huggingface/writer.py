"""Messages to what a chat template takes: text as one string, and arguments as objects."""

from typing import Any

from chatcodec.formats.frameworks.huggingface.reader import MEDIA, THINKING_KEYS, default_key
from chatcodec.formats.frameworks.shared.turns import joined_text, shown_parts
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import url_of
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import text_part
from chatcodec.formats.shared.tool_payloads import UNNAMED, object_arguments
from chatcodec.formats.shared.turns import Turn, TurnPart


def write_row(turns: list[Turn], output: Output) -> Json:
    # One message a line has no place for a column of media.
    columns: Json | None = {} if output.is_whole else None
    messages = [write_message(turn, output, columns) for turn in _with_whole_replies(turns)]
    return {"messages": messages} | (columns or {})


def _with_whole_replies(turns: list[Turn]) -> list[Turn]:
    """Results directly follow their calls, and thinking is in the reply that it leads to."""
    joined: list[Turn] = []
    for turn in turns:
        last = joined[-1] if joined else None
        if last is not None and last.role == turn.role == "assistant" and _goes_on(last, turn):
            last.parts = last.parts + turn.parts
        else:
            joined.append(turn)
    return joined


def _goes_on(last: Turn, turn: Turn) -> bool:
    if last.is_native or turn.is_native or last.stored.get("name") != turn.stored.get("name"):
        return False
    if last.extra != turn.extra:  # They differ in weight.
        return False
    kinds = {part.kind for part in last.parts}
    return "tool_call" in kinds or kinds == {"thinking"}


def write_message(turn: Turn, output: Output, columns: Json | None = None) -> Json:
    if turn.role == "tool":
        return turn.with_extra(_write_result(turn, columns))
    # Most templates pass over a role that they do not know.
    is_developer = turn.role == "developer" and not turn.is_native
    content = [part for part in turn.parts if part.kind not in ("thinking", "tool_call")]
    is_listed = turn.hints.get("listed") or not all(part.is_plain_text for part in content)
    message: Json = {
        "role": "system" if is_developer else turn.role,
        "content": _write_parts(content, columns) if is_listed else joined_text(turn),
    }
    for thinking in turn.of_kind("thinking"):
        named = [key for key in THINKING_KEYS if key in get_as(thinking.hints, "keys", list)]
        for key in (named or ["reasoning_content"]) if thinking.text else ():
            message[key] = "\n".join(filter(None, (message.get(key), thinking.text)))
    if calls := turn.of_kind("tool_call"):
        message["tool_calls"] = [_write_call(call, output) for call in calls]
    if turn.stored.get("name"):
        message["name"] = turn.stored["name"]
    return turn.with_extra(message)


def _write_call(call: TurnPart, output: Output) -> Json:
    function = {"name": call.name or UNNAMED, "arguments": object_arguments(call, output)}
    body = function if call.hints.get("flat") else {"type": "function", "function": function}
    return call.with_extra(({"id": call.id} if call.id else {}) | body)


def _write_result(turn: Turn, columns: Json | None) -> Json:
    result = turn.parts[0]
    stored = result.stored
    content: Any
    if result.hints.get("value") and not result.content and not stored.get("is_error"):
        content = stored.get("value")
    else:
        parts = shown_parts(result, show_error=True)
        is_listed = result.hints.get("listed") or not all(part.is_plain_text for part in parts)
        content = _write_parts(parts, columns) if is_listed else "\n".join(p.text for p in parts)
    role = turn.hints.get("role")
    labels = {"tool_call_id": result.id, "name": stored.get("name")}
    return {
        "role": role if role in ("ipython", "function") else "tool",
        **{key: label for key, label in labels.items() if label},
        "content": content,
    }


def _write_parts(parts: list[TurnPart], columns: Json | None) -> list[Any]:
    return [
        part.stored["data"]
        if part.kind == "raw"
        else part.with_extra(_write_media(part, columns) if part.is_media else text_part(part.text))
        for part in parts
    ]


def _write_media(media: TurnPart, columns: Json | None) -> Json:
    kind, stored, hints = media.kind, media.stored, media.hints
    if (column := hints.get("column")) in (kind, f"{kind}s"):
        if columns is None:
            hints = {}
        elif hints.get("is_alone") and column not in columns:
            columns[column] = _serialize(stored, hints)
            return {"type": kind}
        else:
            earlier = columns.get(column, [])
            listed = earlier if isinstance(earlier, list) else [earlier]
            columns[column] = [*listed, _serialize(stored, hints)]
            return {"type": kind}
    key = hints.get("key")
    if key == f"{kind}_url" and "path" not in stored:
        return {"type": key, key: {"url": url_of(stored)}}
    if key not in (*MEDIA, "url", "path", "base64"):
        key = default_key(kind, stored)
    return {"type": kind, key: _serialize(stored, hints)}


def _serialize(stored: Json, hints: Json) -> Any:
    if hints.get("spelling") == "file" and "url" not in stored:
        return {"bytes": stored.get("data"), "path": stored.get("path", stored.get("filename"))}
    if hints.get("spelling") == "base64" and "data" in stored:
        return stored["data"]
    return stored["path"] if "path" in stored else url_of(stored)
