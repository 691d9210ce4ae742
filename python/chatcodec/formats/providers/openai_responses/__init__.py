"""OpenAI's Responses API."""

from chatcodec.declarations import condition
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_responses.raw_audio import is_raw, sample_rate
from chatcodec.formats.providers.openai_responses.reader import (
    NAME,
    read_conversation,
)
from chatcodec.formats.providers.openai_responses.replies import ResponsesReply
from chatcodec.formats.providers.openai_responses.stream import ResponseStream
from chatcodec.formats.providers.openai_responses.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.media import is_web_url, unsupported_image
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.tools import Tool, custom_tool_in, qualified_name, tool_in
from chatcodec.formats.shared.turns import TurnPart


class OpenAIResponses(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    serialize = staticmethod(write_request)
    stream = ResponseStream
    reply_writer = ResponsesReply

    def unsupported_media(self, media: TurnPart) -> str | None:
        if media.kind == "video" and not media.hints:
            return "video"
        if media.kind == "audio" and not media.is_native:
            if is_raw(media.stored) and sample_rate(media.stored) is None:
                return "raw audio that is not PCM of a known rate"
            fits = media.in_result and "url" not in media.stored
            return None if fits else "audio given by URL, or outside a result"
        if (
            media.kind == "image"
            and not media.hints.get("file")
            and (reason := unsupported_image(media.stored))
        ):
            return reason
        can_open = media.is_native or "url" not in media.stored or is_web_url(media.stored["url"])
        return None if can_open else "a URL that is not on the web"

    def unsupported_raw(self, raw: TurnPart) -> str | None:
        """A call with a `call_id` is the client's to answer, whatever its status."""
        item = get_as(raw.stored, "data", dict)
        is_running = condition(NAME, "@under_way and not call_id").holds(item)
        return super().unsupported_raw(raw) or (
            "an item that never finished" if is_running else None
        )

    def allows_media(self, place: str, media: TurnPart) -> bool:
        return place in ("user", "result") or (place != "assistant" and media.is_native)

    def stands_among_results(self, part: TurnPart) -> bool:
        return part.kind == "raw" and not part.hints.get("part")

    def write_choice(self, choice: str | Tool) -> Json | None:
        if not isinstance(choice, Tool):
            return {"tool_choice": choice}
        kind = "function" if choice.custom is None else "custom"
        return {"tool_choice": {"type": kind, "name": choice.name}}

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        return [tool for item in objects_in(parameters.get("tools")) for tool in _read_tool(item)]

    def write_tools(self, tools: list[Tool]) -> Json:
        return {"tools": [_write_tool(tool) for tool in tools]}


def _read_tool(item: Json) -> list[Tool | None]:
    """Other formats have no namespaces, so the name and description of one go into its tools'."""
    if item.get("type") != "namespace" or not (namespace := get_as(item, "name", str)):
        is_function = item.get("type") == "function"
        tool = tool_in(item, "parameters") if is_function else None
        return [custom_tool_in(item) if item.get("type") == "custom" else tool]
    inner = (it for it in objects_in(item.get("tools")) if it.get("type") != "namespace")
    return [
        tool
        and tool._replace(
            name=qualified_name(namespace, tool.name),
            description=f"{get_as(item, 'description', str)}\n\n{tool.description}".strip(),
            namespace=namespace,
        )
        for [tool] in map(_read_tool, inner)
    ]


def _write_tool(tool: Tool) -> Json:
    if tool.custom is None:
        return (
            {"type": "function"}
            | tool.serialize()
            | {"parameters": tool.parameters, "strict": tool.strict}
        )
    return {"type": "custom"} | tool._replace(parameters=tool.custom or None).serialize("format")


FORMAT = OpenAIResponses()
