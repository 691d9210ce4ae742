"""OpenAI's Chat Completions, and the dialects of the servers that imitate it."""

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_chat.reader import AUDIO_TYPES, NAME, read_conversation
from chatcodec.formats.providers.openai_chat.replies import ChatReply
from chatcodec.formats.providers.openai_chat.stream import ChatStream
from chatcodec.formats.providers.openai_chat.writer import write_alone, write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.media import PDF, essence_of, source_of_url, unsupported_image
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import REPLY, objects_in, raw_part
from chatcodec.formats.shared.tools import Tool, custom_tool_in, tool_in
from chatcodec.formats.shared.turns import TurnPart, turn_of
from chatcodec.message import Message


class OpenAIChat(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    serialize = staticmethod(write_request)
    stream = ChatStream
    reply_writer = ChatReply

    def write_message(self, message: Message) -> Json:
        turn = turn_of(message.to_dict(), 0, NAME)
        turn.parts = list(self._supported(turn.parts, turn.role, Output(NAME)))
        return write_alone(turn, message.text)

    def accepts_thinking(self, thinking: TurnPart) -> bool:
        return thinking.is_native or not thinking.origins

    def unsupported_media(self, media: TurnPart) -> str | None:
        stored = media.stored
        if media.hints:
            return None
        if media.kind == "image":
            return "an image given by file id" if "file_id" in stored else unsupported_image(stored)
        if media.kind == "audio":
            fits = "data" in stored and essence_of(stored) in AUDIO_TYPES
            return None if fits else "audio that is not WAV or MP3 data"
        if media.kind == "video":
            return "video"
        if "url" in stored:
            return "a document given by URL"
        fits = "file_id" in stored or essence_of(stored) == PDF
        return None if fits else "a document that is not a PDF"

    def allows_media(self, place: str, media: TurnPart) -> bool:
        return place == "user" or (place == "assistant" and "field" in media.hints)

    def translate_message(self, extension: Json) -> list[Json]:
        """Generated images, as gateways give them, and what a server's own tools found."""
        images = (get_as(item, "image_url", dict) for item in objects_in(extension.get("images")))
        parts = [
            {"type": "image"} | source_of_url(url) if url else raw_part(NAME, None)
            for url in (get_as(image, "url", str) for image in images)
        ]
        if get_as(extension, REPLY, dict).get("executed_tools"):
            parts.append(raw_part(NAME, None))
        return parts

    def write_choice(self, choice: str | Tool) -> Json | None:
        if not isinstance(choice, Tool):
            return {"tool_choice": choice}
        kind = "function" if choice.custom is None else "custom"
        return {"tool_choice": {"type": kind, kind: {"name": choice.name}}}

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        # Data sets also list bare functions under `tools`.
        listed = objects_in(parameters.get("tools")) + objects_in(parameters.get("functions"))
        return [
            custom_tool_in(tool.get("custom"))
            if tool.get("type") == "custom"
            else tool_in(tool.get("function") or tool, "parameters")
            if tool.get("type") in ("function", None)
            else None
            for tool in listed
        ]

    def write_tools(self, tools: list[Tool]) -> Json:
        return {"tools": [_write_tool(tool) for tool in tools]}


def _write_tool(tool: Tool) -> Json:
    if tool.custom is None:
        return {"type": "function", "function": tool.serialize()}
    grammar = {key: value for key, value in tool.custom.items() if key != "type"}
    format = {"type": "grammar", "grammar": grammar} if grammar else tool.custom or None
    return {"type": "custom", "custom": tool._replace(parameters=format).serialize("format")}


FORMAT = OpenAIChat()
