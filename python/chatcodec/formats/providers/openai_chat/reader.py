"""Reads Chat Completions messages and replies as stored dicts, each message by itself.

Text, calls, results, `reasoning_content` and `image_url` parts need no extension. Empty text is
kept only in a message that has nothing else.
"""

from typing import Any

from chatcodec.declarations import DECLARATIONS
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.providers.shared.replies import (
    as_reply,
    billed,
    count_each_reply_once,
    with_cost,
)
from chatcodec.formats.shared.media import (
    PDF,
    kind_of,
    mime_type_of,
    source_of_url,
    standard_base64,
    take_base64,
)
from chatcodec.formats.shared.nodes import Node, message_nodes, mismatch
from chatcodec.formats.shared.stored_dicts import (
    call_part,
    id_of,
    keep_extra,
    malformed_call,
    media_part,
    objects_in,
    parts_in,
    raw_part,
    role_of,
    text_part,
    texts_of,
    thinking_part,
)
from chatcodec.formats.shared.timestamps import id_at
from chatcodec.formats.streaming import provider_error

NAME = "openai-chat"
AUDIO_TYPES = {known: name for name, known in DECLARATIONS[NAME].media.types["audio"]}
URL_PARTS = {
    "image_url": "image",
    "document_url": "document",
    "video_url": "video",
    "audio_url": "audio",
}
THINKING_FIELDS = ("reasoning_content", "reasoning")

_REPLY_ONLY_IN_MESSAGE = ("executed_tools",)


def read_conversation(value: Any) -> Conversation:
    if (
        isinstance(value, dict)
        and "choices" in value
        and (value["choices"] or not value.get("error"))
    ):
        return Conversation([read_reply(Node(value))], is_reply=True)
    if isinstance(value, dict) and value.get("error") and not value.keys() & {"messages", "role"}:
        raise provider_error(NAME, value["error"])
    listed, surplus = message_nodes(value, "messages")
    messages = [_read_message(node) for node in listed]
    count_each_reply_once(messages, NAME, "id")
    return Conversation(messages, surplus)


def read_reply(reply: Node) -> Json:
    choices = list(reply.items("choices"))
    if not choices:
        raise reply.error("expected a choice, found none", "choices")
    choice = choices[0]
    if choice.value.get("error"):
        raise provider_error(NAME, choice.value["error"])
    if choice.has("delta") and not choice.has("message"):
        error = choice.error("expected a reply, found a piece of a stream", "delta")
        raise error._advise("feed it to a chatcodec.Accumulator")
    body = Node(choice.required("message", dict), (*choice.path, "message"))
    usage = reply.child("usage")
    details = {
        "id": reply.take("id"),
        "citations": reply.take("citations"),
        "logprobs": choice.take("logprobs"),
        "usage": billed(reply, "service_tier") | billed(usage, "cache_creation", "server_tool_use"),
        "other_choices": [other.value for other in choices[1:]],
    } | {key: body.take(key) for key in _REPLY_ONLY_IN_MESSAGE}
    return as_reply(
        _read_message(body, is_reply=True),
        NAME,
        details,
        id=id_at(reply.take("created")),
        model=reply.optional("model", str),
        stop_reason=choice.optional("finish_reason", str),
        usage=_read_usage(usage),
    )


def _read_usage(usage: Node) -> Json | None:
    given, made = usage.child("prompt_tokens_details"), usage.child("completion_tokens_details")
    cached = [
        usage.count(key)
        for key in (
            "cached_tokens",
            "prompt_cache_hit_tokens",
            "num_cached_tokens",
            "cache_read_input_tokens",
        )
    ]
    written = [
        given.count(key)
        for key in ("cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens")
    ]
    counts = {
        "input_tokens": usage.count("prompt_tokens"),
        "output_tokens": usage.count("completion_tokens"),
        "reasoning_tokens": made.count("reasoning_tokens") or usage.count("reasoning_tokens"),
        "input_audio_tokens": given.count("audio_tokens"),
        "output_audio_tokens": made.count("audio_tokens"),
        "input_image_tokens": given.count("image_tokens"),
        "cache_read_tokens": max(given.count("cached_tokens"), *cached),
        "cache_write_tokens": max(*written, usage.count("cache_creation_input_tokens")),
        "total_tokens": usage.count("total_tokens"),
    }
    # Gateways that use Anthropic's cache keys may leave the cache out of `prompt_tokens`.
    in_cache = counts["cache_read_tokens"] + counts["cache_write_tokens"]
    if in_cache > counts["input_tokens"] and usage.has("cache_creation_input_tokens"):
        counts["input_tokens"] += in_cache
        counts["total_tokens"] = 0
    # Some servers leave reasoning out of `completion_tokens`, as their total shows.
    surplus = counts["total_tokens"] - counts["input_tokens"] - counts["output_tokens"]
    if surplus == counts["reasoning_tokens"]:
        counts["output_tokens"] += surplus
    return with_cost(counts, usage)


def _read_message(node: Node, is_reply: bool = False) -> Json:
    if node.has("choices") and not node.has("role"):
        return read_reply(node)
    # Some servers leave out the role of a reply's message.
    is_assistant = is_reply or bool(node.value.get("tool_calls") and not node.value.get("role"))
    if is_assistant:
        node.drop("role")
    role = "assistant" if is_assistant else role_of(node)
    message: Json = {"id": id_of(node), "role": role}
    if role in ("tool", "function"):
        return message | {"role": "tool", "content": [_read_result(node, role == "function")]}

    # What an SDK's `parse` helper adds repeats the content.
    node.drop("parsed")
    before, content = _read_thinking(node, role == "assistant"), _read_content(node)
    after = [*_read_refusal(node), *_read_audio(node), *_read_calls(node, is_reply)]
    if (before or after) and content == [text_part("")]:
        content = []
    message["content"] = before + content + after
    message["name"] = node.optional("name", str) or None
    message["annotations"] = node.optional("annotations", list)
    return keep_extra(message, NAME, node.rest())


def _read_result(node: Node, is_legacy: bool) -> Json:
    result: Json = {
        "type": "tool_result",
        "id": node.identifier("tool_call_id"),
        "name": node.optional("name", str) or None,
    }
    content = node.value.get("content")
    is_parts = isinstance(content, list) and all(_is_part(item) for item in content)
    if is_parts or isinstance(content, str | None):
        result["content"] = _read_content(node, in_result=True)
    else:
        # Applications often store what the tool returned before it was turned into text.
        result["value"] = node.take("content")
    return keep_extra(result, NAME, node.rest(), legacy=is_legacy)


def _is_part(item: object) -> bool:
    if not isinstance(item, dict) or not isinstance(item.get("type"), str):
        return False
    return item["type"] not in ("text", "refusal", *URL_PARTS) or item["type"] in item


def _read_thinking(node: Node, is_assistant: bool) -> list[Json]:
    fields = {key: node.take(key) for key in THINKING_FIELDS if _has_text(node, key)}
    is_empty = node.optional("reasoning_content", str) == ""
    details = node.optional("reasoning_details", list)
    if is_empty and not (fields or details) and is_assistant:
        return [thinking_part("")]
    rest = {"reasoning_details": details} if details else {}
    if list(fields) == ["reasoning_content"] and not details:
        return [thinking_part(fields["reasoning_content"])]
    if not fields and details:
        shown = (item.get("text") or item.get("summary") for item in objects_in(details))
        text = "\n".join(item for item in shown if isinstance(item, str))
        return [keep_extra(thinking_part(text), NAME, rest, details_only=True)]
    return [
        keep_extra(
            thinking_part(text), NAME, rest, fields=[key for key in fields if fields[key] == text]
        )
        for text in dict.fromkeys(fields.values())
    ]


def _has_text(node: Node, key: str) -> bool:
    return isinstance(node.value.get(key), str) and node.value[key] != ""


def _read_content(node: Node, in_result: bool = False) -> list[Json]:
    return parts_in(node, lambda part: _read_part(part, in_result))


def _read_part(node: Node, in_result: bool) -> Json:
    kind = node.optional("type", str) or ("text" if node.has("text") else None)
    if kind is None:
        raise mismatch("a string", None, (*node.path, "type"))
    if kind == "text":
        return keep_extra(text_part(node.required("text", str)), NAME, node.rest())
    if kind == "refusal":
        return keep_extra(
            text_part(node.required("refusal", str)), NAME, node.rest(), refusal="part"
        )
    if kind in URL_PARTS:
        return _read_url_part(node, kind)
    if kind == "input_audio" and isinstance(node.value.get(kind), dict):
        return _read_input_audio(node)
    if kind == "file" and isinstance(node.value.get(kind), dict):
        return _read_file(node)
    if kind == "thinking" and not in_result:
        text = "".join(texts_of(node.value.get("thinking")))
        if node.value.get("thinking") == [text_part(text)]:
            node.drop("thinking")
        return keep_extra(thinking_part(text), NAME, node.rest(), part=True)
    if kind == "reasoning" and not in_result and node.has("summary"):
        text = "".join(texts_of(node.value["summary"]))
        return keep_extra(thinking_part(text), NAME, node.rest(), part=kind)
    return raw_part(NAME, node.value)


def _read_url_part(node: Node, kind: str) -> Json:
    is_bare = isinstance(node.value.get(kind), str)
    url = node.take(kind) if is_bare else node.child(kind, required=True).required("url", str)
    dialect = kind if kind != "image_url" or is_bare else None
    source = source_of_url(url)
    return media_part(URL_PARTS[kind], source, NAME, node.rest(), type=dialect, bare=is_bare)


def _read_input_audio(node: Node) -> Json:
    audio = node.child("input_audio")
    data, format = take_base64(audio, "data"), audio.required("format", str)
    source = {"data": data, "mime_type": "audio/mpeg" if format == "mp3" else f"audio/{format}"}
    other_format = None if format in ("wav", "mp3") else format
    return media_part("audio", source, NAME, node.rest(), format=other_format)


def _read_file(node: Node) -> Json:
    file = node.child("file")
    source: Json
    is_bare = False
    if _has_text(file, "file_data") or not file.has("file_id"):
        text = file.required("file_data", str)
        data = standard_base64(text)
        is_bare = data is not None
        source = {"data": data} if is_bare else source_of_url(text)
    else:
        source = {"file_id": file.required("file_id", str)}
    if filename := file.optional("filename", str):
        source["filename"] = filename
    is_default = "file_id" in source or (source.get("mime_type") == PDF and filename)
    dialect = None if is_default else "file"
    return media_part(
        kind_of(mime_type_of(source)) if dialect else "document",
        source,
        NAME,
        node.rest(),
        type=dialect,
        bare=is_bare,
    )


def _read_refusal(node: Node) -> list[Json]:
    refusal = node.optional("refusal", str)
    return [keep_extra(text_part(refusal), NAME, {}, refusal="field")] if refusal else []


def _read_audio(node: Node) -> list[Json]:
    """A spoken reply, which goes back as its id alone."""
    if not node.has("audio"):
        return []
    audio = Node(node.take("audio"), (*node.path, "audio"))
    audio_id = audio.optional("id", str)
    if _has_text(audio, "data"):
        source = {"data": take_base64(audio, "data")}
    elif audio_id:
        source = {"file_id": audio_id}
    else:
        return []
    rest = audio.rest() | ({"id": audio_id} if audio_id else {})
    return [media_part("audio", source, NAME, rest, field="audio")]


def _read_calls(node: Node, is_reply: bool) -> list[Json]:
    listed = node.take("tool_calls") or []
    calls = [_read_call(call, is_reply) for call in (listed if type(listed) is list else [listed])]
    legacy = node.take("function_call")
    if isinstance(legacy, dict) and any(legacy.values()):
        function = Node(legacy)
        call = call_part(None, function.take("name"), function.take("arguments"), legacy)
        calls.append(keep_extra(call, NAME, function.rest(), legacy=True))
    elif legacy and not isinstance(legacy, dict):
        calls.append(malformed_call(legacy))
    return calls


def _read_call(value: Any, is_reply: bool) -> Json:
    if not isinstance(value, dict):
        return malformed_call(value)
    is_custom = value.get("type") == "custom"
    used, unused = ("custom", "function") if is_custom else ("function", "custom")
    body = value.get(used)
    if not isinstance(body, dict):
        return call_part(value.get("id"), None, None, value)
    arguments = body.get("arguments")
    if is_custom:
        text = body.get("input") or ""
        arguments = {"input": text} if isinstance(text, str) else [text]
    call = call_part(value.get("id"), body.get("name"), arguments, value)
    if value.keys() == {"id", "type", "function"} and body.keys() == {"name", "arguments"}:
        return call
    node = Node(value)
    node.drop("id", "type")
    if is_reply:
        node.drop("index")
    node.child(used).drop("name", "input" if is_custom else "arguments", "parsed_arguments")
    if isinstance(value.get(unused), dict) and not any(value[unused].values()):
        node.drop(unused)
    return keep_extra(call, NAME, node.rest(), custom=is_custom)
