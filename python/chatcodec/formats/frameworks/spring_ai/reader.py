"""Reads Spring AI's three variants (parts, Jackson, Redis) as stored dicts."""

from typing import Any

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.errors import DecodeError
from chatcodec.formats.frameworks.shared.ids import placeholder_id
from chatcodec.formats.frameworks.shared.stored_dicts import (
    is_unlabelled,
    named_call,
    provider_named,
    with_redaction,
    with_signature,
)
from chatcodec.formats.frameworks.spring_ai.media import JACKSON, NAME, REDIS, read_media
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.stored_dicts import (
    any_call,
    calls_in,
    keep_extra,
    objects_in,
    raw_part,
    text_part,
    thinking_part,
)

__all__ = ["NAME", "TYPES", "getters_of", "read_message"]

TYPES = ("SYSTEM", "USER", "ASSISTANT", "TOOL")

_LAST_MILLISECOND = 253_402_300_799_999  # Of the year 9999.


def read_message(node: Node) -> Json:
    is_document = node.has("type") and not node.has("messageType")
    key = "type" if is_document else "messageType"
    message_type = node.required(key, str).upper()
    if message_type not in TYPES:
        raise node.error("expected SYSTEM, USER, ASSISTANT or TOOL, found another type", key)
    role = message_type.lower()
    metadata = dict(node.optional("metadata", dict) or {})
    if get_as(metadata, "messageType", str).upper() == message_type:
        del metadata["messageType"]
    hints: Json = {}
    if node.has("parts") and not is_document:
        parts = [_read_part(part) for part in node.items("parts", "a part")]
        getters = getters_of(node.value["parts"])
        hints["repeats"] = [key for key in getters if node.value.get(key, ...) == getters[key]]
        node.drop(*hints["repeats"])
    else:
        hints["spelling"] = REDIS if is_document else JACKSON
        parts = _read_older(node, role, hints)
    message = {
        "id": _take_id(node) if is_document else None,
        "role": role,
        "content": parts,
        "metadata": metadata,
        "stop_reason": get_as(metadata, "finishReason", str) or None,
    }
    return keep_extra(message, NAME, node.rest(), unlabelled=is_unlabelled(parts), **hints)


def getters_of(parts: list[Any]) -> Json:
    """The getters' values that Jackson dumps with a message's parts. They only repeat them."""

    def of_type(kind: str, among: Any = parts) -> list[Json]:
        return [part for part in objects_in(among) if part.get("type") == kind]

    def text_in(among: Any) -> str | None:
        texts = [get_as(part, "text", str) for part in of_type("text", among)]
        return "".join(texts) if texts else None

    responses = [
        {
            "id": part.get("id"),
            "name": part.get("name"),
            "responseData": text_in(part.get("content")),
        }
        for part in of_type("tool_result")
    ]
    return {
        "text": text_in(parts) or ("" if parts else None),
        "media": [part.get("media") for part in of_type("media")],
        "toolCalls": [part.get("toolCall") for part in of_type("tool_call")],
        "responses": responses,
        "results": of_type("tool_result"),
        "reasoning": of_type("reasoning"),
    }


def _take_id(node: Node) -> str:
    moment = node.value.get("timestamp")
    if type(moment) is not int or not 0 <= moment <= _LAST_MILLISECOND:
        return placeholder_id()
    node.drop("timestamp")
    return current_backend.uuid7_at(moment)


def _read_older(node: Node, role: str, hints: Json) -> list[Json]:
    variant = hints["spelling"]
    if variant == JACKSON and "content" in node.value and not node.has("text"):
        text, hints["text_keys"] = node.optional("content", str), ["content"]
    else:
        text = node.optional("content" if variant == REDIS else "text", str)
        if text and variant == JACKSON and node.value.get("content") == text:
            node.drop("content")
            hints["text_keys"] = ["text", "content"]
    responses = node.items("toolResponses" if variant == REDIS else "responses", "a response")
    parts = [
        *(read_media(media, media, variant) for media in node.items("media")),
        *calls_in(node, "toolCalls", lambda call: _read_call(call, call)),
        *map(_read_response, responses),
    ]
    has_text = text or (text is not None and not parts and role != "tool")
    return [text_part(text or ""), *parts] if has_text else parts


def _read_response(node: Node) -> Json:
    result = _result(node) | {"content": node.optional("responseData", str)}
    return keep_extra(result, NAME, node.rest())


def _result(node: Node) -> Json:
    return {"type": "tool_result", "id": node.identifier("id"), "name": node.optional("name", str)}


def _read_call(owner: Node, call: Node) -> Json:
    if call.value.get("type") == "function":
        call.drop("type")
    name = call.optional("name", str) or ""
    return keep_extra(
        named_call(call.identifier("id"), name, call.take("arguments")), NAME, owner.rest()
    )


def _read_part(node: Node, in_result: bool = False) -> Json:
    kind = node.required("type", str)
    if kind == "text":
        part = keep_extra(text_part(node.optional("text", str) or ""), NAME, node.rest())
    elif kind == "media":
        return read_media(node, node.child("media", required=True), "")
    elif kind == "unknown":
        return _read_unknown(node)
    elif in_result or kind not in ("reasoning", "tool_call", "tool_result"):
        return raw_part(NAME, node.value)
    elif kind == "reasoning":
        is_summary = not node.has("text") and node.has("summary")
        text = node.optional("summary" if is_summary else "text", str)
        part = keep_extra(thinking_part(text), NAME, node.rest(), summary=is_summary)
    elif kind == "tool_call":
        part = any_call(
            lambda _: _read_call(node, node.child("toolCall")), node.value.get("toolCall")
        )
    else:
        content = [_read_part(item, in_result=True) for item in node.items("content", "a part")]
        result = _result(node) | {"content": content, "is_error": node.optional("isError", bool)}
        return keep_extra(result, NAME, node.rest())
    payload = get_as(node.value, "payload", dict)
    record = with_redaction if node.value.get("redacted") else with_signature
    return record(part, provider_named(payload.get("provider")), payload.get("data"))


def _read_unknown(node: Node) -> Json:
    """A provider's block, which can go back to that provider too."""
    provider = provider_named(node.value.get("provider"))
    try:
        data = current_backend.decode_json(text_to_utf8(get_as(node.value, "rawJson", str)))
    except DecodeError:
        data = None
    # Spring's name for OpenAI does not say which of its two formats the block is in.
    if provider in (None, "openai-responses") or not isinstance(data, dict):
        return raw_part(NAME, node.value)
    node.drop("rawJson")
    return keep_extra(raw_part(provider or NAME, data), NAME, node.rest())
