"""OpenAI's Responses API."""

from typing import Any

from chatcodec.formats.interface import CERTAIN, LIKELY, NO, Json
from chatcodec.formats.interface import Conversation as Conversation
from chatcodec.formats.providers.openai_responses.reader import (
    NAME,
    is_logged_reply,
    is_reply,
    read_conversation,
)
from chatcodec.formats.providers.openai_responses.stream import ResponseStream
from chatcodec.formats.providers.openai_responses.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.providers.shared.rules import IdRules, NameRules
from chatcodec.formats.shared.marks import Marks
from chatcodec.formats.shared.media import is_web_url, refusal_of_image
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.tools import Tool, custom_tool_in, tool_in
from chatcodec.formats.shared.turns import Piece

_OWN_ITEMS = ("reasoning", "item_reference", "compaction", "mcp_list_tools", "additional_tools")
_OWN_ENDINGS = ("_call", "_call_output", "_approval_request", "_approval_response")
_OWN_REQUEST_KEYS = ("previous_response_id", "max_output_tokens", "max_tool_calls", "truncation")
_RUNNING = ("in_progress", "searching", "generating", "interpreting", "calling")
_OWN_PARTS = ("input_text", "output_text", "input_image", "input_file")


class OpenAIResponses(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    spell = staticmethod(write_request)
    stream = ResponseStream
    history_keys = ("input", "instructions")
    max_tokens_path = ("max_output_tokens",)
    layout = "items"
    tool_names = NameRules(64)
    has_text_arguments = True
    id_rules = IdRules(longest=64)
    shares_files_with = ("openai-chat",)

    def score(self, marks: Marks) -> int:
        value = marks.value
        if isinstance(value, dict) and is_reply(value):
            return CERTAIN
        if isinstance(value, dict) and isinstance(value.get("input"), str) and not marks.list_key:
            return (
                LIKELY
                if marks.has_beside("model", *_OWN_REQUEST_KEYS)
                or marks.keys <= {"input", "instructions"}
                else NO
            )
        if marks.has("tool_calls", "tool_call_id", "kind", "lc") or marks.has_stored_marks:
            return NO
        if marks.has("object") and any(map(is_logged_reply, marks.messages)):
            return CERTAIN
        if any(kind in _OWN_ITEMS or kind.endswith(_OWN_ENDINGS) for kind in marks.message_types):
            return CERTAIN
        if marks.has("role") and (marks.has_part(*_OWN_PARTS) or marks.list_key == "input"):
            return CERTAIN
        if marks.list_key == "input" and not value["input"]:
            return LIKELY
        is_typed = marks.message_types == {"message"} and marks.has("role") and not marks.parts
        return LIKELY if is_typed else NO

    def lines(self, written: Any, output: Output) -> list[Any]:
        system = written.get("instructions")
        return [*([{"role": "system", "content": system}] if system else []), *written["input"]]

    def refusal_of(self, media: Piece) -> str | None:
        if media.kind == "video" and not media.form:
            return "video"
        if media.kind == "audio" and not media.is_own:
            fits = media.in_result and "url" not in media.stored
            return None if fits else "audio given by URL, or outside a result"
        if (
            media.kind == "image"
            and not media.form.get("file")
            and (refusal := refusal_of_image(media.stored))
        ):
            return refusal
        can_open = media.is_own or "url" not in media.stored or is_web_url(media.stored["url"])
        return None if can_open else "a URL that is not on the web"

    def refusal_of_raw(self, raw: Piece) -> str | None:
        """A call with a `call_id` is the client's to answer, whatever its status."""
        item = noted(raw.stored, "data", dict)
        is_running = noted(item, "status", str) in _RUNNING and "call_id" not in item
        return super().refusal_of_raw(raw) or (
            "an item that never finished" if is_running else None
        )

    def allows_media(self, place: str, media: Piece) -> bool:
        return place in ("user", "result") or (place != "assistant" and media.is_own)

    def stands_among_results(self, piece: Piece) -> bool:
        return piece.kind == "raw" and not piece.form.get("part")

    def write_choice(self, choice: str | Tool) -> Json | None:
        if not isinstance(choice, Tool):
            return {"tool_choice": choice}
        kind = "function" if choice.custom is None else "custom"
        return {"tool_choice": {"type": kind, "name": choice.name}}

    def read_tools(self, beside: Json) -> list[Tool | None]:
        return [
            custom_tool_in(tool)
            if tool.get("type") == "custom"
            else tool_in(tool, "parameters")
            if tool.get("type") == "function"
            else None
            for tool in objects_in(beside.get("tools"))
        ]

    def write_tools(self, tools: list[Tool]) -> Json:
        return {"tools": [_write_tool(tool) for tool in tools]}


def _write_tool(tool: Tool) -> Json:
    if tool.custom is None:
        return {"type": "function", "parameters": None, "strict": False} | tool.spelled()
    return {"type": "custom"} | tool._replace(parameters=tool.custom or None).spelled("format")


FORMAT = OpenAIResponses()
