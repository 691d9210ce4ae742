"""Converse requests and replies to stored dicts. A block is an object with one key."""

from typing import Any

from chatcodec.declarations import condition
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.providers.bedrock.file_formats import MIME_TYPES, name_for
from chatcodec.formats.providers.shared.replies import as_reply, billed, with_cost
from chatcodec.formats.shared.media import take_base64, text_as_base64
from chatcodec.formats.shared.nodes import Node, message_nodes
from chatcodec.formats.shared.stored_dicts import (
    add_hints,
    call_part,
    json_text,
    keep_extra,
    keep_order_of_results,
    listed_under,
    malformed_call,
    media_part,
    message_of_blocks,
    raw_part,
    role_of,
    text_part,
    texts_of,
    thinking_part,
)

NAME = "bedrock"
is_reply = condition(NAME, "@reply").holds

_REPLY_DETAILS = ("additionalModelResponseFields", "trace")


def read_conversation(value: Any) -> Conversation:
    if isinstance(value, dict) and is_reply(value):
        return Conversation([read_reply(Node(value))], is_reply=True)
    listed, parameters = message_nodes(value, "messages")
    system = _read_blocks(Node({"system": parameters.pop("system", None)}), "system", "system")
    messages: list[Json] = [{"role": "system", "content": system}] if system else []
    has_begun = False
    for node in listed:
        message = read_reply(node) if is_reply(node.value) else _read_message(node)
        if message["role"] == "system" and has_begun:
            add_hints(message, NAME, inline=True)
        elif message["role"] == "assistant" and not has_begun and len(listed) > 1:
            add_hints(message, NAME, opens=True)
        has_begun |= message["role"] != "system"
        messages.append(message)
    return Conversation(messages, parameters)


def read_reply(reply: Node) -> Json:
    body = reply.child("output").child("message", required=True)
    parts, usage = _read_blocks(body, "content", "assistant"), reply.child("usage")
    extras = billed(reply, "serviceTier") | billed(usage, "cacheDetails")
    return as_reply(
        {"role": "assistant", "content": parts},
        NAME,
        {key: reply.take(key) for key in _REPLY_DETAILS} | {"usage": extras},
        stop_reason=reply.optional("stopReason", str),
        usage=_read_usage(usage),
        annotations=listed_under(parts, NAME, "citations"),
    )


def _read_usage(usage: Node) -> Json | None:
    read, written = usage.count("cacheReadInputTokens"), usage.count("cacheWriteInputTokens")
    counts = {
        "input_tokens": usage.count("inputTokens") + read + written,
        "output_tokens": usage.count("outputTokens"),
        "cache_read_tokens": read,
        "cache_write_tokens": written,
        "total_tokens": usage.count("totalTokens"),
    }
    return with_cost(counts, usage)


def _read_message(node: Node) -> Json:
    role = role_of(node)
    return message_of_blocks(node, NAME, role, _read_blocks(node, "content", role))


def _read_blocks(owner: Node, key: str, role: str) -> list[Json]:
    parts: list[Json] = []
    can_be_marked = False
    for block in owner.items(key, "a block"):
        if can_be_marked and _is_cache_point(block.value):
            add_hints(parts[-1], NAME, cache_point=block.required("cachePoint", dict))
            can_be_marked = False
        else:
            parts.append(_read_block(block, role))
            can_be_marked = True
    keep_order_of_results(parts, NAME)
    # Only some models take a document in the turn of results, and this one did.
    ends = [at for at, part in enumerate(parts) if part["type"] == "tool_result"]
    for part in parts[ends[-1] :] if ends else ():
        if part["type"] == "document":
            add_hints(part, NAME, after_results=True)
    texts = [part for part in parts if part["type"] == "text"]
    if role == "user" and any(part["text"].strip() for part in texts):
        # Bedrock takes whitespace between a user's other texts.
        for part in texts:
            if part["text"].isspace():
                add_hints(part, NAME, is_separator=True)
    return parts


def _is_cache_point(block: Json) -> bool:
    return [key for key, value in block.items() if value is not None] == ["cachePoint"]


def _read_block(block: Node, role: str) -> Json:
    if block.has("toolUse"):
        return _read_call(block)
    # A result inside the assistant's turn is that of a tool which the server ran.
    if block.has("toolResult") and role != "assistant":
        return _read_result(block)
    if block.has("reasoningContent"):
        return _read_thinking(block)
    if block.has("citationsContent"):
        cited = Node(block.take("citationsContent"), (*block.path, "citationsContent"))
        text = "".join(texts_of(cited.value.get("content")))
        if cited.value.get("content") == [{"text": text}]:
            cited.drop("content")
        return keep_extra(text_part(text), NAME, cited.rest(), cited=True)
    if block.has("guardContent") and (guard := block.child("guardContent")).has("text"):
        text = guard.child("text").required("text", str)
        return keep_extra(text_part(text), NAME, block.rest(), guarded=True)
    return _read_content(block)


def _read_content(block: Node) -> Json:
    if block.has("text"):
        return keep_extra(text_part(block.required("text", str)), NAME, block.rest())
    kind = next((kind for kind in MIME_TYPES if block.has(kind)), None)
    return raw_part(NAME, block.value) if kind is None else _read_media(block, kind)


def _read_media(block: Node, kind: str) -> Json:
    media = block.child(kind)
    format, source = media.optional("format", str), media.child("source", required=True)
    fields: Json = {"mime_type": MIME_TYPES[kind].get(format or "")}
    hints: Json = {}
    if source.has("bytes"):
        fields["data"] = take_base64(source, "bytes")
    elif source.has("s3Location"):
        fields["url"] = source.child("s3Location").required("uri", str)
    elif source.has("text") and kind == "document":
        fields["data"], hints["as_text"] = text_as_base64(source.required("text", str)), True
    elif source.has("content") and kind == "document":
        hints["blocks"] = source.take("content")
        fields["data"] = text_as_base64("\n".join(texts_of(hints["blocks"])))
    else:
        return raw_part(NAME, block.value)
    if kind == "document":
        fields["filename"] = media.optional("name", str)
        hints["underscores"] = "_" in (fields["filename"] or "")
    if format is None:
        hints["no_format"] = True
    elif format != name_for(kind, fields["mime_type"]):
        hints["format"] = format
    return media_part(kind, fields, NAME, block.rest(), **hints)


def _read_thinking(block: Node) -> Json:
    reasoning = Node(block.take("reasoningContent"), (*block.path, "reasoningContent"))
    if reasoning.has("redactedContent"):
        payload = {"redactedContent": reasoning.required("redactedContent", str)}
        return keep_extra(thinking_part(""), NAME, payload | reasoning.rest())
    if not reasoning.has("reasoningText"):
        return raw_part(NAME, block.value)
    body = Node(reasoning.take("reasoningText"), (*reasoning.path, "reasoningText"))
    return keep_extra(thinking_part(body.optional("text", str)), NAME, body.rest(), mark=True)


def _read_call(block: Node) -> Json:
    if not isinstance(block.value["toolUse"], dict):
        return malformed_call(block.value["toolUse"])
    use = block.child("toolUse")
    if use.value.get("type") == "server_tool_use":
        return raw_part(NAME, block.value)
    if use.value.get("type") == "tool_use":
        use.drop("type")
    call = call_part(use.take("toolUseId"), use.take("name"), use.take("input"), use.value)
    return keep_extra(call, NAME, block.rest())


def _read_result(block: Node) -> Json:
    body = block.child("toolResult")
    result: Json = {"type": "tool_result", "id": body.identifier("toolUseId"), "content": []}
    if body.value.get("status") == "error":
        result["is_error"] = body.take("status") == "error"
    items = list(body.items("content", "a block"))
    value_at = None
    for position, item in enumerate(items):
        if item.value.keys() != {"json"}:
            result["content"].append(_read_content(item))
        elif item.has("json") and "value" not in result:
            result["value"] = item.take("json")
            is_default = isinstance(result["value"], dict) and position == len(items) - 1
            value_at = None if is_default else position
        else:
            text = text_part(json_text(item.take("json")))
            result["content"].append(keep_extra(text, NAME, {}, json=True))
    return keep_extra(result, NAME, block.rest(), value_at=value_at)
