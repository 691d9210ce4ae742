"""The message lists of Loom, a Go framework."""

from typing import Any

from chatcodec.declarations import FORMATS
from chatcodec.errors import Path
from chatcodec.formats.frameworks.shared.ids import given_id, placeholder_id
from chatcodec.formats.frameworks.shared.state import ListFramework
from chatcodec.formats.frameworks.shared.stored_dicts import (
    framework_media,
    is_unlabelled,
    named_call,
    stored_role,
    with_signature,
)
from chatcodec.formats.frameworks.shared.turns import (
    label_calls,
    lose_name,
    plain_role,
    shown_parts,
    split_results,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import (
    MEDIA_TYPES,
    mime_type_of,
    source_of_url,
    take_base64,
    url_of,
)
from chatcodec.formats.shared.nodes import Node, get_as, item_path, mismatch, without_blanks
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import (
    add_hints,
    any_call,
    keep_extra,
    raw_part,
    text_part,
    thinking_part,
)
from chatcodec.formats.shared.tool_payloads import object_arguments
from chatcodec.formats.shared.turns import Turn, TurnPart
from chatcodec.history import MessageList

NAME = "loom"

_ROLES = ("system", "user", "assistant", "tool")
_TOKENS = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read_tokens",
    "cache_write": "cache_write_tokens",
    "reasoning": "reasoning_tokens",
}
_FLAT_TOKENS = {
    "prompt_tokens": "input_tokens",
    "completion_tokens": "output_tokens",
    "cached_prompt_tokens": "cache_read_tokens",
    "cache_write_tokens": "cache_write_tokens",
    "reasoning_tokens": "reasoning_tokens",
}


class Loom(ListFramework):
    name = NAME
    default_key = "history"

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        return [_read_message(_node(item, item_path(path, at))) for at, item in enumerate(items)]

    def write(self, messages: MessageList, output: Output) -> list[Json]:
        turns = self.prepare(messages, output)
        label_calls(turns)
        return [_write_message(turn, output) for turn in split_results(turns)]


def _node(value: Any, path: Path) -> Node:
    """A `Node` with keys in lower case, since Go matches keys in any case."""
    node = Node(value, path)
    if all(map(str.islower, node.value)):
        return node
    return Node({key.lower(): item for key, item in node.value.items()}, path)


def _read_message(node: Node) -> Json:
    role = stored_role(node.required("role", str))
    if role not in _ROLES:
        raise node.error("expected system, user, assistant or tool, found another role", "role")
    parts = _read_blocks(node, in_result=role == "tool")
    if role == "tool":
        result = {
            "type": "tool_result",
            "id": node.identifier("tool_call_id"),
            "name": node.optional("name", str) or None,
            "value": node.take("structured_content"),
            "content": parts,
            "is_error": node.optional("is_error", bool),
        }
        # Without this hint, the writer would add the value as text content.
        is_silent = result["value"] is not None and not parts
        parts = [keep_extra(result, NAME, {}, no_content=is_silent)]
    message: Json = {
        "id": node.identifier("id") or placeholder_id(),
        "role": role,
        "content": parts,
        "metadata": node.optional("metadata", dict),
    }
    hints: Json = {"unlabelled": is_unlabelled(parts)}
    if role == "assistant":
        hints["unfinished"] = not node.optional("done", bool)
        message["stop_reason"] = node.optional("done_reason", str) or None
        if node.has("metrics"):
            message["usage"] = _read_metrics(node.child("metrics"), hints)
    extensions = node.optional("extensions", dict) or {}
    # A Loom extension that has a format's name would be mistaken for that format's.
    clashing = {key: value for key, value in extensions.items() if key in FORMATS}
    keep_extra(message, NAME, node.rest() | without_blanks({"extensions": clashing}), **hints)
    others = {key: value for key, value in extensions.items() if key not in FORMATS}
    return message | {"extensions": others | message.get("extensions", {})}


def _read_blocks(node: Node, in_result: bool) -> list[Json]:
    content, path = node.take("content"), (*node.path, "content")
    if isinstance(content, str):
        return [text_part(content)]
    if not isinstance(content, list | None):
        raise mismatch("an array", content, path)
    parts = []
    calls = 0
    for index, item in enumerate(content or ()):
        block = _node(item, (*path, index))
        part = _read_block(block, in_result, calls)
        extras = get_as(block.value, "extras", dict)
        if part["type"] != "raw":
            with_signature(part, "gemini", extras.get("thought_signature"))
        calls += part["type"] == "tool_call"
        parts.append(part)
    return parts


def _read_block(node: Node, in_result: bool, earlier_calls: int) -> Json:
    kind = node.required("kind", str)
    if kind == "text":
        return keep_extra(text_part(node.optional("text", str) or ""), NAME, node.rest())
    if kind in MEDIA_TYPES:
        return _read_media(node, kind)
    if kind == "thinking" and not in_result:
        return keep_extra(thinking_part(node.optional("thinking", str)), NAME, node.rest())
    if kind == "tool_call" and not in_result:
        return any_call(lambda _: _read_call(node, earlier_calls), node.value)
    return raw_part(NAME, node.value)


def _read_call(node: Node, earlier_calls: int) -> Json:
    name, arguments = node.optional("name", str) or "", node.optional("args", dict)
    call, index = named_call(node.identifier("id"), name, arguments), node.count("index")
    return keep_extra(call, NAME, node.rest(), index=None if index == earlier_calls else index)


def _read_media(node: Node, kind: str) -> Json:
    mime_type = node.optional("mime_type", str) or None
    if node.value.get("data"):
        source = {"data": take_base64(node, "data"), "mime_type": mime_type}
        return framework_media(kind, source, NAME, node.rest(), untyped=mime_type is None)
    url = node.optional("url", str)
    if not url:
        return raw_part(NAME, node.value)
    source = source_of_url(url)
    part = framework_media(kind, {"mime_type": mime_type} | source, NAME, node.rest())
    if "data" in source:
        add_hints(part, NAME, data_url=without_blanks({"mime_type": mime_type}))
    return part


def _read_metrics(node: Node, hints: Json) -> Json:
    is_flat = not any(map(node.has, ("tokens", "cost", "timing")))
    tokens, names = (node, _FLAT_TOKENS) if is_flat else (node.child("tokens"), _TOKENS)
    usage = {ours: tokens.count(theirs) for theirs, ours in names.items()}
    usage["total_tokens"] = node.count("total_tokens")
    cost, is_priced = node.count("total_cost"), node.optional("priced", bool)
    if cost or is_priced:
        usage["cost_nano_usd"] = cost
    hints["flat_metrics"] = is_flat
    hints["unpriced"] = bool(cost) and not is_priced
    hints["no_total"] = not usage["total_tokens"] and any(usage[key] for key in names.values())
    return usage


def _write_message(turn: Turn, output: Output) -> Json:
    lose_name(turn, output)
    stored, role = turn.stored, plain_role(turn, output)
    extensions = {k: v for k, v in stored.get("extensions", {}).items() if k not in FORMATS}
    message = {"role": role, "id": given_id(turn) or ""}
    message |= without_blanks({"metadata": stored.get("metadata"), "extensions": extensions})
    if role == "tool":
        return turn.with_extra(message | _write_result(turn.parts[0], output))
    body: Json = {"content": _write_blocks(turn.parts, output)}
    if role == "assistant":
        if "usage" in stored:
            body["metrics"] = _write_metrics(stored["usage"], turn)
        body["done"] = not turn.hints.get("unfinished")
        body |= without_blanks({"done_reason": stored.get("stop_reason")})
    return turn.with_extra(message | body)


def _write_result(result: TurnPart, output: Output) -> Json:
    stored = result.stored
    value = stored.get("value")
    is_shown = result.content or result.hints.get("no_content")
    written = {
        "tool_call_id": result.id or "",
        "name": stored.get("name") or "",
        "content": _write_blocks(result.content if is_shown else shown_parts(result), output),
    }
    written |= without_blanks({"is_error": stored.get("is_error")})
    return written if value is None else written | {"structured_content": value}


def _write_blocks(parts: list[TurnPart], output: Output) -> list[Json]:
    blocks = []
    calls = 0
    for part in parts:
        if part.kind == "raw":
            blocks.append(part.stored["data"])
            continue
        if part.kind == "tool_call":
            index = part.hints.get("index", calls)
            body = {"id": part.id or "", "name": part.stored["name"] or ""}
            body |= without_blanks({"index": index or None, "args": object_arguments(part, output)})
            calls += 1
        else:
            body = _write_media(part) if part.is_media else {part.kind: part.text}
        blocks.append(part.with_extra({"kind": part.kind} | body))
    return blocks


def _write_media(media: TurnPart) -> Json:
    stored = media.stored
    if "url" in stored:
        return without_blanks({"mime_type": stored.get("mime_type"), "url": stored["url"]})
    if "data_url" in media.hints:
        return get_as(media.hints, "data_url", dict) | {"url": url_of(stored)}
    mime_type = stored.get("mime_type") if media.hints.get("untyped") else mime_type_of(stored)
    return without_blanks({"data": stored["data"], "mime_type": mime_type})


def _write_metrics(usage: Json, turn: Turn) -> Json:
    hints = turn.hints
    total = None if hints.get("no_total") else usage.get("total_tokens")
    metrics = without_blanks(
        {"total_tokens": total, "total_cost": usage.get("cost_nano_usd") or None}
    )
    names = _FLAT_TOKENS if hints.get("flat_metrics") else _TOKENS
    tokens = {theirs: usage[ours] for theirs, ours in names.items() if ours in usage}
    metrics |= tokens if names is _FLAT_TOKENS else {"tokens": tokens, "cost": {}, "timing": {}}
    if "cost_nano_usd" in usage and not hints.get("unpriced"):
        metrics["priced"] = True
    return metrics


FORMAT = Loom()
