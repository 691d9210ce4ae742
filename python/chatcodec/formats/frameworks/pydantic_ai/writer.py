"""Messages to requests and responses, with every field that pydantic-ai writes."""

from typing import Any

from chatcodec._json import depth_of
from chatcodec.formats.frameworks.pydantic_ai.content import DIGESTS, digest_of, write_item
from chatcodec.formats.frameworks.pydantic_ai.reader import ERROR_OUTCOMES, RETRY_KINDS
from chatcodec.formats.frameworks.pydantic_ai.usage import write_usage
from chatcodec.formats.frameworks.shared.ids import given_time
from chatcodec.formats.frameworks.shared.turns import (
    finish_reason_of,
    joined_text,
    lose_name,
    plain_role,
    shown_parts,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as, json_in
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import json_text
from chatcodec.formats.shared.tool_payloads import text_arguments
from chatcodec.formats.shared.turns import Turn, TurnPart, merged

# pydantic's parser stops at 200 levels, some of which the messages themselves take.
_DEEPEST = 190
_ORIGIN = ("id", "provider_name", "provider_details")
_NULLS = {
    "request": ("timestamp", "instructions", "run_id", "conversation_id", "metadata"),
    "response": (
        *("model_name", "model_id", "request_timestamp", "duration", "provider_name"),
        *("provider_url", "pricing_provider", "canonical_system", "provider_details"),
        *("provider_response_id", "finish_reason", "run_id", "conversation_id", "metadata"),
        *("workspace_ref", "history_digest", "failed_attempts"),
    ),
    "system-prompt": ("dynamic_ref", "context_id", "metadata"),
    "tool-return": ("tool_kind", "ui_visibility", "metadata", "retry", "answered_by"),
    "retry-prompt": ("tool_name",),
    "text": (*_ORIGIN, "citations"),
    "thinking": (*_ORIGIN, "signature"),
    "tool-call": (*_ORIGIN, "tool_kind", "ui_visibility"),
    "file": _ORIGIN,
    "compaction": (*_ORIGIN, "encrypted_content", "metadata"),
}


def write_turns(turns: list[Turn], output: Output) -> list[Json]:
    written: list[Json] = []
    request: Json | None = None
    instructions: str | None = None
    are_new = False  # Whether the open request has brought instructions of its own.
    for turn in turns:
        lose_name(turn, output)
        if turn.role == "assistant":
            written.append(_write_response(turn, output))
            request = None
            continue
        metadata = _metadata(turn, output)
        if request is None or "request" in turn.hints or metadata:
            request, are_new = _new_request(turn, instructions, metadata), False
            written.append(request)
        if _is_instructions(turn) and not are_new:
            instructions = request["instructions"] = turn.parts[0].text
            are_new = True
        else:
            request["parts"] += _write_request_parts(turn, output)
    return written


def _complete(members: Json, kind: str) -> Json:
    return merged(members, dict.fromkeys(_NULLS.get(kind, ())))


def _metadata(turn: Turn, output: Output) -> Json | None:
    metadata: Json | None = turn.stored.get("metadata")
    if depth_of(metadata) > _DEEPEST:
        output.lose("metadata that nests so deep", turn.index)
        return None
    return metadata


def _new_request(turn: Turn, instructions: str | None, metadata: Json | None) -> Json:
    own = {"instructions": instructions, "state": "complete"} | get_as(turn.hints, "request", dict)
    return _complete(own | {"parts": [], "kind": "request", "metadata": metadata}, "request")


def _is_instructions(turn: Turn) -> bool:
    if turn.role != "system" or not turn.stored.get("instructions") or len(turn.parts) != 1:
        return False
    return turn.parts[0].kind == "text" and turn.parts[0].text != ""


def _stamped(members: Json, turn: Turn) -> Json:
    """The members, with the message's extra keys and its timestamp if it has one."""
    members = turn.with_extra(members)
    if "timestamp" not in members and (time := given_time(turn)):
        members["timestamp"] = time.isoformat().replace("+00:00", "Z")
    return members


def _write_request_parts(turn: Turn, output: Output) -> list[Json]:
    role = plain_role(turn, output)
    if role == "tool":
        return [_write_return(turn.parts[0], turn)]
    raw = [part for part in turn.of_kind("raw") if "part_kind" in part.stored["data"]]
    parts = [part for part in turn.parts if part not in raw]
    blocks = [part.stored["data"] for part in raw]
    if not parts and (raw or turn.hints.get("no_part")):
        return blocks
    if role == "user":
        return [*blocks, _write_prompt(parts, turn)]
    prompt = _stamped({"content": joined_text(turn), "part_kind": "system-prompt"}, turn)
    blocks.append(_complete(merged(prompt, {"scope": "conversation"}), "system-prompt"))
    # A system prompt is only text.
    if media := [write_item(part) for part in parts if part.kind != "text"]:
        blocks.append({"content": media, "part_kind": "user-prompt"})
    return blocks


def _write_prompt(parts: list[TurnPart], turn: Turn) -> Json:
    items = [write_item(part) for part in parts]
    content: Any = items[0] if len(items) == 1 and isinstance(items[0], str) else items or ""
    kind = turn.extra.get("part_kind")
    if kind == "speech" and isinstance(content, str):
        return turn.with_extra({"transcript": content})
    if kind in RETRY_KINDS and isinstance(content, str):
        content = json_in(content, content) if turn.hints.get("json") else content
        return _complete(_stamped({"content": content}, turn), kind)
    return _stamped({"content": content, "part_kind": "user-prompt"}, turn)


def _write_return(result: TurnPart, turn: Turn) -> Json:
    stored = result.stored
    content, digests = _returned(result, turn)
    part = {"tool_name": stored.get("name") or "", "content": content}
    part |= {"tool_call_id": result.id or ""}
    is_error = stored.get("is_error", False)
    if turn.extra.get("part_kind") == "retry-prompt" and is_error:
        return _stamped(part, turn)
    outcome = turn.extra.get("outcome")
    if outcome is None or (outcome in ERROR_OUTCOMES) != is_error:
        outcome = "failed" if is_error else "success"
    part = _stamped(part | {"outcome": outcome, "part_kind": "tool-return"}, turn)
    if isinstance(content, list | dict) and not turn.hints.get("unrecorded"):
        part[DIGESTS] = _record(get_as(part, DIGESTS, list), digests)
    return _complete(part, "tool-return")


def _record(given: list[Any], digests: list[str]) -> list[Any]:
    """Add new digests to the old ones, which also cover links nested deeper in the value."""
    return given + [digest for digest in digests if digest not in given]


def _returned(result: TurnPart, turn: Turn) -> tuple[Any, list[str]]:
    """The return value, and its links' digests, without which pydantic-ai takes them for data."""
    value = result.stored.get("value")
    if not result.content:
        return json_text(value) if depth_of(value) > _DEEPEST else value, []
    parts = shown_parts(result)
    if all(part.kind == "text" for part in parts):
        return "\n".join(part.text for part in parts), []
    items = [
        json_in(part.text, part.text) if part.hints.get("json") else write_item(part)
        for part in parts
    ]
    links = [
        item
        for part, item in zip(parts, items, strict=True)
        if part.is_media and item["kind"] != "binary"
    ]
    is_lone = len(items) == 1 and not turn.hints.get("listed")
    return items[0] if is_lone else items, [digest_of(link) for link in links]


def _write_response(turn: Turn, output: Output) -> Json:
    stored = turn.stored
    parts = (_write_response_part(part, turn, output) for part in turn.parts)
    response = {
        "parts": [block for block in parts if block is not None],
        "usage": write_usage(stored.get("usage", {}), get_as(turn.extra, "usage", dict)),
        "model_name": stored.get("model"),
        "kind": "response",
        "finish_reason": finish_reason_of(turn),
        "metadata": _metadata(turn, output),
    }
    turn.extra.pop("usage", None)
    return _complete(merged(_stamped(response, turn), {"state": "complete"}), "response")


def _write_response_part(part: TurnPart, turn: Turn, output: Output) -> Json | None:
    stored = part.stored
    if part.kind == "raw":
        return dict(stored["data"])
    if part.is_media:
        if "data" not in stored:
            output.lose("an assistant's media that is not held as data", part.index)
            return None
        file = {"content": write_item(part), "part_kind": "file"}
        return _complete(merged(file, get_as(part.hints, "part", dict)), "file")
    if part.kind == "tool_call":
        arguments = stored.get("arguments")
        if arguments is None or turn.hints.get("text_arguments") or depth_of(arguments) > _DEEPEST:
            arguments = text_arguments(part)
        call = {
            "tool_name": stored["name"] or "",
            "args": arguments,
            "tool_call_id": part.id or "",
        }
        return _complete(part.with_extra(call | {"part_kind": "tool-call"}), "tool-call")
    kind = get_as(part.extra, "part_kind", str) or part.kind
    key = "transcript" if kind == "speech" else "content"
    return _complete(part.with_extra({key: part.text, "part_kind": kind}), kind)
