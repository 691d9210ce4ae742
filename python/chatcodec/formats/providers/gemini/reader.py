"""Gemini's requests and replies to stored dicts. Keys may be in camel case or snake case."""

import re
from typing import Any

from chatcodec.declarations import condition
from chatcodec.errors import Path
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.providers.shared.replies import as_reply, billed, count_each_reply_once
from chatcodec.formats.shared.media import kind_of, mime_type_of, owner_of_url, take_base64
from chatcodec.formats.shared.nodes import Node, item_path, mismatch, split_envelope
from chatcodec.formats.shared.stored_dicts import (
    add_hints,
    call_part,
    id_of,
    keep_extra,
    keep_order_of_results,
    malformed_call,
    raw_part,
    text_part,
    thinking_part,
    uncased,
)
from chatcodec.formats.shared.timestamps import id_at
from chatcodec.formats.streaming import provider_error

NAME = "gemini"
is_reply = condition(NAME, "@reply").holds

_BILLED = (
    *("promptTokensDetails", "candidatesTokensDetails", "cacheTokensDetails"),
    *("toolUsePromptTokensDetails", "serviceTier", "trafficType"),
)
_KNOWN_KEYS = (
    *("systemInstruction", "inlineData", "fileData", "mimeType", "fileUri", "functionCall"),
    *("functionResponse", "thoughtSignature", "videoMetadata", "partialArgs", "willContinue"),
    *("jsonPath", "stringValue", "numberValue", "boolValue", "nullValue"),
    *("finishReason", "finishMessage", "promptFeedback", "blockReason", "modelVersion"),
    *("responseId", "createTime", "groundingMetadata", "citationMetadata", "urlContextMetadata"),
    *("safetyRatings", "usageMetadata", "promptTokenCount", "candidatesTokenCount", "tokenCount"),
    *("thoughtsTokenCount", "toolUsePromptTokenCount", "cachedContentTokenCount"),
    "totalTokenCount",
    *_BILLED,
    *("functionDeclarations", "parametersJsonSchema"),
)
_CAMEL = {re.sub("[A-Z]", r"_\g<0>", key).lower(): key for key in _KNOWN_KEYS}
_ROLES = {"model": "assistant", "ai": "assistant", "function": "user", "tool": "user"}
_CITATIONS = ("groundingMetadata", "citationMetadata", "urlContextMetadata")
_VIDEO_SITES = re.compile(r"https?://(?:www\.|m\.)?(?:youtube\.com|youtu\.be)/")


def camel_keys(members: Json) -> Json:
    """The members, with the keys that the reader knows in camel case. Others are unchanged."""
    return {_CAMEL.get(key, key): value for key, value in members.items() if value is not None}


class CamelNode(Node):
    """A `Node` that takes either case. Paths in errors are in camel case."""

    __slots__ = ()

    def __init__(self, value: object, path: Path = (), wanted: str = "an object") -> None:
        super().__init__(camel_keys(value) if isinstance(value, dict) else value, path, wanted)


def read_conversation(value: Any) -> Conversation:
    if isinstance(value, dict) and value.keys() == {"error"}:
        raise provider_error(NAME, value["error"])
    if isinstance(value, dict) and is_reply(value):
        return Conversation([read_reply(CamelNode(value))], is_reply=True)
    if isinstance(value, dict) and isinstance(value.get("contents"), str | dict):
        value = value | {"contents": [value["contents"]]}
    items, path, parameters = split_envelope(value, "contents")
    messages = []
    for key in ("systemInstruction", "system_instruction"):
        if system := parameters.pop(key, None):
            messages.append(_read_system(system, (key,)))
    for index, item in enumerate(items):
        messages.append(_read_content(item, item_path(path, index)))
    count_each_reply_once(messages, NAME, "responseId")
    spoken = [message for message in messages if message["role"] != "system"]
    if len(spoken) > 1 and spoken[0]["role"] == "assistant":
        add_hints(spoken[0], NAME, opens=True)
    return Conversation(messages, parameters)


def read_reply(reply: Node) -> Json:
    first, *others = list(reply.items("candidates")) or [CamelNode({})]
    feedback, usage = reply.child("promptFeedback"), reply.child("usageMetadata")
    is_blocked = first.value.get("finishReason") not in ("STOP", "MAX_TOKENS")
    details = {
        "responseId": reply.take("responseId"),
        "finishMessage": first.take("finishMessage"),
        "promptFeedback": feedback.value,
        "safetyRatings": first.take("safetyRatings") if is_blocked else None,
        "usage": billed(usage, *_BILLED),
        "other_candidates": [other.value for other in others],
    }
    return as_reply(
        {"role": "assistant", "content": _read_parts(first.child("content"))},
        NAME,
        details,
        id=id_at(reply.take("createTime")),
        model=reply.optional("modelVersion", str),
        stop_reason=first.optional("finishReason", str) or feedback.optional("blockReason", str),
        usage=_read_usage(usage),
        annotations=[{key: first.value[key]} for key in _CITATIONS if first.value.get(key)],
    )


def _read_usage(usage: Node) -> Json | None:
    if not usage.value:
        return None
    given, made = _by_kind(usage, "promptTokensDetails"), _by_kind(usage, "candidatesTokensDetails")
    thoughts = usage.count("thoughtsTokenCount")
    return {
        "input_tokens": usage.count("promptTokenCount") + usage.count("toolUsePromptTokenCount"),
        "output_tokens": usage.count("candidatesTokenCount") + thoughts,
        "reasoning_tokens": thoughts,
        "input_audio_tokens": given.get("AUDIO"),
        "output_audio_tokens": made.get("AUDIO"),
        "input_image_tokens": given.get("IMAGE"),
        "cache_read_tokens": usage.count("cachedContentTokenCount"),
        "total_tokens": usage.count("totalTokenCount"),
    }


def _by_kind(usage: Node, key: str) -> dict[str | None, int]:
    return {item.optional("modality", str): item.count("tokenCount") for item in usage.items(key)}


def _read_system(value: Any, path: Path) -> Json:
    if isinstance(value, str | list):
        value = {"parts": value}
    node = CamelNode(value, path)
    if str(node.value.get("role")).lower() in ("user", "system"):
        node.drop("role")
    return keep_extra({"role": "system", "content": _read_parts(node, True)}, NAME, node.rest())


def _read_content(value: Any, path: Path) -> Json:
    if isinstance(value, str):
        return {"role": "user", "content": value}
    node = CamelNode(value, path, "a content object")
    if is_reply(node.value):
        return read_reply(node)
    if not node.has("parts") and (not node.has("role") or node.has("content")):
        raise mismatch("an array", None, (*path, "parts"))
    role = uncased(node.optional("role", str) or "user", _ROLES)
    role = _ROLES.get(role, role)
    parts = _read_parts(node, role == "system")
    return keep_extra({"id": id_of(node), "role": role, "content": parts}, NAME, node.rest())


def _read_parts(content: Node, is_system: bool = False) -> list[Json]:
    listed, path = content.take("parts"), (*content.path, "parts")
    if isinstance(listed, dict | str):
        listed = [listed]
    if not isinstance(listed, list | None):
        raise mismatch("an array", listed, path)
    parts = [_read_part(item, (*path, at), is_system) for at, item in enumerate(listed or ())]
    keep_order_of_results(parts, NAME)
    first_call = next((part for part in parts if part["type"] == "tool_call"), None)
    if first_call is not None:
        # Mark the call as Gemini's, since only other calls get a placeholder signature.
        first_call.setdefault("extensions", {NAME: {}})
    return parts


def _read_part(value: Any, path: Path, is_system: bool) -> Json:
    if isinstance(value, str):
        return text_part(value)
    part = CamelNode(value, path, "a part")
    if part.has("functionCall"):
        return _read_call(part)
    if part.has("functionResponse"):
        return _read_result(part)
    if part.has("inlineData") or part.has("fileData"):
        return _read_media(part, keep_in_place=is_system)
    is_textless = not part.has("text")
    if is_textless and not (part.value and part.value.keys() <= {"thought", "thoughtSignature"}):
        return raw_part(NAME, value)
    text = part.optional("text", str) or ""
    stored = thinking_part(text) if part.value.get("thought") is True else text_part(text)
    return keep_extra(stored, NAME, part.rest(), mark=not text, textless=is_textless)


def _read_media(part: Node, keep_in_place: bool) -> Json:
    body = part.child("inlineData" if part.has("inlineData") else "fileData")
    fields: Json = {"mime_type": body.optional("mimeType", str) or None}
    if part.has("inlineData"):
        fields["data"] = take_base64(body, "data")
    else:
        fields["url"] = body.required("fileUri", str)
    url = fields.get("url", "")
    kind = "video" if _VIDEO_SITES.match(url) else kind_of(mime_type_of(fields))
    is_private = bool(url) and (owner_of_url(url) == NAME or not url.startswith("http"))
    stored = {"type": kind} | fields
    mark = keep_in_place or is_private
    return keep_extra(stored, NAME, part.rest(), mark=mark, untyped=not fields["mime_type"])


def _read_call(part: Node) -> Json:
    if not isinstance(part.value["functionCall"], dict):
        return keep_extra(malformed_call(part.take("functionCall")), NAME, part.rest())
    body = part.child("functionCall")
    call = call_part(body.take("id"), body.take("name"), body.take("args"), body.value)
    return keep_extra(call, NAME, part.rest())


def _read_result(part: Node) -> Json:
    body = part.child("functionResponse")
    result: Json = {
        "type": "tool_result",
        "id": body.identifier("id"),
        "name": body.optional("name", str),
    }
    response = body.take("response")
    content: list[Json] = []
    match response:
        case {"output": str(text), **others} if not others:
            content.append(text_part(text))
        case {"error": str(text), **others} if not others:
            content.append(text_part(text))
            result["is_error"] = True
        case {"output": list() | int() | float() as value, **others} if not others:
            result["value"] = value
        case {"error": error, **others} if error and not others:
            result |= {"value": response, "is_error": True}
        case _:
            result["value"] = {} if response is None else response
    for item in body.items("parts", "a part"):
        is_media = item.has("inlineData") or item.has("fileData")
        content.append(_read_media(item, True) if is_media else raw_part(NAME, item.value))
    return keep_extra(
        result | {"content": content}, NAME, part.rest(), mark=has_reference(response)
    )


def has_reference(value: Any) -> bool:
    """Whether Gemini would take something in a response for a reference to one of its parts."""
    if isinstance(value, dict):
        return "$ref" in value or any(map(has_reference, value.values()))
    return isinstance(value, list) and any(map(has_reference, value))
