"""Responses items to stored dicts. The items of one assistant turn become one message."""

from typing import Any

from chatcodec.declarations import condition
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.providers.shared.replies import (
    as_reply,
    billed,
    count_each_reply_once,
    with_cost,
)
from chatcodec.formats.shared.media import (
    kind_of,
    mime_type_of,
    source_of_url,
    standard_base64,
    take_base64,
)
from chatcodec.formats.shared.nodes import Node, message_nodes, mismatch, nodes
from chatcodec.formats.shared.stored_dicts import (
    add_hints,
    call_part,
    keep_extra,
    listed_under,
    media_part,
    raw_part,
    role_of,
    text_part,
    texts_of,
    thinking_part,
)
from chatcodec.formats.shared.timestamps import id_at
from chatcodec.formats.streaming import joined_arguments, provider_error

NAME = "openai-responses"
is_reply = condition(NAME, "@reply").holds
is_logged_reply = condition(NAME, "@logged_reply").holds

BETWEEN_THOUGHTS = "\n\n"
UNFINISHED = ("in_progress", "incomplete")


def read_conversation(value: Any) -> Conversation:
    if isinstance(value, dict) and value.get("object") == "response.compaction":
        return _read_compacted(Node(value))
    if isinstance(value, dict) and "input" not in value and "type" not in value:
        if value.get("error") and not value.get("output"):
            raise provider_error(NAME, value["error"])
        if is_reply(value) or "output" in value:
            return Conversation([read_reply(Node(value))], is_reply=True)
    if isinstance(value, dict) and "type" in value:
        value = [value]
    if isinstance(value, dict) and isinstance(value.get("input"), str):
        value = value | {"input": [{"role": "user", "content": value["input"]}]}
    if isinstance(value, dict) and "input" not in value and "model" in value:
        value = value | {"input": []}
    items, parameters = message_nodes(value, "input")
    messages: list[Json] = []
    if instructions := Node(parameters).optional("instructions", str):
        messages.append({"role": "system", "content": instructions})
    parameters.pop("instructions", None)
    messages += _read_items(items)
    count_each_reply_once(messages, NAME, "id")
    return Conversation(messages, parameters)


def _read_compacted(reply: Node) -> Conversation:
    """Its output is a whole history, which ends in the summary."""
    messages = _read_items(list(reply.items("output", "an item")))
    is_reply = bool(messages) and messages[-1]["role"] == "assistant"
    if is_reply:
        messages[-1] = _as_reply(messages[-1], reply)
    return Conversation(messages, is_reply=is_reply)


def _read_items(items: list[Node]) -> list[Json]:
    messages: list[Json] = []
    turn = _AssistantTurn()
    for item in items:
        kind = _kind_of(item)
        other = read_reply(item) if is_logged_reply(item.value) else _read_other(item, kind)
        if turn.parts and (other is not None or (kind == "message" and turn.ends_in_text)):
            messages.append(turn.message())
            turn = _AssistantTurn()
        if other is None:
            turn.add(item, kind)
        elif messages and _are_one_answer(messages[-1], other):
            messages[-1]["content"] += other["content"]
        else:
            messages.append(other)
    return [*messages, turn.message()] if turn.parts else messages


def read_reply(reply: Node) -> Json:
    turn = _AssistantTurn()
    for item in reply.items("output", "an item"):
        turn.add(item, _kind_of(item))
    return _as_reply(turn.message(), reply)


def _as_reply(message: Json, reply: Node) -> Json:
    status = reply.optional("status", str)
    reason = reply.child("incomplete_details").optional("reason", str)
    return as_reply(
        message,
        NAME,
        {key: reply.take(key) for key in ("id", "conversation", "error")}
        | {"usage": billed(reply, "service_tier")},
        id=id_at(reply.take("created_at")),
        model=reply.optional("model", str),
        stop_reason=reason or (None if status in ("in_progress", "queued") else status),
        usage=_read_usage(reply.child("usage")),
    )


def _read_usage(usage: Node) -> Json | None:
    given = usage.child("input_tokens_details")
    counts = {
        "input_tokens": usage.count("input_tokens"),
        "output_tokens": usage.count("output_tokens"),
        "reasoning_tokens": usage.child("output_tokens_details").count("reasoning_tokens"),
        "cache_read_tokens": given.count("cached_tokens"),
        "cache_write_tokens": given.count("cache_write_tokens"),
        "total_tokens": usage.count("total_tokens"),
    }
    return with_cost(counts, usage)


def _are_one_answer(earlier: Json, later: Json) -> bool:
    """Whether to merge two tool messages. A raw output alone would split a run of results."""
    if not all(message["role"] == "tool" and message["content"] for message in (earlier, later)):
        return False
    return "raw" in (earlier["content"][-1]["type"], later["content"][0]["type"])


def _kind_of(item: Node) -> str:
    is_reference = item.value.keys() <= {"id", "type"} and item.has("id")
    return item.optional("type", str) or ("item_reference" if is_reference else "message")


class _AssistantTurn:
    def __init__(self) -> None:
        self.parts: list[Json] = []
        self._reasoning_id: object = None

    @property
    def ends_in_text(self) -> bool:
        return bool(self.parts[-1]["type"] == "text")

    def add(self, item: Node, kind: str) -> None:
        if kind == "reasoning":
            self.parts.append(_read_reasoning(item))
            self._reasoning_id = item.value.get("id")
            return
        if kind == "message":
            parts = _read_answer(item)
        elif kind in ("function_call", "custom_tool_call"):
            parts = [_read_call(item, kind == "custom_tool_call")]
        else:
            parts = [raw_part(NAME, item.value)]
        if self._reasoning_id and item.has("id"):
            # The item's id is refused if that reasoning is not sent with it.
            add_hints(parts[0], NAME, reasoning=self._reasoning_id)
        self.parts += parts

    def message(self) -> Json:
        annotations = listed_under(self.parts, NAME, "annotations")
        return {"role": "assistant", "content": self.parts, "annotations": annotations}


def _read_other(item: Node, kind: str) -> Json | None:
    """The message for an item that is not the assistant's."""
    if kind in ("function_call_output", "custom_tool_call_output"):
        return {"role": "tool", "content": [_read_result(item, kind != "function_call_output")]}
    if kind == "message":
        role = role_of(item)
        if role == "assistant":
            return None
        parts = _read_content(item, "content", role)
        return keep_extra({"role": role, "content": parts}, NAME, item.rest())
    is_answer = kind.endswith(("_output", "_response")) and item.value.get("execution") != "server"
    if is_answer:
        return {"role": "tool", "content": [raw_part(NAME, item.value)]}
    given_role = item.value.get("role")
    if given_role in ("user", "system", "developer"):
        return {"role": given_role, "content": [raw_part(NAME, item.value)]}
    return None


def _read_answer(item: Node) -> list[Json]:
    """An assistant's message item. Its own members go with its first part."""
    item.drop("role")
    parts = _read_content(item, "content", "assistant")
    rest = item.rest()
    if not parts:
        parts = [keep_extra(text_part(""), NAME, {}, empty=bool(rest))]
    if parts == [text_part("")]:
        keep_extra(parts[0], NAME, {}, mark=True)
    if rest or len(parts) > 1:
        add_hints(parts[0], NAME, item=rest)
    for part in parts[1:]:
        add_hints(part, NAME, continues=True)
    return parts


def reasoning_text(item: Json) -> str:
    return BETWEEN_THOUGHTS.join(texts_of(item.get("content")) or texts_of(item.get("summary")))


def _read_reasoning(item: Node) -> Json:
    summary, content = item.optional("summary", list), item.optional("content", list)
    text = reasoning_text(item.value)
    is_content = content == [{"type": "reasoning_text", "text": text}]
    rest = item.rest()
    if content and not is_content:
        rest["content"] = content
    if summary and (content or not text or summary != [{"type": "summary_text", "text": text}]):
        rest["summary"] = summary
    return keep_extra(thinking_part(text), NAME, rest, mark=True, in_content=is_content)


def _read_call(item: Node, is_custom: bool) -> Json:
    arguments = item.take("input" if is_custom else "arguments")
    is_whole = item.value.get("status") not in UNFINISHED
    if is_custom:
        is_valid = is_whole and isinstance(arguments, str | None)
        arguments = {"input": arguments or ""} if is_valid else [arguments]
    elif isinstance(arguments, str | None):
        arguments = joined_arguments([arguments or ""], is_whole)
    call = call_part(item.take("call_id"), item.take("name"), arguments, item.value)
    # What the SDK's `parse` helper adds repeats the arguments.
    item.drop("parsed_arguments")
    return keep_extra(call, NAME, item.rest(), custom=is_custom)


def _read_result(item: Node, is_custom: bool) -> Json:
    result: Json = {"type": "tool_result", "id": item.identifier("call_id")}
    output = item.value.get("output")
    is_parts = isinstance(output, list) and all(map(_is_part, output))
    if is_parts or isinstance(output, str | None):
        result["content"] = _read_content(item, "output", "result")
    else:
        result["value"] = item.take("output")
    return keep_extra(result, NAME, item.rest(), custom=is_custom)


def _is_part(item: object) -> bool:
    if not isinstance(item, dict) or not isinstance(item.get("type"), str):
        return False
    return item["type"] != "text" or "text" in item


def _read_content(owner: Node, key: str, place: str) -> list[Json]:
    content, path = owner.take(key), (*owner.path, key)
    if isinstance(content, str):
        return [text_part(content)]
    if not isinstance(content, list | None):
        raise mismatch("a string or an array", content, path)
    return [_read_part(part, place) for part in nodes(content or [], path, "a content part")]


def _read_part(part: Node, place: str) -> Json:
    kind = part.required("type", str)
    if kind in ("input_text", "output_text", "text"):
        part.drop("parsed")
        return keep_extra(text_part(part.required("text", str)), NAME, part.rest())
    if kind == "refusal":
        return keep_extra(text_part(part.required("refusal", str)), NAME, part.rest(), refusal=True)
    if kind == "input_image":
        media = _read_image(part)
    elif kind == "input_file":
        media = _read_file(part)
    elif kind == "input_audio":
        media = _read_audio(part)
    else:
        return keep_extra(raw_part(NAME, part.value), NAME, {}, part=True)
    if place in ("system", "developer") or (kind == "input_audio" and place != "result"):
        media.setdefault("extensions", {NAME: {}})
    return media


def _read_image(part: Node) -> Json:
    if part.value.get("detail") == "auto":
        part.drop("detail")
    if part.has("file_id") and not part.value.get("image_url"):
        source: Json = {"file_id": part.required("file_id", str)}
    else:
        source = source_of_url(part.required("image_url", str))
    return media_part("image", source, NAME, part.rest(), no_detail=not part.has("detail"))


def _read_file(part: Node) -> Json:
    source: Json
    is_bare = False
    if part.value.get("file_url"):
        source = {"url": part.required("file_url", str)}
    elif part.has("file_id") and not part.value.get("file_data"):
        source = {"file_id": part.required("file_id", str)}
    else:
        text = part.required("file_data", str)
        data = standard_base64(text)
        is_bare = data is not None
        source = {"data": data} if is_bare else source_of_url(text)
        if "url" in source:
            raise part.error("expected base64 or a data URL, found other text", "file_data")
    filename = source["filename"] = part.optional("filename", str) or None
    kind = kind_of(mime_type_of(source))
    hints = {
        "bare": is_bare,
        "file": kind != "document",
        "unnamed": "data" in source and not filename,
    }
    return media_part(kind, source, NAME, part.rest(), **hints)


def _read_audio(part: Node) -> Json:
    if part.has("audio_url"):
        source = source_of_url(part.required("audio_url", str))
        return keep_extra({"type": "audio"} | source, NAME, part.rest(), mark="url" in source)
    if part.has("file_id"):
        return media_part("audio", {"file_id": part.required("file_id", str)}, NAME, part.rest())
    # An earlier version of the API used the Chat Completions form.
    audio = part.child("input_audio", required=True)
    data, format = take_base64(audio, "data"), audio.required("format", str)
    source = {"data": data, "mime_type": "audio/mpeg" if format == "mp3" else f"audio/{format}"}
    return media_part("audio", source, NAME, part.rest(), format=format)
