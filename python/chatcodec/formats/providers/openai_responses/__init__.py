"""OpenAI's Responses API."""

from chatcodec.declarations import condition
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_responses.reader import (
    NAME,
    read_conversation,
)
from chatcodec.formats.providers.openai_responses.stream import ResponseStream
from chatcodec.formats.providers.openai_responses.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.media import is_web_url, refusal_of_image
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.tools import Tool, custom_tool_in, tool_in
from chatcodec.formats.shared.turns import Piece


class OpenAIResponses(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    spell = staticmethod(write_request)
    stream = ResponseStream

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
        is_running = condition(NAME, "@under_way and not call_id").holds(item)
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
