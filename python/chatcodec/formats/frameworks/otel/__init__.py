"""OpenTelemetry's GenAI messages: a list of them, or the attributes of a span that hold them."""

from collections.abc import Iterator
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.frameworks.otel import spans
from chatcodec.formats.frameworks.otel.reader import NAME, read_message
from chatcodec.formats.frameworks.otel.writer import write_turns
from chatcodec.formats.frameworks.shared.state import ListFramework
from chatcodec.formats.frameworks.shared.turns import label_calls
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.nodes import Node, item_path
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool, tools_in
from chatcodec.formats.shared.turns import TurnPart
from chatcodec.history import MessageList


class OpenTelemetry(ListFramework):
    name = NAME

    def read(self, value: Any) -> Conversation:
        return spans.read_span(value) if spans.is_span(value) else super().read(value)

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        return [
            read_message(Node(item, item_path(path, index), "a message"))
            for index, item in enumerate(items)
        ]

    def write(self, messages: MessageList, output: Output) -> Any:
        turns = self.prepare(messages, output)
        label_calls(turns)
        return write_turns(turns, output)

    def document(self, written: Any, parameters: Json, output: Output) -> Any:
        return spans.write_span(written, parameters) or super().document(
            written, parameters, output
        )

    def split_rows(self, bundle: Json) -> Iterator[Json]:
        return spans.one_for_each_span(bundle)

    def unsupported_media(self, media: TurnPart) -> str | None:
        return None

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        return tools_in(spans.tool_definitions(parameters))

    def write_tools(self, tools: list[Tool]) -> Json:
        return {spans.TOOLS: [{"type": "function"} | tool.serialize() for tool in tools]}


FORMAT = OpenTelemetry()
