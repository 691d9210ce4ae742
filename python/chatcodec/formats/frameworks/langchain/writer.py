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
from chatcodec.formats.frameworks.shared.turns import shown_parts, source_role
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.tool_payloads import text_arguments
from chatcodec.formats.shared.turns import Turn, TurnPart, merged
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
        data["content"] = _content(turn.parts, turn)
    if ROLES[kind] == "chat":
        data["role"] = source_role(turn) if turn.role != "user" else _user_role(turn)
    if "metadata" in stored:
        data["metadata"] = stored["metadata"]
    data = turn.with_extra(data)
    if is_dumpd:
        fields = {
            key: value
            for key, value in data.items()
            if key in _ALWAYS_IN_DUMPD or value not in (None, {}, [])
        }
        module, objects = get_as(turn.hints, "module", list), get_as(turn.hints, "objects", list)
        written = constructor(kind, fields, module, objects)
    else:
        written = {"type": kind, "data": data}
    return merged(written, get_as(turn.hints, "outer", dict))


def _type_of(turn: Turn) -> str:
    """The class that the message came as, if it can still be one."""
    kind = get_as(turn.hints, "type", str)
    if ROLES.get(kind) == turn.role != "chat" and not (kind == "remove" and _has_content(turn)):
        return kind
    is_plain = all(part.kind not in ("tool_call", "tool_result") for part in turn.parts)
    if ROLES.get(kind) == "chat" and is_plain:
        return kind
    return "chat" if "role" in turn.hints and is_plain else TYPES.get(turn.role, "chat")


def _has_content(turn: Turn) -> bool:
    return any(part.kind != "text" or part.text for part in turn.parts)


def _user_role(turn: Turn) -> str:
    """A chat message of role `tool` has no result, and so comes here as the user's."""
    return source_role(turn.with_parts(turn.parts, turn.stored["role"]))


def _content(
    parts: list[TurnPart], turn: Turn, call_blocks: dict[TurnPart, Json] | None = None
) -> Any:
    if all(part.is_plain_text for part in parts) and len(parts) <= 1:
        return parts[0].text if parts else ""
    bare = get_as(turn.hints, "bare_texts", list)
    return [
        part.text
        if position in bare and part.is_plain_text
        else (call_blocks or {}).get(part) or write_block(part)
        for position, part in enumerate(parts)
    ]


def _result_fields(turn: Turn, kind: str) -> Json:
    [result] = turn.parts
    is_function = kind in FUNCTION_TYPES
    content = _content(shown_parts(result, show_error=is_function), turn)
    if is_function:
        return {"content": content, "name": result.name or ""}
    return {
        "content": content,
        "name": result.stored.get("name") or turn.stored.get("name"),
        "tool_call_id": result.id or "",
        "artifact": turn.extra.get("artifact"),
        "status": "error" if result.stored.get("is_error") else "success",
    }


def _reply_fields(turn: Turn, kind: str) -> Json:
    stored, hints, parts = turn.stored, turn.hints, turn.parts
    calls = turn.of_kind("tool_call")
    kwargs: Json = {}
    if parts and _fits_kwargs(parts[0]) and not hints.get("reasoning_block"):
        kwargs["reasoning_content"], parts = parts[0].text, parts[1:]
    templates = objects_in(hints.get("call_blocks"))
    blocks = {call: _call_block(call, rest) for call, rest in zip(calls, templates, strict=False)}
    shown = [part for part in parts if part.kind != "tool_call" or part in blocks]
    _drop_stale_copies(turn, calls)
    if hints.get("function_call") and len(calls) == 1:
        kwargs["function_call"] = _function_call(calls.pop(), turn)
    known = reply_fields(get_as(turn.extra, "response_metadata", dict))
    changed = [
        field for field in REPLY_KEYS if field in stored and stored[field] != known.get(field)
    ]
    split = get_as(hints, "split_counts", dict)
    has_usage = "usage" in stored and not hints.get("older_usage")
    fields = {
        "content": _content(shown, turn, blocks),
        "additional_kwargs": kwargs,
        "response_metadata": {REPLY_KEYS[field][0]: stored[field] for field in changed},
        "tool_calls": [_valid_call(call) for call in calls if _is_valid(call)],
        "invalid_tool_calls": [_invalid_call(call) for call in calls if not _is_valid(call)],
        "usage_metadata": write_usage(stored["usage"], split) if has_usage else None,
    }
    if kind == "AIMessageChunk":
        fields["tool_call_chunks"] = turn.extra.get("tool_call_chunks", [])
        fields["chunk_position"] = turn.extra.get("chunk_position")
    return fields


def _fits_kwargs(part: TurnPart) -> bool:
    """Whether thinking can go in `additional_kwargs`, which keeps the content a plain string."""
    return part.kind == "thinking" and not part.is_native and bool(part.text)


def _drop_stale_copies(turn: Turn, calls: list[TurnPart]) -> None:
    """Drop outdated copies of the calls, from which LangChain would rebuild the old ones."""
    chunks = objects_in(turn.extra.get("tool_call_chunks"))
    arguments = {call.id or "": call.stored.get("arguments") for call in calls}
    # A chunk that is cut off has been completed by guesswork, so only its id can be compared.
    parsed = {get_as(c, "id", str): parse_arguments(get_as(c, "args", str)) for c in chunks}
    is_stale = parsed.keys() != arguments.keys() or any(
        value not in (None, arguments[call_id]) for call_id, value in parsed.items()
    )
    if is_stale:
        turn.extra.pop("tool_call_chunks", None)
    kwargs = get_as(turn.extra, "additional_kwargs", dict)
    if not calls and any("function" in call for call in objects_in(kwargs.get("tool_calls"))):
        del kwargs["tool_calls"]


def _function_call(call: TurnPart, turn: Turn) -> Json:
    given = get_as(get_as(turn.extra, "additional_kwargs", dict), "function_call", dict)
    text = get_as(given, "arguments", str)
    is_unchanged = text and parse_arguments(text) == call.stored.get("arguments", ...)
    return {"name": call.name or "", "arguments": text if is_unchanged else text_arguments(call)}


def _call_block(call: TurnPart, rest: Json) -> Json:
    id_key, arguments_key = CALL_BLOCKS.get(get_as(rest, "type", str), ("id", None))
    block = {id_key: call.id, "name": call.stored["name"]}
    if arguments_key is not None:
        block[arguments_key] = call.stored.get("arguments", {})
    return block | rest


def _is_valid(call: TurnPart) -> bool:
    return "arguments" in call.stored and "invalid" not in call.hints


def _valid_call(call: TurnPart) -> Json:
    name, arguments = call.stored["name"] or "", call.stored["arguments"]
    return call.with_extra({"name": name, "args": arguments, "id": call.id, "type": "tool_call"})


def _invalid_call(call: TurnPart) -> Json:
    text = call.stored.get("raw_arguments", get_as(call.hints, "invalid", dict).get("args"))
    written = {"type": "invalid_tool_call", "id": call.id, "name": call.name, "args": text}
    return merged(call.with_extra(written), {"error": None})
