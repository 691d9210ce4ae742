"""Reads requests and responses as stored dicts. For speed, it does not use `Node`.

The other fields of a request's part are kept in its message's extension. The request's own fields
are kept on its first message, in the hint `request`.
"""

import re
from datetime import UTC, datetime, timedelta
from operator import countOf
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import FormatError, Path, format_path
from chatcodec.formats.frameworks.pydantic_ai.content import (
    DIGESTS,
    NAME,
    as_dumped,
    digest_of,
    is_file,
    read_item,
)
from chatcodec.formats.frameworks.pydantic_ai.usage import read_usage
from chatcodec.formats.frameworks.shared.ids import make_id_stable, placeholder_id
from chatcodec.formats.frameworks.shared.stored_dicts import (
    provider_named,
    text_at,
    with_redaction,
    with_signature,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as, mismatch, without_blanks
from chatcodec.formats.shared.stored_dicts import (
    HINTS,
    add_hints,
    json_text,
    keep_extra,
    objects_in,
    raw_part,
    text_part,
    thinking_part,
)
from chatcodec.formats.shared.timestamps import id_at

ERROR_OUTCOMES = ("failed", "retried", "denied", "interrupted")
RETRY_KINDS = ("retry-prompt", "retry-feedback")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_WHOLE_MILLISECONDS = re.compile(r"....-..-..T..:..:..(?:\.(?!000)...000)?Z")
_parse_time = datetime.fromisoformat

_REQUEST_KEYS = frozenset(("kind", "parts", "instructions", "metadata"))
_COMPLETE_REQUEST_KEYS = _REQUEST_KEYS | {"state"}
_RESPONSE_KEYS = frozenset(("kind", "parts", "usage", "metadata", "model_name", "finish_reason"))
_CONTENT_KEYS = frozenset(("part_kind", "content"))
_RETURN_KEYS = _CONTENT_KEYS | {"tool_name", "tool_call_id", "outcome"}
_CALL_KEYS = frozenset(("part_kind", "tool_name", "tool_call_id", "args"))


def read_messages(items: list[Any], path: Path | None) -> list[Json]:
    messages: list[Json] = []
    instructions = None
    follows_request = False
    stable_ids: set[str] = set()
    for index, item in enumerate(items):
        start = len(messages)
        here = () if path is None else (*path, index)
        if type(item) is not dict:
            raise mismatch("a message", item, here)
        kind, parts = item.get("kind"), item.get("parts")
        if kind != "request" and kind != "response":
            reason = "expected request or response, found another kind"
            raise FormatError(reason, format_path((*here, "kind")))
        if type(parts) is not list:
            raise mismatch("an array", parts, (*here, "parts"))
        if kind == "response":
            first = _read_response(item, here)
            messages.append(first)
        elif (
            not follows_request
            and item.get("instructions") == instructions
            and (common := _read_common_request(item))
        ):
            messages.append(first := common)
        else:
            read = _read_request(item, here, instructions, follows_request)
            instructions = item.get("instructions") or instructions
            first = read[0]
            messages += read
        if metadata := item.get("metadata"):
            if type(metadata) is not dict:
                raise mismatch("an object", metadata, (*here, "metadata"))
            first["metadata"] = metadata
        if run := item.get("run_id"):
            # Stable ids let a store recognise a run that is saved twice.
            for message in messages[start:]:
                make_id_stable(message, f"{run} {item.get('timestamp')}", stable_ids)
        follows_request = kind == "request"
    return messages


def _message(role: str, content: Any, extra: Json) -> Json:
    message = {"id": _take_id(extra), "role": role, "content": content}
    if extra:
        message["extensions"] = {NAME: extra}
    return message


def _take_id(extra: Json) -> str:
    """An id that carries the timestamp, which stays in `extra` only if the id cannot restore it."""
    timestamp = extra.get("timestamp")
    if type(timestamp) is not str:
        return id_at(timestamp) or placeholder_id()
    try:
        # A fast path of `id_at`, for a time with a zone.
        message_id = current_backend.uuid7_at((_parse_time(timestamp) - _EPOCH) // _MILLISECOND)
    except (ValueError, TypeError, OverflowError):
        return id_at(timestamp) or placeholder_id()
    if timestamp[23:26] in ("", "000") and _WHOLE_MILLISECONDS.fullmatch(timestamp):
        del extra["timestamp"]
    return message_id


def _request_fields(item: Json) -> Json:
    is_complete = item.get("state") == "complete"
    return without_blanks(item, _COMPLETE_REQUEST_KEYS if is_complete else _REQUEST_KEYS)


def _read_common_request(item: Json) -> Json | None:
    """A fast path of `_read_request`, for one plain prompt or one tool's plain text."""
    parts = item["parts"]
    if len(parts) != 1 or type(part := parts[0]) is not dict:
        return None
    content, timestamp, kind = part.get("content"), part.get("timestamp"), part.get("part_kind")
    if type(content) is not str or not timestamp:
        return None
    if kind == "user-prompt" and len(part) == 3:
        role = "user"
    elif kind == "tool-return" and part.get("outcome") == "success":
        call_id, name = part.get("tool_call_id"), part.get("tool_name")
        is_named = call_id and name and type(call_id) is type(name) is str
        if not is_named or len(part) - countOf(part.values(), None) != len(_RETURN_KEYS) + 1:
            return None
        role = "tool"
        content = [{"type": "tool_result", "id": call_id, "name": name, "content": content}]
    else:
        return None
    extra = {"timestamp": timestamp}
    message_id = _take_id(extra)
    if request := _request_fields(item):
        extra[HINTS] = {"request": request}
    message: Json = {"id": message_id, "role": role, "content": content}
    if extra:
        message["extensions"] = {NAME: extra}
    return message


def _read_request(
    item: Json, path: Path, standing: str | None, follows_request: bool
) -> list[Json]:
    instructions = item.get("instructions")
    prompt: Json | None = None
    if instructions is not None and text_at(item, "instructions", path) not in (standing, ""):
        # Its id is made first, so that it sorts before the prompt which it precedes.
        times = (part.get("timestamp") for part in objects_in(item["parts"]))
        prompt = {"id": id_at(next(times, None)), "role": "system", "content": instructions}
    messages: list[Json] = []
    for index, part in enumerate(item["parts"]):
        here = (*path, "parts", index)
        if type(part) is not dict:
            raise mismatch("a part", part, here)
        if (message := _read_request_part(part, here)) is not None:
            messages.append(message)
        elif messages and messages[-1]["role"] == "tool":
            # A message of its own would separate the next result from its call.
            messages[-1]["content"].append(raw_part(NAME, part))
        else:
            messages.append(_message("user", [raw_part(NAME, part)], {}))

    extra = _request_fields(item)
    if prompt is not None:
        results = [index for index, message in enumerate(messages) if message["role"] == "tool"]
        messages.insert(results[-1] + 1 if results else 0, prompt | {"instructions": True})
    elif standing and not instructions:
        extra["instructions"] = None
    if not messages:
        messages.append(keep_extra({"role": "user", "content": None}, NAME, {}, no_part=True))
    if extra or follows_request:
        extension = messages[0].setdefault("extensions", {NAME: {}})[NAME]
        extension.setdefault(HINTS, {})["request"] = extra
    return messages


def _read_request_part(part: Json, path: Path) -> Json | None:
    kind, content = part.get("part_kind"), part.get("content")
    if kind == "user-prompt":
        if type(content) is list:
            content = [read_item(item, (*path, "content", at)) for at, item in enumerate(content)]
        elif type(content) is not str:
            raise mismatch("a string or an array", content, (*path, "content"))
        return _message("user", content, without_blanks(part, _CONTENT_KEYS))
    if kind == "tool-return" or (kind == "retry-prompt" and part.get("tool_name") is not None):
        return _read_return(part, path)
    if kind == "system-prompt":
        extra = without_blanks(part, _CONTENT_KEYS)
        if extra.get("scope") == "conversation":
            del extra["scope"]
        return _message("system", text_at(part, "content", path), extra)
    if kind in RETRY_KINDS:
        extra = without_blanks(part, ("content",))
        if type(content) is list:
            return _message("user", json_text(content), extra | {HINTS: {"json": True}})
        return _message("user", text_at(part, "content", path), extra)
    if kind == "speech" and get_as(part, "transcript", str):
        return _message("user", part["transcript"], without_blanks(part, ("transcript",)))
    text_at(part, "part_kind", path)
    return None


def _read_return(part: Json, path: Path) -> Json:
    extra = without_blanks(part, _RETURN_KEYS)
    result: Json = {
        "type": "tool_result",
        "id": _call_id(part, path),
        "name": text_at(part, "tool_name", path),
    }
    content, outcome = part.get("content"), part.get("outcome")
    if type(content) is str:
        result["content"] = content
    elif type(content) in (list, dict):
        _read_returned(content, part.get(DIGESTS), result, extra, (*path, "content"))
    else:
        result["value"] = content
    if part["part_kind"] == "retry-prompt":
        extra["part_kind"], result["is_error"] = "retry-prompt", True
    elif outcome != "success" and outcome is not None:
        result["is_error"] = text_at(part, "outcome", path) in ERROR_OUTCOMES
        if outcome != "failed":
            extra["outcome"] = outcome
    if not result["id"] or not result["name"]:
        extra.setdefault(HINTS, {})["unlabelled"] = True
    return _message("tool", [result], extra)


def _read_returned(content: Any, digests: Any, result: Json, extra: Json, path: Path) -> None:
    """A return value is data, unless it is a file or a list with one."""
    # Without digests, as in a live part, pydantic-ai takes all that looks like a link for one.
    if digests is None and '"kind":"' in json_text(content):
        links: list[Json] = []
        content = as_dumped(content, links)
        if links:
            digests = extra[DIGESTS] = [digest_of(link) for link in links]
        else:
            extra[HINTS] = {"unrecorded": True}
    items = content if type(content) is list else [content]
    files = [is_file(item, digests) for item in items]
    if not any(files):
        result["value"] = content
        return
    result["content"] = [
        read_item(item, (*path, index) if items is content else path)
        if files[index] or type(item) is str
        else keep_extra(text_part(json_text(item)), NAME, {}, json=True)
        for index, item in enumerate(items)
    ]
    if len(items) == 1 and items is content:
        extra.setdefault(HINTS, {})["listed"] = True


def _call_id(part: Json, path: Path) -> str | None:
    return None if part.get("tool_call_id") is None else text_at(part, "tool_call_id", path) or None


def _read_response(item: Json, path: Path) -> Json:
    extra = without_blanks(item, _RESPONSE_KEYS)
    if extra.get("state") == "complete":
        del extra["state"]
    hints: Json = {}
    parts = item["parts"]
    if len(parts) == 1 and _is_plain_text(parts[0]):
        parts = parts[0]["content"]
    else:
        parts = [_read_response_part(p, (*path, "parts", at), hints) for at, p in enumerate(parts)]
    usage = None
    if (given := item.get("usage")) is not None:
        usage, rest = read_usage(given, (*path, "usage"))
        if rest:
            extra["usage"] = rest
    is_compaction = hints.pop("compaction", False)
    if hints:
        extra[HINTS] = hints
    # In the stored order, which loads several times as fast as any other.
    message = {"id": _take_id(extra), "role": "assistant", "content": parts}
    if is_compaction:
        message["compaction"] = True
    if usage:
        message["usage"] = usage
    if (model := item.get("model_name")) is not None:
        message["model"] = model if type(model) is str else text_at(item, "model_name", path)
    if (reason := item.get("finish_reason")) is not None:
        message["stop_reason"] = (
            reason if type(reason) is str else text_at(item, "finish_reason", path)
        )
    if extra:
        message["extensions"] = {NAME: extra}
    return message


def _is_plain_text(part: Any) -> bool:
    if type(part) is not dict or part.get("part_kind") != "text":
        return False
    return type(part.get("content")) is str and countOf(part.values(), None) == len(part) - 2


def _read_response_part(part: Any, path: Path, hints: Json) -> Json:
    if type(part) is not dict:
        raise mismatch("a part", part, path)
    kind = part.get("part_kind")
    if kind == "text":
        read, extra = text_part(text_at(part, "content", path)), without_blanks(part, _CONTENT_KEYS)
    elif kind == "tool-call":
        read, extra = _read_call(part, path, hints), without_blanks(part, _CALL_KEYS)
    elif kind == "thinking":
        read, extra = (
            thinking_part(text_at(part, "content", path)),
            without_blanks(part, _CONTENT_KEYS),
        )
    elif kind == "file" and is_file(part.get("content"), []):
        read = read_item(part["content"], (*path, "content"))
        if extra := without_blanks(part, _CONTENT_KEYS):
            add_hints(read, NAME, part=extra)
        return read
    else:
        key = {"compaction": "content", "speech": "transcript"}.get(
            text_at(part, "part_kind", path)
        )
        if key is None or not get_as(part, key, str):
            return raw_part(NAME, part)
        hints["compaction"] = hints.get("compaction") or kind == "compaction"
        read, extra = text_part(part[key]), without_blanks(part, (key,))
    if extra:
        read["extensions"] = {NAME: extra}
        _record_signature(read, extra)
    return read


def _read_call(part: Json, path: Path, hints: Json) -> Json:
    arguments = part.get("args")
    if type(arguments) is str:
        hints["text_arguments"] = True
    elif type(arguments) is not dict and arguments is not None:
        raise mismatch("an object or a string", arguments, (*path, "args"))
    call_id, name = _call_id(part, path), text_at(part, "tool_name", path)
    if not call_id:
        hints["unlabelled"] = True
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}


def _record_signature(part: Json, extra: Json) -> None:
    provider = provider_named(extra.get("provider_name"))
    if provider == "gemini":
        details = get_as(extra, "provider_details", dict)
        with_signature(part, provider, details.get("thought_signature"))
    elif extra.get("id") in ("redacted_thinking", "redacted_content"):
        with_redaction(part, provider, extra.get("signature"))
    else:
        with_signature(part, provider, extra.get("signature"))
