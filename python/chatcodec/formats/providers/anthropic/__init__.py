"""Anthropic's Messages API."""

import re

from chatcodec.formats.interface import CERTAIN, LIKELY, NO, Json
from chatcodec.formats.interface import Conversation as Conversation
from chatcodec.formats.providers.anthropic.reader import NAME, is_reply, read_conversation
from chatcodec.formats.providers.anthropic.stream import MessagesStream
from chatcodec.formats.providers.anthropic.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.providers.shared.rules import IdRules
from chatcodec.formats.shared.marks import Marks
from chatcodec.formats.shared.media import PDF, essence_of, is_web_url, text_of_document
from chatcodec.formats.shared.stored_dicts import functions_in, objects_in
from chatcodec.formats.shared.turns import Piece

_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_OWN_BLOCKS = ("tool_use", "redacted_thinking", "server_tool_use", "container_upload")
_OTHERS_KEYS = ("tool_calls", "tool_call_id", "function_call", "parts", "images", "tool_name")
_OTHERS_PARTS = ("image_url", "input_audio", "file", "input_text", "output_text")


class Anthropic(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    spell = staticmethod(write_request)
    stream = MessagesStream
    layout = "alternating"
    refuses_blank_text = True
    keeps_thinking_apart = True
    continues_final_turn = True
    most_cache_marks = 4
    id_rules = IdRules(illegal=re.compile(r"[^a-zA-Z0-9_-]"))

    def score(self, marks: Marks) -> int:
        if marks.list_key not in (None, "messages") or marks.has_stored_marks:
            return NO
        if marks.has(*_OTHERS_KEYS) or marks.has_part(*_OTHERS_PARTS):
            return NO
        if not marks.message_types <= {"message"} or not (marks.has("role") or marks.list_key):
            return NO
        if any("type" not in part for part in marks.parts):
            return NO
        if marks.has_part(*_OWN_BLOCKS) or marks.has_part_key("tool_use_id", "source"):
            return CERTAIN
        if marks.has("type") and any(map(is_reply, marks.messages)):
            return CERTAIN
        if any(isinstance(part.get("thinking"), str) for part in marks.parts):
            return CERTAIN
        if marks.list_key and _is_own_request(marks.value):
            return LIKELY
        # Gateways take cache marks in OpenAI's form too, where the system prompt is a message.
        is_marked = marks.has_part_key("cache_control") and marks.roles <= {"user", "assistant"}
        return LIKELY if is_marked or marks.has_part_key("citations") else NO

    def accepts_thinking(self, thinking: Piece) -> bool:
        return bool(thinking.wire.get("signature") or thinking.wire.get("data"))

    def refusal_of(self, media: Piece) -> str | None:
        stored = media.stored
        if media.kind in ("audio", "video"):
            return media.kind
        if "url" in stored:
            return None if is_web_url(stored["url"]) else "a URL that is not on the web"
        if "file_id" in stored:
            return None
        if media.kind == "image":
            fits = essence_of(stored) in _IMAGE_TYPES
            return None if fits else "an image that is not JPEG, PNG, GIF or WebP"
        fits = essence_of(stored) == PDF or text_of_document(stored) is not None
        return None if fits else "a document that is neither a PDF nor text"

    def allows_media(self, place: str, media: Piece) -> bool:
        return place in ("user", "result")

    def read_tools(self, beside: Json) -> list[Json]:
        tools = [tool for tool in objects_in(beside.get("tools")) if "input_schema" in tool]
        return functions_in(tools, "input_schema")

    def write_tools(self, functions: list[Json]) -> Json:
        tools = [
            {key: function[key] for key in ("name", "description") if key in function}
            | {"input_schema": function.get("parameters") or {"type": "object"}}
            for function in functions
        ]
        return {"tools": tools}


def _is_own_request(request: Json) -> bool:
    system = request.get("system")
    if isinstance(system, str) or any("type" in block for block in objects_in(system)):
        return True
    if "anthropic_version" in request or "stop_sequences" in request:
        return True
    return any("input_schema" in tool for tool in objects_in(request.get("tools")))


FORMAT = Anthropic()
