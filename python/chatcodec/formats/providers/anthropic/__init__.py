"""Anthropic's Messages API."""

import re

from chatcodec.formats.interface import CERTAIN, LIKELY, NO, Json
from chatcodec.formats.interface import Conversation as Conversation
from chatcodec.formats.providers.anthropic.reader import NAME, is_reply, read_conversation
from chatcodec.formats.providers.anthropic.stream import MessagesStream
from chatcodec.formats.providers.anthropic.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.providers.shared.rules import IdRules, NameRules
from chatcodec.formats.shared.marks import Marks
from chatcodec.formats.shared.media import (
    PDF,
    essence_of,
    is_web_url,
    refusal_of_image,
    text_of_document,
)
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.tools import Tool, tool_in
from chatcodec.formats.shared.turns import Piece

_OWN_BLOCKS = ("tool_use", "redacted_thinking", "server_tool_use", "container_upload")
_OWN_REQUEST_KEYS = (
    *("anthropic_version", "anthropic_beta", "betas", "stop_sequences", "mcp_servers"),
    *("container", "context_management", "output_config", "output_format", "inference_geo"),
)
# The type of a built-in tool ends in the date of its version.
_OWN_TOOL_TYPE = re.compile(r"\w+_[0-9]{8}|mcp_toolset")
_OTHERS_KEYS = ("tool_calls", "tool_call_id", "function_call", "parts", "images", "tool_name")
_OTHERS_PARTS = ("image_url", "input_audio", "file", "input_text", "output_text")


class Anthropic(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    spell = staticmethod(write_request)
    stream = MessagesStream
    history_keys = ("messages", "system")
    max_tokens_path = ("max_tokens",)
    layout = "alternating"
    refuses_blank_text = True
    keeps_thinking_apart = True
    continues_final_turn = True
    cache_key = "cache_control"
    tool_names = NameRules(200)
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
        if marks.list_key and _is_own_request(marks):
            return LIKELY
        if marks.has_chat_marks or any(
            "function" in tool for tool in objects_in(marks.beside("tools"))
        ):
            return NO
        # Gateways take cache marks in OpenAI's form too, where the system prompt is a message.
        is_marked = marks.has_part_key("cache_control") and marks.roles <= {"user", "assistant"}
        return LIKELY if is_marked or marks.has_part_key("citations") else NO

    def accepts_thinking(self, thinking: Piece) -> bool:
        return bool(thinking.wire.get("signature") or thinking.wire.get("data"))

    def refusal_of(self, media: Piece) -> str | None:
        stored = media.stored
        if media.kind in ("audio", "video"):
            return media.kind
        if "url" in stored and not is_web_url(stored["url"]):
            return "a URL that is not on the web"
        if media.kind == "image":
            return refusal_of_image(stored)
        if "data" not in stored:
            return None
        fits = essence_of(stored) == PDF or text_of_document(stored) is not None
        return None if fits else "a document that is neither a PDF nor text"

    def allows_media(self, place: str, media: Piece) -> bool:
        return place in ("user", "result")

    def write_choice(self, choice: str | Tool) -> Json | None:
        if isinstance(choice, Tool):
            return {"tool_choice": {"type": "tool", "name": choice.name}}
        return {"tool_choice": {"type": "any" if choice == "required" else choice}}

    def read_tools(self, beside: Json) -> list[Tool | None]:
        tools = objects_in(beside.get("tools"))
        return [tool_in(tool, "input_schema") if "input_schema" in tool else None for tool in tools]

    def write_tools(self, tools: list[Tool]) -> Json:
        spelled = (tool.spelled("input_schema") for tool in tools)
        return {
            "tools": [
                tool | {"input_schema": tool.get("input_schema") or {"type": "object"}}
                for tool in spelled
            ]
        }


def _is_own_request(marks: Marks) -> bool:
    request = marks.value
    system = request.get("system")
    if isinstance(system, str) or any("type" in block for block in objects_in(system)):
        return True
    tools = objects_in(request.get("tools"))
    if any(
        "input_schema" in tool or _OWN_TOOL_TYPE.fullmatch(noted(tool, "type", str))
        for tool in tools
    ):
        return True
    if marks.has_chat_marks or any("function" in tool for tool in tools):
        return False
    thinking, choice = noted(request, "thinking", dict), noted(request, "tool_choice", dict)
    is_own_thinking = "budget_tokens" in thinking or thinking.get("type") == "adaptive"
    is_own_choice = choice.get("type") in ("auto", "any", "tool", "none")
    return is_own_thinking or is_own_choice or marks.has_beside(*_OWN_REQUEST_KEYS)


FORMAT = Anthropic()
