"""Ollama's `/api/chat`."""

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.ollama.reader import NAME, read_conversation
from chatcodec.formats.providers.ollama.replies import OllamaReply
from chatcodec.formats.providers.ollama.stream import OllamaStream
from chatcodec.formats.providers.ollama.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.tools import Tool, tool_in
from chatcodec.formats.shared.turns import TurnPart


class Ollama(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    serialize = staticmethod(write_request)
    stream = OllamaStream
    reply_writer = OllamaReply

    def accepts_thinking(self, thinking: TurnPart) -> bool:
        return thinking.is_native or not thinking.origins

    def unsupported_media(self, media: TurnPart) -> str | None:
        if media.kind != "image":
            return "a document" if media.kind == "document" else media.kind
        return None if "data" in media.stored else "an image given by URL or file id"

    def allows_media(self, place: str, media: TurnPart) -> bool:
        return place == "user" or media.is_native

    def write_choice(self, choice: str | Tool) -> Json | None:
        return {} if choice == "auto" else None

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        return [
            tool_in(tool.get("function"), "parameters")
            for tool in objects_in(parameters.get("tools"))
        ]

    def write_tools(self, tools: list[Tool]) -> Json:
        return {
            "tools": [
                {"type": "function", "function": tool.serialize(strict=False)} for tool in tools
            ]
        }


FORMAT = Ollama()
