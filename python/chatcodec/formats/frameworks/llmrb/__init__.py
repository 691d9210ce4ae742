"""What llm.rb's `Context#save` writes, in schemas 1 and 2."""

import re
from collections.abc import Iterator
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.frameworks.shared.framework import Framework
from chatcodec.formats.frameworks.shared.ids import given_id, placeholder_id
from chatcodec.formats.frameworks.shared.stored_dicts import (
    framework_media,
    is_unlabelled,
    named_call,
    role_note,
    stored_role,
    with_signature,
)
from chatcodec.formats.frameworks.shared.turns import (
    joined_thinking,
    label_calls,
    lose_name,
    shown_text,
    source_role,
    split_results,
    text_repeats_value,
    with_media_after_results,
)
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.media import kind_of, mime_type_of, source_of_url, url_of
from chatcodec.formats.shared.nodes import Node, get_as, message_nodes, mismatch, without_blanks
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import (
    calls_in,
    keep_extra,
    raw_part,
    raw_role,
    text_part,
    uncased,
)
from chatcodec.formats.shared.tool_payloads import object_arguments
from chatcodec.formats.shared.turns import Turn, TurnPart
from chatcodec.history import MessageList
from chatcodec.message.usage import COUNTS
from chatcodec.message.views import time_in

NAME = "llmrb"

_KIND = "__llm_kind__"
_SCHEMAS = (1, 2)
# Anthropic's and Bedrock's own model names. A gateway's have a slash, and OpenAI's way to count.
_COUNTS_CACHE_APART = re.compile(r"claude|(arn:.*[/:])?([a-z-]+\.)?(anthropic|amazon)\.")
_DEEPEST_CONTENT = 100


class LlmRb(Framework):
    name = NAME

    def read(self, value: Any) -> Conversation:
        items, parameters = message_nodes(value, "messages")
        version = parameters.get("schema_version", 2)
        if type(version) not in (int, float):
            raise mismatch("schema 1 or 2", version, ("schema_version",))
        if version not in _SCHEMAS:
            raise Node(value).error("expected schema 1 or 2, found another", "schema_version")
        return Conversation(
            [_read_message(node, parameters.get("model")) for node in items], parameters
        )

    def write(self, messages: MessageList, output: Output) -> Json:
        turns = self.prepare(messages, output)
        label_calls(turns)
        envelope = _envelope(turns, get_as(messages.metadata, NAME, dict))
        split = [
            section
            for turn in turns
            for section in (
                split_results([turn], results_together=True) if _splits(turn) else [turn]
            )
        ]
        written = [
            _write_message(turn, envelope, output) for turn in with_media_after_results(split)
        ]
        return envelope | {"messages": written}

    def lines(self, written: Any, output: Output) -> list[Any]:
        """The role goes first, or a plain line would look like the stored format."""
        return [{"role": message["role"]} | message for message in written["messages"]]

    def unsupported_media(self, media: TurnPart) -> str | None:
        stored = media.stored
        if "path" in stored or "file_id" in stored or media.kind == "image" or media.is_native:
            return None
        return "audio, video or a document that is not a file"


def _read_message(node: Node, model: object) -> Json:
    role, message_id = uncased(raw_role(node)), node.identifier("id")
    parts: list[Json] = []
    content = node.take("content")
    shape = _read_content(content, (*node.path, "content"), parts) if content is not None else None
    calls = calls_in(node, "tools", _read_call)
    if calls and content == "":
        parts = []
    has_result = any(part["type"] == "tool_result" for part in parts)
    is_default = shape == [0] * len(parts) or not isinstance(content, list | dict)
    message: Json = {
        "id": message_id or placeholder_id(),
        "role": role,
        "content": parts + calls,
        "reasoning_content": node.optional("reasoning_content", str),
        "compaction": bool(node.take("compaction")),
        "instructions": bool(node.take("instructions")),
    }
    usage_hints: Json = {}
    if node.has("usage") and stored_role(role) == "assistant":
        message["usage"], usage_hints = _read_usage(node.child("usage"), model)
    return keep_extra(
        message,
        NAME,
        node.rest(),
        role=role_note(role, has_result),
        nesting=None if is_default else shape,
        unlabelled=is_unlabelled(parts + calls),
        **usage_hints,
    )


def _read_content(item: Any, path: Path, parts: list[Json]) -> Any:
    """Add the parts, and return how they were nested, with a 0 for each."""
    if isinstance(item, list) and len(path) < _DEEPEST_CONTENT:
        present = [(index, inner) for index, inner in enumerate(item) if inner is not None]
        return [_read_content(inner, (*path, index), parts) for index, inner in present]
    if isinstance(item, str):
        parts.append(text_part(item))
    else:
        parts.append(_read_item(Node(item, path, "text, a return or an attachment")))
    return 0


def _read_item(node: Node) -> Json:
    kind = node.optional(_KIND, str)
    if kind == "image_url":
        return framework_media(
            "image", source_of_url(node.required("value", str)), NAME, node.rest()
        )
    if kind == "local_file":
        source = {"path": node.required("path", str)}
        return framework_media(kind_of(mime_type_of(source)), source, NAME, node.rest())
    if kind == "remote_file":
        return _read_remote_file(node)
    if kind is not None or "value" not in node.value or "type" in node.value:
        return raw_part(NAME, node.value)
    value = node.take("value")
    result = {
        "type": "tool_result",
        "id": node.identifier("id"),
        "name": node.optional("name", str),
        "value": value,
        "is_error": _is_error(value),
    }
    return keep_extra(result, NAME, node.rest())


def _is_error(value: Any) -> bool:
    return isinstance(value, dict) and value.get("error") is True


def _read_remote_file(node: Node) -> Json:
    file = node.child("value", required=True)
    source = {key: file.optional(key, str) for key in ("filename", "mime_type")}
    if url := file.optional("uri", str):
        source["url"] = url
    elif file_id := file.identifier("id"):
        source["file_id"] = file_id
    else:
        return raw_part(NAME, node.value)
    source = without_blanks(source)
    return framework_media(kind_of(mime_type_of(source)), source, NAME, node.rest(), remote=True)


def _read_call(node: Node) -> Json:
    call = named_call(node.identifier("id"), node.required("name", str), node.take("arguments"))
    return with_signature(
        keep_extra(call, NAME, node.rest()), "gemini", node.value.get("signature")
    )


def _read_usage(node: Node, model: object) -> tuple[Json, Json]:
    """Convert the provider's own counts to ours. Also returns the hints that undo this."""
    given = {key: node.count(key) for key in COUNTS}
    counts = dict(given)
    cached, reasoning = _cached(given), given["reasoning_tokens"]
    surplus = given["total_tokens"] - given["input_tokens"] - given["output_tokens"]
    # The format does not name the provider, but the model and the total give it away.
    if reasoning > given["output_tokens"] or surplus in (reasoning, reasoning + cached):
        counts["output_tokens"] += reasoning
        surplus -= reasoning
    if _counts_cache_apart(model) or cached > given["input_tokens"] or surplus == cached:
        counts["input_tokens"] += cached
    if counts != given or not given["total_tokens"]:
        total = counts["input_tokens"] + counts["output_tokens"]
        counts["total_tokens"] = max(total, given["total_tokens"])
    default = _providers_counts(counts, model)
    return counts, {
        "count_offsets": {
            key: given[key] - default[key] for key in given if given[key] != default[key]
        },
        "absent_counts": [key for key in COUNTS if not node.has(key)],
    }


def _cached(counts: Json) -> int:
    return int(counts["cache_read_tokens"] + counts["cache_write_tokens"])


def _counts_cache_apart(model: object) -> bool:
    return isinstance(model, str) and _COUNTS_CACHE_APART.match(model) is not None


def _providers_counts(usage: Json, model: object) -> Json:
    counts = {key: usage.get(key, 0) for key in COUNTS}
    if _counts_cache_apart(model):
        cached = min(_cached(counts), counts["input_tokens"], counts["total_tokens"])
        counts["input_tokens"] -= cached
        counts["total_tokens"] -= cached
    return counts


def _envelope(turns: list[Turn], parameters: Json) -> Json:
    if parameters:
        version = 1 if parameters.get("schema_version") == 1 else 2
        return {"schema_version": version} | {
            k: parameters[k] for k in ("model",) if k in parameters
        }
    replies = [turn.stored for turn in reversed(turns) if turn.role == "assistant"]
    model = next((reply["model"] for reply in replies if "model" in reply), None)
    used = _providers_counts(replies[0].get("usage", {}), model)["total_tokens"] if replies else 0
    # A new id would make each write of one history differ.
    ids = (turn.stored["id"] for turn in turns if time_in(turn.stored["id"]))
    return {
        "schema_version": 2,
        "id": next(ids, None),
        "model": model,
        "compacted": any(turn.stored.get("compaction") for turn in turns),
        "context_used": used or None,
        "context_window": None,
    }


def _splits(turn: Turn) -> bool:
    """Whether to split a turn. llm.rb drops all else in a message with a tool's return."""
    if not turn.of_kind("tool_result"):
        return False
    is_as_saved = turn.is_native or not any("content" in part.stored for part in turn.parts)
    return turn.role == "assistant" or not is_as_saved


def _write_message(turn: Turn, envelope: Json, output: Output) -> Json:
    lose_name(turn, output)
    stored, is_current = turn.stored, envelope["schema_version"] == 2
    items = [_write_item(p) for p in turn.parts if p.kind not in ("thinking", "tool_call")]
    calls = [_write_call(call, output) for call in turn.of_kind("tool_call")]
    message = {
        "id": stored.get("id") if is_current else given_id(turn),
        "role": source_role(turn),
        "content": _write_content(items, turn.hints.get("nesting")),
        "reasoning_content": joined_thinking(turn),
        "compaction": stored.get("compaction"),
        "instructions": stored.get("instructions"),
        "tools": calls or None,
        "usage": _write_usage(turn, envelope.get("model")) if "usage" in stored else None,
    }
    if not calls:
        turn.extra.pop("original_tool_calls", None)
    message = turn.with_extra({key: value for key, value in message.items() if value is not None})
    message.setdefault("content", None)
    return message


def _write_content(items: list[Any], nesting: Any) -> Any:
    if nesting is not None and _size(nesting) == len(items):
        return _nested(nesting, iter(items))
    return items[0] if len(items) == 1 and isinstance(items[0], str) else items or None


def _size(nesting: Any) -> int:
    return sum(map(_size, nesting)) if isinstance(nesting, list) else 1


def _nested(nesting: Any, items: Iterator[Any]) -> Any:
    return [_nested(inner, items) for inner in nesting] if type(nesting) is list else next(items)


def _write_item(part: TurnPart) -> Any:
    stored = part.stored
    if part.kind == "text":
        return part.text
    if part.kind == "raw":
        return stored["data"]
    if part.kind == "tool_result":
        return part.with_extra(
            {"id": part.id, "name": stored.get("name"), "value": _value_of(part)}
        )
    if "path" in stored:
        return part.with_extra({_KIND: "local_file", "path": stored["path"]})
    if "data" in stored or ("url" in stored and not part.hints.get("remote")):
        return part.with_extra({_KIND: "image_url", "value": url_of(stored)})
    file = {"file?": not part.is_native, "id": stored.get("file_id"), "uri": stored.get("url")}
    file |= {key: stored.get(key) for key in ("filename", "mime_type")}
    return part.with_extra({_KIND: "remote_file", "value": without_blanks(file)})


def _value_of(result: TurnPart) -> Any:
    value = result.stored.get("value")
    if result.content and not text_repeats_value(result):
        value = shown_text(result)
    if result.stored.get("is_error") and not _is_error(value):
        message = value if isinstance(value, str) else shown_text(result)
        return {"error": True, "type": "ToolError", "message": message}
    return value


def _write_call(call: TurnPart, output: Output) -> Json:
    body = {"name": call.stored["name"] or "", "arguments": object_arguments(call, output)}
    return call.with_extra({"id": call.id} | body if call.id else body)


def _write_usage(turn: Turn, model: object) -> Json:
    offsets = get_as(turn.hints, "count_offsets", dict)
    absent = get_as(turn.hints, "absent_counts", list)
    counts = _providers_counts(turn.stored["usage"], model)
    counts = {key: max(0, count + get_as(offsets, key, int)) for key, count in counts.items()}
    return {key: count for key, count in counts.items() if count or key not in absent}


FORMAT = LlmRb()
