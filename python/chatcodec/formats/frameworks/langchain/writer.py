"""Messages to what `messages_to_dict` writes, or `dumpd` if the history came that way."""

from typing import Any

from chatcodec.formats.frameworks.langchain.blocks import write_block
from chatcodec.formats.frameworks.langchain.dumpd import constructor
from chatcodec.formats.frameworks.langchain.reader import (
    CALL_BLOCKS,
    FUNCTION_TYPES,
    REPLY_KEYS,
    ROLES,
    TYPES,
    reply_fields,
)
from chatcodec.formats.frameworks.langchain.usage import write_usage
from chatcodec.formats.frameworks.shared.ids import given_id
from chatcodec.formats.frameworks.shared.turns import shown_pieces, source_role
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.tool_payloads import text_arguments
from chatcodec.formats.shared.turns import Piece, Turn, merged
from chatcodec.message.values import parse_arguments

_ALWAYS_IN_DUMPD = ("content", "tool_calls", "invalid_tool_calls", "tool_call_id")


def write_message(turn: Turn, is_dumpd: bool) -> Json:
    kind, stored = _type_of(turn), turn.stored
    data: Json = {
        "content": "",
        "additional_kwargs": {},
        "response_metadata": {},
        "type": kind,
        "name": stored.get("name"),
        "id": given_id(turn),
    }
    if ROLES[kind] == "tool":
        data |= _result_fields(turn, kind)
    elif ROLES[kind] == "assistant":
        data |= _reply_fields(turn, kind)
    else:
        data["content"] = _content(turn.pieces, turn)
    if ROLES[kind] == "chat":
        data["role"] = source_role(turn) if turn.role != "user" else _user_role(turn)
    if "metadata" in stored:
        data["metadata"] = stored["metadata"]
    data = turn.onto(data)
    if is_dumpd:
        fields = {
            key: value
            for key, value in data.items()
            if key in _ALWAYS_IN_DUMPD or value not in (None, {}, [])
        }
        module, objects = noted(turn.form, "module", list), noted(turn.form, "objects", list)
        written = constructor(kind, fields, module, objects)
    else:
        written = {"type": kind, "data": data}
    return merged(written, noted(turn.form, "outer", dict))


def _type_of(turn: Turn) -> str:
    """The class that the message came as, if it can still be one."""
    kind = noted(turn.form, "type", str)
    if ROLES.get(kind) == turn.role != "chat" and not (kind == "remove" and _says_anything(turn)):
        return kind
    is_plain = all(piece.kind not in ("tool_call", "tool_result") for piece in turn.pieces)
    if ROLES.get(kind) == "chat" and is_plain:
        return kind
    return "chat" if "role" in turn.form and is_plain else TYPES.get(turn.role, "chat")


def _says_anything(turn: Turn) -> bool:
    return any(piece.kind != "text" or piece.text for piece in turn.pieces)


def _user_role(turn: Turn) -> str:
    """A chat message of role `tool` has no result, and so comes here as the user's."""
    return source_role(turn.holding(turn.pieces, turn.stored["role"]))


def _content(pieces: list[Piece], turn: Turn, call_blocks: dict[Piece, Json] | None = None) -> Any:
    if all(piece.is_plain_text for piece in pieces) and len(pieces) <= 1:
        return pieces[0].text if pieces else ""
    bare = noted(turn.form, "bare_texts", list)
    return [
        piece.text
        if position in bare and piece.is_plain_text
        else (call_blocks or {}).get(piece) or write_block(piece)
        for position, piece in enumerate(pieces)
    ]


def _result_fields(turn: Turn, kind: str) -> Json:
    [result] = turn.pieces
    is_function = kind in FUNCTION_TYPES
    content = _content(shown_pieces(result, show_error=is_function), turn)
    if is_function:
        return {"content": content, "name": result.name or ""}
    return {
        "content": content,
        "name": result.stored.get("name") or turn.stored.get("name"),
        "tool_call_id": result.id or "",
        "artifact": turn.wire.get("artifact"),
        "status": "error" if result.stored.get("is_error") else "success",
    }


def _reply_fields(turn: Turn, kind: str) -> Json:
    stored, form, pieces = turn.stored, turn.form, turn.pieces
    calls = turn.of_kind("tool_call")
    kwargs: Json = {}
    if pieces and _fits_kwargs(pieces[0]) and not form.get("reasoning_block"):
        kwargs["reasoning_content"], pieces = pieces[0].text, pieces[1:]
    templates = objects_in(form.get("call_blocks"))
    blocks = {call: _call_block(call, rest) for call, rest in zip(calls, templates, strict=False)}
    shown = [piece for piece in pieces if piece.kind != "tool_call" or piece in blocks]
    _drop_stale_copies(turn, calls)
    if form.get("function_call") and len(calls) == 1:
        kwargs["function_call"] = _function_call(calls.pop(), turn)
    known = reply_fields(noted(turn.wire, "response_metadata", dict))
    changed = [
        field for field in REPLY_KEYS if field in stored and stored[field] != known.get(field)
    ]
    has_usage = "usage" in stored and not form.get("older_usage")
    fields = {
        "content": _content(shown, turn, blocks),
        "additional_kwargs": kwargs,
        "response_metadata": {REPLY_KEYS[field][0]: stored[field] for field in changed},
        "tool_calls": [_valid_call(call) for call in calls if _is_valid(call)],
        "invalid_tool_calls": [_invalid_call(call) for call in calls if not _is_valid(call)],
        "usage_metadata": write_usage(stored["usage"]) if has_usage else None,
    }
    if kind == "AIMessageChunk":
        fields["tool_call_chunks"] = turn.wire.get("tool_call_chunks", [])
        fields["chunk_position"] = turn.wire.get("chunk_position")
    return fields


def _fits_kwargs(piece: Piece) -> bool:
    """There, thinking leaves the content a plain string, and no integration sends it on."""
    return piece.kind == "thinking" and not piece.is_own and bool(piece.text)


def _drop_stale_copies(turn: Turn, calls: list[Piece]) -> None:
    """LangChain would rebuild the calls from these, and so undo a change."""
    chunks = objects_in(turn.wire.get("tool_call_chunks"))
    arguments = {call.id or "": call.stored.get("arguments") for call in calls}
    # A chunk that is cut off has been completed by guesswork, so only its id can be compared.
    parsed = {noted(c, "id", str): parse_arguments(noted(c, "args", str)) for c in chunks}
    is_stale = parsed.keys() != arguments.keys() or any(
        value not in (None, arguments[call_id]) for call_id, value in parsed.items()
    )
    if is_stale:
        turn.wire.pop("tool_call_chunks", None)
    kwargs = noted(turn.wire, "additional_kwargs", dict)
    if not calls and any("function" in call for call in objects_in(kwargs.get("tool_calls"))):
        del kwargs["tool_calls"]


def _function_call(call: Piece, turn: Turn) -> Json:
    given = noted(noted(turn.wire, "additional_kwargs", dict), "function_call", dict)
    text = noted(given, "arguments", str)
    is_unchanged = text and parse_arguments(text) == call.stored.get("arguments", ...)
    return {"name": call.name or "", "arguments": text if is_unchanged else text_arguments(call)}


def _call_block(call: Piece, rest: Json) -> Json:
    id_key, arguments_key = CALL_BLOCKS.get(noted(rest, "type", str), ("id", None))
    block = {id_key: call.id, "name": call.stored["name"]}
    if arguments_key is not None:
        block[arguments_key] = call.stored.get("arguments", {})
    return block | rest


def _is_valid(call: Piece) -> bool:
    return "arguments" in call.stored and "invalid" not in call.form


def _valid_call(call: Piece) -> Json:
    name, arguments = call.stored["name"] or "", call.stored["arguments"]
    return call.onto({"name": name, "args": arguments, "id": call.id, "type": "tool_call"})


def _invalid_call(call: Piece) -> Json:
    text = call.stored.get("raw_arguments", noted(call.form, "invalid", dict).get("args"))
    written = {"type": "invalid_tool_call", "id": call.id, "name": call.name, "args": text}
    return merged(call.onto(written), {"error": None})
