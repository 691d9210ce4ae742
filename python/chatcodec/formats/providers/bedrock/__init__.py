"""Amazon Bedrock's Converse API."""

from binascii import a2b_base64
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.bedrock.file_formats import format_of
from chatcodec.formats.providers.bedrock.reader import NAME, read_conversation
from chatcodec.formats.providers.bedrock.replies import ConverseReply
from chatcodec.formats.providers.bedrock.stream import ConverseStream
from chatcodec.formats.providers.bedrock.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.tools import Tool, tool_in
from chatcodec.formats.shared.turns import Turn, TurnPart

# These hold a tool's own JSON, where a key named `bytes` means nothing to boto3.
_FREE_JSON = ("input", "json")


class Bedrock(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    serialize = staticmethod(write_request)
    stream = ConverseStream
    reply_writer = ConverseReply

    def can_open(self, turn: Turn) -> bool:
        return turn.role == "user" or bool(turn.hints.get("opens"))

    def unsupported_media(self, media: TurnPart) -> str | None:
        stored = media.stored
        if "data" not in stored and not stored.get("url", "").startswith("s3://"):
            return "media given by a file id, or by a URL outside S3"
        return None if media.is_native or format_of(media) else f"this type of {media.kind}"

    def allows_media(self, place: str, media: TurnPart) -> bool:
        return place == "user" or (place == "result" and media.kind != "audio")

    def write_choice(self, choice: str | Tool) -> Json | None:
        if isinstance(choice, Tool):
            return {"toolConfig": {"toolChoice": {"tool": {"name": choice.name}}}}
        mode = {"auto": "auto", "required": "any"}.get(choice)
        return None if mode is None else {"toolConfig": {"toolChoice": {mode: {}}}}

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        listed = objects_in(get_as(parameters, "toolConfig", dict).get("tools"))
        specs = [get_as(item, "toolSpec", dict) for item in listed if not item.get("cachePoint")]
        return [
            tool_in(
                spec | {"inputSchema": get_as(spec, "inputSchema", dict).get("json")}, "inputSchema"
            )
            for spec in specs
        ]

    def write_tools(self, tools: list[Tool]) -> Json:
        specs = [
            tool.serialize("inputSchema")
            | {"inputSchema": {"json": tool.parameters or {"type": "object"}}}
            for tool in tools
        ]
        return {"toolConfig": {"tools": [{"toolSpec": spec} for spec in specs]}}


def for_boto3(request: Any) -> Any:
    """What `render` gave, with bytes in place of base64, since boto3 does that encoding itself."""
    if isinstance(request, list):
        return [for_boto3(item) for item in request]
    if not isinstance(request, dict):
        return request
    return {key: _boto3_member(key, value) for key, value in request.items()}


def _boto3_member(key: str, value: Any) -> Any:
    if key in ("bytes", "redactedContent") and isinstance(value, str):
        return a2b_base64(value)
    return value if key in _FREE_JSON else for_boto3(value)


FORMAT = Bedrock()
