"""Google's `generateContent`, on the Gemini API and on Vertex AI."""

from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.gemini.gateways import adopt_signatures
from chatcodec.formats.providers.gemini.reader import NAME, camel_keys, read_conversation
from chatcodec.formats.providers.gemini.replies import ContentReply
from chatcodec.formats.providers.gemini.schemas import json_schema_of
from chatcodec.formats.providers.gemini.stream import ContentStream
from chatcodec.formats.providers.gemini.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.media import (
    PDF,
    essence_of,
    is_web_url,
    kind_of,
    mime_type_of,
    owner_of_url,
    text_of_document,
)
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.tools import Tool, tool_in
from chatcodec.formats.shared.turns import Turn, TurnPart


class Gemini(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    serialize = staticmethod(write_request)
    adopt_signatures = staticmethod(adopt_signatures)
    stream = ContentStream
    reply_writer = ContentReply

    def lines(self, written: Any, output: Output) -> list[Any]:
        system = written.get("systemInstruction")
        return [*([system | {"role": "system"}] if system else []), *written["contents"]]

    def can_open(self, turn: Turn) -> bool:
        return turn.role == "user" or bool(
            turn.hints.get("opens") and not turn.of_kind("tool_call")
        )

    def unsupported_media(self, media: TurnPart) -> str | None:
        stored = media.stored
        if "file_id" in stored:
            return "media given by file id"
        if media.is_native:
            return None
        if "url" in stored:
            can_open = is_web_url(stored["url"]) or owner_of_url(stored["url"]) == NAME
            return None if can_open else "a URL that is not on the web"
        if not mime_type_of(stored):
            return "media of unknown type"
        essence = essence_of(stored)
        is_other = media.kind == "document" and essence != PDF and kind_of(essence) == "document"
        return (
            "a document that is neither a PDF nor text"
            if is_other and not essence.startswith("text/")
            else None
        )

    def adjust_mime_type(self, media: TurnPart) -> None:
        """Vertex AI refuses JSON, XML and the like under their own types."""
        super().adjust_mime_type(media)
        if (
            not essence_of(media.stored).startswith("text/")
            and text_of_document(media.stored) is not None
        ):
            media.stored["mime_type"] = "text/plain"

    def allows_media(self, place: str, media: TurnPart) -> bool:
        if place == "result":
            is_default = media.kind in ("image", "document") and "data" in media.stored
            return is_default or media.is_native
        return place in ("user", "assistant") or media.is_native

    def write_choice(self, choice: str | Tool) -> Json | None:
        config: Json = {"mode": str(choice).upper() if choice in ("auto", "none") else "ANY"}
        if isinstance(choice, Tool):
            config["allowedFunctionNames"] = [choice.name]
        return {"toolConfig": {"functionCallingConfig": config}}

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        listed = parameters.get("tools")
        tools: list[Tool | None] = []
        for group in map(camel_keys, objects_in([listed] if isinstance(listed, dict) else listed)):
            for declaration in map(camel_keys, objects_in(group.pop("functionDeclarations", None))):
                if "parameters" in declaration:
                    declaration["parameters"] = json_schema_of(declaration["parameters"])
                tools.append(tool_in(declaration, "parametersJsonSchema", "parameters"))
            tools += [None] * len(group)
        return tools

    def read_schema(self, schema: Json) -> Json:
        return dict(json_schema_of(schema))

    def write_tools(self, tools: list[Tool]) -> Json:
        declarations = [tool.serialize("parametersJsonSchema", strict=False) for tool in tools]
        return {"tools": [{"functionDeclarations": declarations}]}


FORMAT = Gemini()
