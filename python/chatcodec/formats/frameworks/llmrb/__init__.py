"""What llm.rb's `Context#save` writes, in schemas 1 and 2."""

import re
from collections.abc import Iterator
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.frameworks.shared.framework import Framework
from chatcodec.formats.frameworks.shared.ids import given_id, stand_in_id, time_in
from chatcodec.formats.frameworks.shared.stored_dicts import (
    held_media,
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
    sections,
    shown_text,
    source_role,
    text_spells_value,
    with_media_after_results,
)
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.media import kind_of, mime_type_of, source_of_url, url_of
from chatcodec.formats.shared.nodes import Node, message_nodes, mismatch, noted, without_blanks
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import (
    calls_in,
    kept,
    raw_part,
    spelled_role,
    text_part,
    uncased,
)
from chatcodec.formats.shared.tool_payloads import object_arguments
from chatcodec.formats.shared.turns import Piece, Turn
from chatcodec.history import MessageList
from chatcodec.message.usage import COUNTS

NAME = "llmrb"

_KIND = "__llm_kind__"
_SCHEMAS = (1, 2)
# Anthropic's and Bedrock's own model names. A gateway's have a slash, and OpenAI's way to count.
_COUNTS_CACHE_APART = re.compile(r"claude|(arn:.*[/:])?([a-z-]+\.)?(anthropic|amazon)\.")
_DEEPEST_CONTENT = 100


class LlmRb(Framework):
    name = NAME

    def read(self, value: Any) -> Conversation:
        items, beside = message_nodes(value, "messages")
        version = beside.get("schema_version", 2)
        if type(version) not in (int, float):
            raise mismatch("schema 1 or 2", version, ("schema_version",))
        if version not in _SCHEMAS:
            raise Node(value).error("expected schema 1 or 2, found another", "schema_version")
        return Conversation([_read_message(node, beside.get("model")) for node in items], beside)

    def write(self, messages: MessageList, output: Output) -> Json:
        turns = self.prepare(messages, output)
        label_calls(turns)
        envelope = _envelope(turns, noted(messages.metadata, NAME, dict))
        split = [
            section
            for turn in turns
            for section in (sections([turn], results_together=True) if _splits(turn) else [turn])
        ]
        written = [
            _write_message(turn, envelope, output) for turn in with_media_after_results(split)
        ]
        return envelope | {"messages": written}

    def lines(self, written: Any, output: Output) -> list[Any]:
        """With the role first, since a plain line could else be taken for one of ours."""
        return [{"role": message["role"]} | message for message in written["messages"]]

    def refusal_of(self, media: Piece) -> str | None:
        stored = media.stored
        if "path" in stored or "file_id" in stored or media.kind == "image" or media.is_own:
            return None
        return "audio, video or a document that is not a file"


def _read_message(node: Node, model: object) -> Json:
    role, message_id = uncased(spelled_role(node)), node.identifier("id")
    parts: list[Json] = []
    content = node.take("content")
    shape = _read_content(content, (*node.path, "content"), parts) if content is not None else None
    calls = calls_in(node, "tools", _read_call)
    if calls and content == "":
        parts = []
    has_result = any(part["type"] == "tool_result" for part in parts)
    is_usual = shape == [0] * len(parts) or not isinstance(content, list | dict)
    message: Json = {
        "id": message_id or stand_in_id(),
        "role": role,
        "content": parts + calls,
        "reasoning_content": node.optional("reasoning_content", str),
        "compaction": bool(node.take("compaction")),
        "instructions": bool(node.take("instructions")),
    }
    usage_form: Json = {}
    if node.has("usage") and stored_role(role) == "assistant":
        message["usage"], usage_form = _read_usage(node.child("usage"), model)
    return kept(
        message,
        NAME,
        node.rest(),
        role=role_note(role, has_result),
        nesting=None if is_usual else shape,
        unlabelled=is_unlabelled(parts + calls),
        **usage_form,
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
        return held_media("image", source_of_url(node.required("value", str)), NAME, node.rest())
    if kind == "local_file":
        source = {"path": node.required("path", str)}
        return held_media(kind_of(mime_type_of(source)), source, NAME, node.rest())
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
    return kept(result, NAME, node.rest())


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
    return held_media(kind_of(mime_type_of(source)), source, NAME, node.rest(), remote=True)


def _read_call(node: Node) -> Json:
    call = named_call(node.identifier("id"), node.required("name", str), node.take("arguments"))
    return with_signature(kept(call, NAME, node.rest()), "gemini", node.value.get("signature"))


def _read_usage(node: Node, model: object) -> tuple[Json, Json]:
    """The counts, which are the provider's own, as ours; and what it takes to undo that."""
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
    usual = _providers_counts(counts, model)
    return counts, {
        "count_offsets": {
            key: given[key] - usual[key] for key in given if given[key] != usual[key]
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


def _envelope(turns: list[Turn], beside: Json) -> Json:
    if beside:
        version = 1 if beside.get("schema_version") == 1 else 2
        return {"schema_version": version} | {k: beside[k] for k in ("model",) if k in beside}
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
    """llm.rb drops whatever stands beside a return. Only what it saved that way stays so."""
    if not turn.of_kind("tool_result"):
        return False
    is_as_saved = turn.is_own or not any("content" in piece.stored for piece in turn.pieces)
    return turn.role == "assistant" or not is_as_saved


def _write_message(turn: Turn, envelope: Json, output: Output) -> Json:
    lose_name(turn, output)
    stored, is_current = turn.stored, envelope["schema_version"] == 2
    items = [_write_item(p) for p in turn.pieces if p.kind not in ("thinking", "tool_call")]
    calls = [_write_call(call, output) for call in turn.of_kind("tool_call")]
    message = {
        "id": stored.get("id") if is_current else given_id(turn),
        "role": source_role(turn),
        "content": _spell_content(items, turn.form.get("nesting")),
        "reasoning_content": joined_thinking(turn),
        "compaction": stored.get("compaction"),
        "instructions": stored.get("instructions"),
        "tools": calls or None,
        "usage": _write_usage(turn, envelope.get("model")) if "usage" in stored else None,
    }
    if not calls:
        turn.wire.pop("original_tool_calls", None)
    message = turn.onto({key: value for key, value in message.items() if value is not None})
    message.setdefault("content", None)
    return message


def _spell_content(items: list[Any], nesting: Any) -> Any:
    if nesting is not None and _size(nesting) == len(items):
        return _nested(nesting, iter(items))
    return items[0] if len(items) == 1 and isinstance(items[0], str) else items or None


def _size(nesting: Any) -> int:
    return sum(map(_size, nesting)) if isinstance(nesting, list) else 1


def _nested(nesting: Any, items: Iterator[Any]) -> Any:
    return [_nested(inner, items) for inner in nesting] if type(nesting) is list else next(items)


def _write_item(piece: Piece) -> Any:
    stored = piece.stored
    if piece.kind == "text":
        return piece.text
    if piece.kind == "raw":
        return stored["data"]
    if piece.kind == "tool_result":
        return piece.onto({"id": piece.id, "name": stored.get("name"), "value": _value_of(piece)})
    if "path" in stored:
        return piece.onto({_KIND: "local_file", "path": stored["path"]})
    if "data" in stored or ("url" in stored and not piece.form.get("remote")):
        return piece.onto({_KIND: "image_url", "value": url_of(stored)})
    file = {"file?": not piece.is_own, "id": stored.get("file_id"), "uri": stored.get("url")}
    file |= {key: stored.get(key) for key in ("filename", "mime_type")}
    return piece.onto({_KIND: "remote_file", "value": without_blanks(file)})


def _value_of(result: Piece) -> Any:
    value = result.stored.get("value")
    if result.content and not text_spells_value(result):
        value = shown_text(result)
    if result.stored.get("is_error") and not _is_error(value):
        message = value if isinstance(value, str) else shown_text(result)
        return {"error": True, "type": "ToolError", "message": message}
    return value


def _write_call(call: Piece, output: Output) -> Json:
    body = {"name": call.stored["name"] or "", "arguments": object_arguments(call, output)}
    return call.onto({"id": call.id} | body if call.id else body)


def _write_usage(turn: Turn, model: object) -> Json:
    offsets = noted(turn.form, "count_offsets", dict)
    absent = noted(turn.form, "absent_counts", list)
    counts = _providers_counts(turn.stored["usage"], model)
    counts = {key: max(0, count + noted(offsets, key, int)) for key, count in counts.items()}
    return {key: count for key, count in counts.items() if count or key not in absent}


FORMAT = LlmRb()
