"""Messages and `tools` as Hugging Face's chat templates take them."""

from typing import Any

from chatcodec.declarations import condition
from chatcodec.formats.frameworks.huggingface.reader import NAME, read_row
from chatcodec.formats.frameworks.huggingface.writer import write_row
from chatcodec.formats.frameworks.shared.framework import Framework
from chatcodec.formats.frameworks.shared.turns import label_calls, split_results
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool, listed_tools, tools_in
from chatcodec.formats.shared.turns import TurnPart, without_lone_surrogates
from chatcodec.history import MessageList
from chatcodec.vocabulary import STORED


class HuggingFace(Framework):
    name = NAME

    def read(self, value: Any) -> Conversation:
        return read_row(value)

    def write(self, messages: MessageList, output: Output) -> Any:
        turns = self.prepare(messages, output)
        label_calls(turns)
        output.parameters = self.adopted_parameters(messages) | output.parameters
        row = write_row(list(split_results(turns)), output)
        # Arrow and the tokenizers refuse a whole data set for one lone surrogate.
        return self.as_unicode(row, messages, turns, output)

    def adopted_parameters(self, messages: MessageList) -> Json:
        """The tools of a row that was detected as a similar format, and so kept under its name."""
        for format in ("openai-chat", "ollama", STORED):
            parameters = get_as(messages.metadata, format, dict)
            if parameters.get("tools") and not condition(NAME, "@server_key").holds(parameters):
                return {"tools": parameters["tools"]}
        return {}

    def document(self, written: Any, parameters: Json, output: Output) -> Any:
        row = written | {key: item for key, item in parameters.items() if key not in written}
        if tools := listed_tools(row.get("tools")):
            row["tools"] = without_lone_surrogates(tools)
        return row

    def unsupported_media(self, media: TurnPart) -> str | None:
        if "" in (media.stored.get("url"), media.stored.get("path"), media.stored.get("data")):
            return "empty media"
        return "a document" if media.kind == "document" else super().unsupported_media(media)

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        return tools_in(parameters.get("tools"))

    def write_tools(self, tools: list[Tool]) -> Json:
        """Every tool gets a description and properties, since templates assume them."""
        functions = (
            {"name": tool.name, "description": "", "parameters": {"type": "object"}}
            | tool.serialize(strict=False)
            for tool in tools
        )
        return {"tools": [{"type": "function", "function": _filled(item)} for item in functions]}


def _filled(function: Json) -> Json:
    schema = function["parameters"]
    if not isinstance(schema, dict) or "properties" in schema:
        return function
    return function | {"parameters": schema | {"properties": {}}}


FORMAT = HuggingFace()
