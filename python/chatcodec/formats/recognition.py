"""Recognises the formats that are imported only once a document is known to be in one.

Each has a mark that no other format has, and that outweighs the keys beside the messages, where an
application may put anything. Rust's `providers/detection.rs` declines whatever this may recognise.
An object that only `is_in_doubt` may as well be an application's state, or another format's own.
"""

from typing import Any

from chatcodec.formats.logs.openings import has_tree, log_among
from chatcodec.formats.shared.marks import Marks
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.vocabulary import AI_SDK_KEYS

OTEL_ATTRIBUTES = frozenset(
    (
        *("gen_ai.system_instructions", "gen_ai.input.messages", "gen_ai.output.messages"),
        "pydantic_ai.all_messages",
    )
)
_OTEL_EXPORTS = ("resourceSpans", "resourceLogs")
SPAN_IDS = ("traceId", "trace_id", "spanId", "span_id", "context")
_OTEL_PARTS = frozenset(
    (
        *("tool_call", "tool_call_response", "server_tool_call", "server_tool_call_response"),
        *("blob", "uri", "binary", "thinking", "image-url", "audio-url", "video-url"),
        "document-url",
    )
)
_SHARED_PARTS = ("text", "reasoning", "file")
_UI_PARTS = ("step-start", "dynamic-tool", "source", "tool-", "data-", "reasoning-file")
_UI_PART_KEYS = ("text", "reasoning", "url", "data")

_TEMPLATE_MEDIA = ("image", "audio", "video")
# Only a request to a server has these.
REQUEST_KEYS = ("model", "stream", "options", "think", "keep_alive")
_NOT_A_TEMPLATES = ("tool_name", "images", "function_call", "type", "kind", "original_tool_calls")


def recognised(marks: Marks) -> str | None:
    keys = marks.message_keys
    if marks.list_key in (None, "messages") and (log := log_among(marks.messages)):
        return log
    if "role" not in keys:
        return _of_object(marks.value) if marks.keys and marks.list_key is None else None
    if "parts" in keys and marks.list_key != "contents" and (name := _of_parts(marks.messages)):
        return name
    if not keys.isdisjoint(AI_SDK_KEYS) and "tool_calls" not in keys:
        return None if _has_stored_fields(marks) else "vercel-ai"
    if marks.has_part(*_TEMPLATE_MEDIA) and _has_template_media(marks):
        return "huggingface"
    return None


def is_in_doubt(marks: Marks) -> bool:
    """Whether an object is recognised only by keys that any application might have."""
    value = marks.value
    if not marks.keys or marks.list_key is not None or "role" in marks.keys:
        return False
    name = recognised(marks)
    if name == "otel":
        return not _has_otel_messages(value)
    return not has_tree(value) if name == "chatgpt" else name in ("alpaca", "vercel-ai")


def is_answered(row: dict[str, Any]) -> bool:
    """Whether it is an instruction with its answer."""
    return isinstance(row.get("instruction"), str) and ("output" in row or "response" in row)


def _has_stored_fields(marks: Marks) -> bool:
    """Whether it is a stored history that has kept the AI SDK's keys as unknown ones."""
    has_usage = any("total_tokens" in noted(message, "usage", dict) for message in marks.messages)
    return has_usage or marks.has_stored_marks or marks.has("reasoning_content", "stop_reason")


def _of_object(value: dict[str, Any]) -> str | None:
    if isinstance(value.get("instruction"), str) and _is_alpaca(value):
        return "alpaca"
    if _has_otel_messages(value) or _is_span(value):
        return "otel"
    # A client may send only its newest message.
    newest = value.get("message")
    is_sent = isinstance(newest, dict) and "role" in newest and _of_parts([newest]) == "vercel-ai"
    return "vercel-ai" if is_sent else None


def _is_alpaca(row: dict[str, Any]) -> bool:
    """Not a row that also has the conversation as messages."""
    return not any(
        "role" in item or "from" in item
        for key, column in row.items()
        if not (key == "history" and is_answered(row))
        for item in objects_in(column)
    )


def _has_otel_messages(value: dict[str, Any]) -> bool:
    if not OTEL_ATTRIBUTES.isdisjoint(value):
        return True
    attributes = value.get("attributes")
    if not isinstance(attributes, dict | list):
        return any(isinstance(value.get(key), list) for key in _OTEL_EXPORTS)
    names = (
        attributes
        if isinstance(attributes, dict)
        else [str(item.get("key")) for item in objects_in(attributes)]
    )
    return not OTEL_ATTRIBUTES.isdisjoint(names)


def _is_span(value: dict[str, Any]) -> bool:
    has_attributes = isinstance(value.get("attributes"), dict | list)
    return has_attributes and "name" in value and any(key in value for key in SPAN_IDS)


def _of_parts(messages: list[dict[str, Any]]) -> str | None:
    """Both have typed parts, where Gemini's have no type. A text's key tells them apart."""
    likely = None
    for message in messages:
        for part in objects_in(message.get("parts")):
            if type(kind := part.get("type")) is not str:
                return likely
            if kind in _OTEL_PARTS:
                return "otel"
            if kind.startswith(_UI_PARTS):
                return "vercel-ai"
            if kind in _SHARED_PARTS:
                is_ui = not part.keys().isdisjoint(_UI_PART_KEYS) and "finish_reason" not in message
                likely = likely or ("vercel-ai" if is_ui else "otel")
    return likely


def _may_be_for_a_template(marks: Marks) -> bool:
    if marks.list_key not in (None, "messages") or marks.has_part_key("source", "tool_use_id"):
        return False
    return not (
        marks.has(*_NOT_A_TEMPLATES, "parts") or marks.has_part("tool_call", "tool_result", "raw")
    )


def _has_template_media(marks: Marks) -> bool:
    for part in marks.parts if _may_be_for_a_template(marks) else ():
        kind = part.get("type")
        # The stored format has these types too, with a source under other keys.
        if kind in _TEMPLATE_MEDIA and not (part.get("data") or part.get("file_id")):
            is_stored = (part.get("url") or part.get("path")) and kind not in part
            if not is_stored or marks.has("tool_calls", "tool_call_id", "thinking"):
                return True
    return False


def has_template_calls(marks: Marks) -> bool:
    """OpenAI chat and Ollama read such calls too, so this counts only where they cannot."""
    if not _may_be_for_a_template(marks) or marks.has_beside(*REQUEST_KEYS) or marks.has_chat_marks:
        return False
    calls = (call for message in marks.messages for call in objects_in(message.get("tool_calls")))
    has_any = False
    for call in calls:
        function = call.get("function")
        if call.get("type") != "function" or not isinstance(function, dict) or "index" in function:
            return False
        if isinstance(function.get("arguments"), str):
            return False
        has_any |= isinstance(function.get("arguments"), dict)
    return has_any
