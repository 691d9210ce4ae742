"""Anthropic's Messages API."""

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.anthropic.gateways import adopt_signatures
from chatcodec.formats.providers.anthropic.reader import NAME, read_conversation
from chatcodec.formats.providers.anthropic.replies import MessagesReply
from chatcodec.formats.providers.anthropic.stream import MessagesStream
from chatcodec.formats.providers.anthropic.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.media import (
    PDF,
    essence_of,
    is_web_url,
    text_of_document,
    unsupported_image,
)
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import HINTS, objects_in, raw_part
from chatcodec.formats.shared.tools import Tool, tool_in
from chatcodec.formats.shared.translation import media_parts
from chatcodec.formats.shared.turns import TurnPart


class Anthropic(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    serialize = staticmethod(write_request)
    adopt_signatures = staticmethod(adopt_signatures)
    stream = MessagesStream
    reply_writer = MessagesReply

    def accepts_thinking(self, thinking: TurnPart) -> bool:
        return bool(thinking.extra.get("signature") or thinking.extra.get("data"))

    def unsupported_media(self, media: TurnPart) -> str | None:
        stored = media.stored
        if media.kind in ("audio", "video"):
            return media.kind
        if "url" in stored and not is_web_url(stored["url"]):
            return "a URL that is not on the web"
        if media.kind == "image":
            return unsupported_image(stored)
        if "data" not in stored:
            return None
        fits = essence_of(stored) == PDF or text_of_document(stored) is not None
        return None if fits else "a document that is neither a PDF nor text"

    def allows_media(self, place: str, media: TurnPart) -> bool:
        return place in ("user", "result")

    def translate_document(self, extension: Json) -> list[Json]:
        """The images in a document's `content` blocks. Its texts are in the document already."""
        blocks = objects_in(get_as(extension, HINTS, dict).get("blocks"))
        return [_image_of(block) for block in blocks if block.get("type") != "text"]

    def write_choice(self, choice: str | Tool) -> Json | None:
        if isinstance(choice, Tool):
            return {"tool_choice": {"type": "tool", "name": choice.name}}
        return {"tool_choice": {"type": "any" if choice == "required" else choice}}

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        tools = objects_in(parameters.get("tools"))
        return [tool_in(tool, "input_schema") if "input_schema" in tool else None for tool in tools]

    def write_tools(self, tools: list[Tool]) -> Json:
        serialized = (tool.serialize("input_schema") for tool in tools)
        return {
            "tools": [
                tool | {"input_schema": tool.get("input_schema") or {"type": "object"}}
                for tool in serialized
            ]
        }


def _image_of(block: Json) -> Json:
    source = get_as(block, "source", dict)
    if url := get_as(source, "url", str):
        return {"type": "image", "url": url}
    image = media_parts("image", source.get("data"), source.get("media_type"))
    return image[0] if image else raw_part(NAME, None)


FORMAT = Anthropic()
