"""Anthropic's requests and replies to stored dicts."""

from collections.abc import Callable
from functools import cache
from typing import Any

from chatcodec.declarations import condition
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.providers.anthropic.declined import has_handover, set_aside_declined
from chatcodec.formats.providers.shared.replies import (
    as_reply,
    billed,
    count_each_reply_once,
    with_cost,
)
from chatcodec.formats.shared.media import take_base64, text_as_base64
from chatcodec.formats.shared.nodes import Node, get_as, message_nodes, mismatch, nodes
from chatcodec.formats.shared.stored_dicts import (
    add_hints,
    call_part,
    keep_extra,
    listed_under,
    media_part,
    message_of_blocks,
    objects_in,
    raw_part,
    role_of,
    text_part,
    texts_of,
    thinking_part,
)
from chatcodec.formats.streaming import provider_error
from chatcodec.history.billing import billed_apart

NAME = "anthropic"
is_reply = condition(NAME, "@reply").holds

_COUNTS = (
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "input_tokens",
    "output_tokens",
)
_BILLED = ("cache_creation", "server_tool_use", "service_tier", "speed")
_REPLY_DETAILS = ("id", "stop_sequence", "stop_details", "container", "context_management")


def read_conversation(value: Any) -> Conversation:
    if isinstance(value, dict) and value.get("type") == "error":
        raise provider_error(NAME, value.get("error"))
    if isinstance(value, dict) and is_reply(value):
        return Conversation([read_reply(Node(value))], is_reply=True)
    listed, parameters = message_nodes(value, "messages")
    system = _read_blocks(Node({"system": parameters.pop("system", None)}), "system")
    messages = [{"role": "system", "content": system}] if system else []
    has_begun = False
    answered = cache(lambda: _answered_ids(listed))
    for node in listed:
        message = (read_reply if is_reply(node.value) else _read_message)(node, answered)
        is_prompt = message["role"] == "system" and not has_begun
        if message["role"] == "system" and not (is_prompt and _fits_the_prompt(message)):
            add_hints(message, NAME, inline=True)
        has_begun |= message["role"] != "system"
        messages.append(message)
    ends_in_prefill = listed and messages[-1]["role"] == "assistant" and not messages[-1]["content"]
    if ends_in_prefill and not is_reply(listed[-1].value):
        add_hints(messages[-1], NAME, prefill=True)
    count_each_reply_once(messages, NAME, "id")
    return Conversation(messages, parameters)


def read_reply(reply: Node, answered: Callable[[], set[str]] = set) -> Json:
    """`answered` gives the ids of the calls that have a result in the same conversation."""
    parts, usage = _read_content(reply, answered), reply.child("usage")
    steps = list(usage.items("iterations"))
    apart = [steps[at] for at in billed_apart([step.value for step in steps])]
    extras = billed(usage, *_BILLED, "iterations") if apart else billed(usage, *_BILLED)
    return as_reply(
        {"role": "assistant", "content": parts},
        NAME,
        {key: reply.take(key) for key in _REPLY_DETAILS} | {"usage": extras},
        model=reply.optional("model", str),
        stop_reason=reply.optional("stop_reason", str),
        usage=_read_usage(usage, apart),
        annotations=listed_under(parts, NAME, "citations"),
    )


def _read_usage(usage: Node, apart: list[Node]) -> Json | None:
    steps = [usage, *apart]
    read, written, given, made = (sum(step.count(key) for step in steps) for key in _COUNTS)
    counts = {
        "input_tokens": given + read + written,
        "output_tokens": made,
        "reasoning_tokens": usage.child("output_tokens_details").count("thinking_tokens"),
        "cache_read_tokens": read,
        "cache_write_tokens": written,
    }
    return with_cost(counts, usage)


def _fits_the_prompt(message: Json) -> bool:
    is_all_text = all(part["type"] == "text" for part in message["content"])
    return is_all_text and "extensions" not in message


def _read_message(node: Node, answered: Callable[[], set[str]]) -> Json:
    role, parts = role_of(node), _read_content(node, answered)
    if node.value.get("type") == "message":
        node.drop("type")
    return message_of_blocks(node, NAME, role, parts)


def _read_content(message: Node, answered: Callable[[], set[str]]) -> list[Json]:
    parts = _read_blocks(message, "content")
    if len(parts) > 1 and has_handover(parts):
        set_aside_declined(parts, message.value["content"], NAME, answered())
    return parts


def _answered_ids(messages: list[Node]) -> set[str]:
    blocks = (block for node in messages for block in objects_in(node.value.get("content")))
    return {get_as(block, "tool_use_id", str) for block in blocks} - {""}


def _read_blocks(owner: Node, key: str, in_result: bool = False) -> list[Json]:
    content, path = owner.take(key), (*owner.path, key)
    if isinstance(content, str):
        return [text_part(content)] if content or in_result else []
    if not isinstance(content, list | None):
        raise mismatch("a string or an array", content, path)
    return [_read_block(block, in_result) for block in nodes(content or [], path, "a block")]


def _read_block(block: Node, in_result: bool) -> Json:
    kind = block.required("type", str)
    if kind == "text":
        # What the SDK's `parse` helper adds repeats the text.
        block.drop("parsed_output")
        return keep_extra(text_part(block.required("text", str)), NAME, block.rest())
    if kind in ("image", "document"):
        return _read_media(block, kind)
    if in_result:
        return raw_part(NAME, block.value)
    if kind == "thinking":
        return keep_extra(
            thinking_part(block.optional("thinking", str)), NAME, block.rest(), mark=True
        )
    if kind == "redacted_thinking":
        data = block.required("data", str)
        return keep_extra(thinking_part(""), NAME, {"data": data} | block.rest())
    if kind == "tool_use":
        call = call_part(block.take("id"), block.take("name"), block.take("input"), block.value)
        return keep_extra(call, NAME, block.rest())
    if kind == "tool_result":
        result = {
            "type": "tool_result",
            "id": block.identifier("tool_use_id"),
            "content": _read_blocks(block, "content", in_result=True),
            "is_error": block.optional("is_error", bool) or block.value.get("status") == "failed",
        }
        return keep_extra(result, NAME, block.rest())
    return raw_part(NAME, block.value)


def _read_media(block: Node, kind: str) -> Json:
    source = block.child("source", required=True)
    source_type, blocks = source.required("type", str), None
    fields: Json
    if source_type == "base64":
        fields = {"data": take_base64(source, "data")}
        fields["mime_type"] = source.optional("media_type", str)
    elif source_type == "url":
        fields = {"url": source.required("url", str)}
    elif source_type == "file":
        fields = {"file_id": source.required("file_id", str)}
    elif source_type == "text" and kind == "document":
        fields = {"data": text_as_base64(source.required("data", str))}
        fields["mime_type"] = source.optional("media_type", str) or "text/plain"
    elif source_type == "content" and kind == "document":
        blocks = source.take("content")
        fields = {"data": text_as_base64("\n".join(texts_of(blocks))), "mime_type": "text/plain"}
    else:
        return raw_part(NAME, block.value)
    if kind == "document":
        fields["filename"] = block.optional("title", str) or None
    return media_part(kind, fields, NAME, block.rest(), blocks=blocks)
