"""LangChain's messages to stored dicts. Written to be quick, so it does without `Node`."""

from typing import Any

from chatcodec.errors import FormatError, Path, Step, format_path
from chatcodec.formats.frameworks.langchain.blocks import NAME, read_block, read_result_block
from chatcodec.formats.frameworks.langchain.dumpd import TYPE_OF_CLASS, class_path, unescaped
from chatcodec.formats.frameworks.langchain.usage import older_usage, read_usage, split_counts
from chatcodec.formats.frameworks.shared.ids import placeholder_id
from chatcodec.formats.frameworks.shared.stored_dicts import named_call, role_note, text_at
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node, get_as, mismatch, nodes, without_blanks
from chatcodec.formats.shared.stored_dicts import (
    HINTS,
    keep_extra,
    objects_in,
    text_part,
    thinking_part,
)
from chatcodec.message.values import parse_arguments

ROLES = {
    **dict.fromkeys(("human", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("ai", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("system", "SystemMessageChunk"), "system"),
    **dict.fromkeys(("tool", "ToolMessageChunk", "function", "FunctionMessageChunk"), "tool"),
    **dict.fromkeys(("chat", "ChatMessageChunk"), "chat"),
    "remove": "remove",
}
TYPES = {"user": "human", "assistant": "ai", "system": "system", "tool": "tool"}
FUNCTION_TYPES = ("function", "FunctionMessageChunk")
# The keys of `response_metadata` that integrations use for a stored field, the usual one first.
REPLY_KEYS = {
    "model": ("model_name", "model"),
    "stop_reason": ("finish_reason", "stop_reason", "done_reason", "stopReason"),
}
# Blocks that repeat a call in the content: the keys of the call's id and of its arguments.
CALL_BLOCKS = {
    "tool_use": ("id", "input"),
    "tool_call": ("id", "args"),
    "function_call": ("call_id", None),
    "tool_call_chunk": ("id", None),
    "invalid_tool_call": ("id", None),
}

_COMMON_KEYS = frozenset(("type", "content", "name", "id"))
_KNOWN_KEYS = {
    "assistant": _COMMON_KEYS | {"tool_calls", "invalid_tool_calls", "usage_metadata"},
    "tool": _COMMON_KEYS | {"tool_call_id", "status"},
    "chat": _COMMON_KEYS | {"role"},
}
_CALL_KEYS = frozenset(("type", "id", "name", "args"))
_DEFAULT_REPLY_KEYS = frozenset(keys[0] for keys in REPLY_KEYS.values())


def read_message(item: Any, path: Path) -> Json:
    if type(item) is not dict:
        raise mismatch("a message", item, path)
    hints: Json = {}
    kind, data = item.get("type"), item
    if "lc" in item:
        kind, data = _read_constructor(Node(item, path), hints)
        path = (*path, "kwargs")
    elif type(kind) is not str or kind not in ROLES:
        reason = "expected the type of a LangChain message, found another"
        raise FormatError(reason, format_path((*path, "type")))
    elif "data" in item and "content" not in item:
        data, path = item["data"], (*path, "data")
        if type(data) is not dict:
            raise mismatch("an object", data, path)
        if len(item) > 2 and (outer := without_blanks(item, ("type", "data"))):
            hints["outer"] = outer

    role = ROLES[kind]
    extra = without_blanks(data, _KNOWN_KEYS.get(role, _COMMON_KEYS))
    if extra:
        for key in ("additional_kwargs", "response_metadata"):
            if key in extra and type(extra[key]) is not dict:
                raise mismatch("an object", extra[key], (*path, key))
    message_id, name, content = data.get("id"), data.get("name"), data.get("content")
    if type(message_id) not in (str, int) and message_id is not None:
        raise mismatch("a string", message_id, (*path, "id"))
    if name is not None and type(name) is not str:
        raise mismatch("a string", name, (*path, "name"))
    if type(content) is not str and (content is not None or role != "remove"):
        content = _read_content(content, (*path, "content"), role == "assistant", hints)
    if message_id is None or message_id == "":
        message_id = placeholder_id()

    message: Json = {"id": message_id, "role": role, "content": content}
    if role == "tool":
        message["content"] = [_read_result(data, kind, content, path, hints)]
    elif name:
        message["name"] = name
    if role == "assistant":
        _read_reply(data, message, extra, hints, path)
    elif role == "chat":
        _read_chat_role(data, message, hints, path)
    elif role == "user" and type(content) is list:
        for at, part in enumerate(content):
            if part["type"] == "raw" and (
                result := read_result_block(part["data"], (*path, "content", at))
            ):
                content[at], hints["result_blocks"] = result, True
    if TYPES.get(message["role"], "chat") != kind:
        hints["type"] = kind
    if extra and type(extra.get("metadata")) is dict:
        message["metadata"] = extra.pop("metadata")
    if hints:
        extra[HINTS] = hints
    if extra:
        message["extensions"] = {NAME: extra}
    return message


def _read_constructor(node: Node, hints: Json) -> tuple[str, Json]:
    if node.required("type", str) != "constructor":
        raise node.error("expected a serialised message, found another object", "type")
    *module, name = node.required("id", list) or [None]
    if not isinstance(name, str) or name not in TYPE_OF_CLASS:
        raise node.error("expected a message class of LangChain, found another name", "id")
    kind = TYPE_OF_CLASS[name]
    objects: list[list[Step]] = []
    data = unescaped(node.required("kwargs", dict), objects)
    node.drop("lc")
    hints |= without_blanks(
        {
            "dumpd": True,
            "module": None if [*module, name] == class_path(kind) else module,
            "objects": objects,
            "outer": node.rest(),
        }
    )
    return kind, data


def _read_content(content: Any, path: Path, may_think: bool, hints: Json) -> list[Json]:
    if type(content) is not list:
        raise mismatch("a string or an array", content, path)
    if len(content) > 1 and (bare := [at for at, item in enumerate(content) if type(item) is str]):
        hints["bare_texts"] = bare
    return [read_block(block, (*path, at), may_think) for at, block in enumerate(content)]


def _read_chat_role(data: Json, message: Json, hints: Json, path: Path) -> None:
    role = message["role"] = text_at(data, "role", path)
    if not role:
        raise mismatch("a role", role, (*path, "role"))
    if role_note(role) or role in TYPES:
        hints["role"] = role


def _read_result(data: Json, kind: str, content: Any, path: Path, hints: Json) -> Json:
    call_id, status = data.get("tool_call_id"), data.get("status")
    if type(call_id) not in (str, int) and (call_id is not None or kind not in FUNCTION_TYPES):
        raise mismatch("a string", call_id, (*path, "tool_call_id"))
    if status not in ("success", "error", None):
        reason = "expected success or error, found another status"
        raise FormatError(reason, format_path((*path, "status")))
    result = {"type": "tool_result", "id": call_id, "name": data.get("name"), "content": content}
    if call_id is None or call_id == "":
        result["id"], hints["unlabelled"] = None, True
    if status == "error":
        result["is_error"] = True
    return result


def _read_reply(data: Json, message: Json, extra: Json, hints: Json, path: Path) -> None:
    kwargs = extra.get("additional_kwargs") or {}
    has_calls = data.get("tool_calls") != [] or data.get("invalid_tool_calls") != []
    if (
        has_calls
        or "tool_call_chunks" in extra
        or "tool_calls" in kwargs
        or "function_call" in kwargs
    ):
        calls = _read_calls(data, extra, hints, path)
    else:
        calls = []
    content = message["content"]
    if type(content) is list:
        if content and content[0]["type"] == "thinking" and "extensions" not in content[0]:
            hints["reasoning_block"] = True
        message["content"] = _with_calls_in_place(content, calls, hints)
    elif calls:
        message["content"] = [text_part(content), *calls] if content else calls
    if (given := data.get("usage_metadata")) is not None:
        message["usage"], rest = read_usage(given, (*path, "usage_metadata"))
        if rest:
            extra["usage_metadata"] = rest
            counts = sorted(split_counts(rest).items())
            if split := {key: count for key, count in counts if key not in message["usage"]}:
                message["usage"] |= split
                hints["split_counts"] = split
    if not extra:
        return
    if details := extra.get("response_metadata"):
        message |= reply_fields(details)
        if details.keys() <= _DEFAULT_REPLY_KEYS and all(
            v and type(v) is str for v in details.values()
        ):
            del extra["response_metadata"]
        elif given is None and (usage := older_usage(details)):
            message["usage"], hints["older_usage"] = usage, True
    if "reasoning_content" in kwargs and (thinking := get_as(kwargs, "reasoning_content", str)):
        extra["additional_kwargs"] = dict(extra["additional_kwargs"])
        del extra["additional_kwargs"]["reasoning_content"]
        if not extra["additional_kwargs"]:
            del extra["additional_kwargs"]
        content = message["content"]
        parts = content if type(content) is list else [text_part(content)] if content else []
        message["content"] = [thinking_part(thinking), *parts]
        hints.pop("reasoning_block", None)


def reply_fields(response_metadata: Json) -> Json:
    fields = {}
    for field, keys in REPLY_KEYS.items():
        for key in keys:
            value = response_metadata.get(key)
            if value and type(value) is str:
                fields[field] = value
                break
    return fields


def _read_calls(data: Json, extra: Json, hints: Json, path: Path) -> list[Json]:
    calls = []
    for key, read in (("tool_calls", _read_call), ("invalid_tool_calls", _read_invalid_call)):
        listed = data.get(key)
        if listed is not None and type(listed) is not list:
            raise mismatch("an array", listed, (*path, key))
        if listed:
            calls += [read(call, (*path, key, index)) for index, call in enumerate(listed)]
    if not calls and extra:
        calls = _read_older_calls(extra, hints, path)
    for call in calls:
        if not call["id"]:
            hints["unlabelled"] = True
    return calls


def _read_call(call: Any, path: Path) -> Json:
    if type(call) is dict and call.keys() <= _CALL_KEYS:
        call_id, name, arguments = call.get("id"), call.get("name"), call.get("args")
        if type(call_id) is str and type(name) is str and type(arguments) is dict:
            return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}
    node = Node(call, path, "a tool call")
    node.drop("type")
    name, arguments = node.required("name", str), node.optional("args", dict)
    part = {"type": "tool_call", "id": node.identifier("id"), "name": name, "arguments": arguments}
    return keep_extra(part, NAME, node.rest())


def _read_invalid_call(call: Any, path: Path) -> Json:
    node = Node(call, path, "a tool call")
    node.drop("type")
    text = node.optional("args", str)
    part = named_call(node.identifier("id"), node.optional("name", str) or "", text)
    # LangChain found fault with something other than the arguments' syntax.
    parses = parse_arguments(text or "") is not None
    return keep_extra(part, NAME, node.rest(), invalid={"args": text} if parses else None)


def _read_older_calls(extra: Json, hints: Json, path: Path) -> list[Json]:
    """Calls that are stored only as chunks, or only as the provider sent them."""
    if chunks := objects_in(extra.get("tool_call_chunks")):
        return [
            named_call(node.identifier("id"), node.optional("name", str) or "", node.take("args"))
            for node in nodes(chunks, (*path, "tool_call_chunks"))
        ]
    kwargs = extra.get("additional_kwargs", {})
    sent = [(call, get_as(call, "function", dict)) for call in objects_in(kwargs.get("tool_calls"))]
    if not sent and get_as(kwargs, "function_call", dict).get("name"):
        sent, hints["function_call"] = [({}, kwargs["function_call"])], True
    return [
        named_call(
            get_as(call, "id", str), get_as(function, "name", str), function.get("arguments")
        )
        for call, function in sent
        if function
    ]


def _with_calls_in_place(parts: list[Json], calls: list[Json], hints: Json) -> list[Json]:
    """A call that the content repeats as a block stands where the block did."""
    ordered = []
    count = 0
    for part in parts:
        block = part["data"] if part["type"] == "raw" and count < len(calls) else {}
        id_key, arguments_key = CALL_BLOCKS.get(get_as(block, "type", str), (None, None))
        if id_key is None or not calls[count]["id"] or block.get(id_key) != calls[count]["id"]:
            ordered.append(part)
            continue
        call = calls[count]
        repeated = {id_key: call["id"], "name": call["name"], arguments_key: call["arguments"]}
        rest = {key: item for key, item in block.items() if repeated.get(key, ...) != item}
        hints.setdefault("call_blocks", []).append(rest)
        ordered.append(call)
        count += 1
    return ordered + calls[count:]
