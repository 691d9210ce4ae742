"""Messages to what a chat template takes: text as one string, and arguments as objects."""

from typing import Any

from chatcodec.formats.frameworks.huggingface.reader import MEDIA, THINKING_KEYS, usual_key
from chatcodec.formats.frameworks.shared.turns import joined_text, shown_pieces
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import url_of
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import text_part
from chatcodec.formats.shared.tool_payloads import UNNAMED, object_arguments
from chatcodec.formats.shared.turns import Piece, Turn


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
            last.pieces = last.pieces + turn.pieces
        else:
            joined.append(turn)
    return joined


def _goes_on(last: Turn, turn: Turn) -> bool:
    if last.is_own or turn.is_own or last.stored.get("name") != turn.stored.get("name"):
        return False
    kinds = {piece.kind for piece in last.pieces}
    return "tool_call" in kinds or kinds == {"thinking"}


def write_message(turn: Turn, output: Output, columns: Json | None = None) -> Json:
    if turn.role == "tool":
        return turn.onto(_write_result(turn, columns))
    # Most templates pass over a role that they do not know.
    is_developer = turn.role == "developer" and not turn.is_own
    said = [piece for piece in turn.pieces if piece.kind not in ("thinking", "tool_call")]
    is_listed = turn.form.get("listed") or not all(piece.is_plain_text for piece in said)
    message: Json = {
        "role": "system" if is_developer else turn.role,
        "content": _write_parts(said, columns) if is_listed else joined_text(turn),
    }
    for thinking in turn.of_kind("thinking"):
        named = [key for key in THINKING_KEYS if key in noted(thinking.form, "keys", list)]
        for key in (named or ["reasoning_content"]) if thinking.text else ():
            message[key] = "\n".join(filter(None, (message.get(key), thinking.text)))
    if calls := turn.of_kind("tool_call"):
        message["tool_calls"] = [_write_call(call, output) for call in calls]
    if turn.stored.get("name"):
        message["name"] = turn.stored["name"]
    return turn.onto(message)


def _write_call(call: Piece, output: Output) -> Json:
    function = {"name": call.name or UNNAMED, "arguments": object_arguments(call, output)}
    body = function if call.form.get("flat") else {"type": "function", "function": function}
    return call.onto(({"id": call.id} if call.id else {}) | body)


def _write_result(turn: Turn, columns: Json | None) -> Json:
    result = turn.pieces[0]
    stored = result.stored
    content: Any
    if result.form.get("value") and not result.content and not stored.get("is_error"):
        content = stored.get("value")
    else:
        pieces = shown_pieces(result, show_error=True)
        is_listed = result.form.get("listed") or not all(piece.is_plain_text for piece in pieces)
        content = _write_parts(pieces, columns) if is_listed else "\n".join(p.text for p in pieces)
    role = turn.form.get("role")
    labels = {"tool_call_id": result.id, "name": stored.get("name")}
    return {
        "role": role if role in ("ipython", "function") else "tool",
        **{key: label for key, label in labels.items() if label},
        "content": content,
    }


def _write_parts(pieces: list[Piece], columns: Json | None) -> list[Any]:
    return [
        piece.stored["data"]
        if piece.kind == "raw"
        else piece.onto(_write_media(piece, columns) if piece.is_media else text_part(piece.text))
        for piece in pieces
    ]


def _write_media(media: Piece, columns: Json | None) -> Json:
    kind, stored, form = media.kind, media.stored, media.form
    if (column := form.get("column")) in (kind, f"{kind}s"):
        if columns is None:
            form = {}
        elif form.get("is_alone") and column not in columns:
            columns[column] = _spelled(stored, form)
            return {"type": kind}
        else:
            earlier = columns.get(column, [])
            listed = earlier if isinstance(earlier, list) else [earlier]
            columns[column] = [*listed, _spelled(stored, form)]
            return {"type": kind}
    key = form.get("key")
    if key == f"{kind}_url" and "path" not in stored:
        return {"type": key, key: {"url": url_of(stored)}}
    if key not in (*MEDIA, "url", "path", "base64"):
        key = usual_key(kind, stored)
    return {"type": kind, key: _spelled(stored, form)}


def _spelled(stored: Json, form: Json) -> Any:
    if form.get("spelling") == "file" and "url" not in stored:
        return {"bytes": stored.get("data"), "path": stored.get("path", stored.get("filename"))}
    if form.get("spelling") == "base64" and "data" in stored:
        return stored["data"]
    return stored["path"] if "path" in stored else url_of(stored)
