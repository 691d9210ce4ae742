"""Harbor's Agent Trajectory Interchange Format: steps, each with its calls and their results."""

from typing import Any

from chatcodec.formats.frameworks.shared.framework import Framework
from chatcodec.formats.frameworks.shared.turns import label_calls
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.atif.reader import NAME, read_trajectory
from chatcodec.formats.logs.atif.writer import media_type_of, write_trajectory
from chatcodec.formats.logs.shared.log import Log
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool, tools_in
from chatcodec.formats.shared.turns import TurnPart
from chatcodec.history import MessageList


class Atif(Log, Framework):
    name = NAME
    read = staticmethod(read_trajectory)

    def write(self, messages: MessageList, output: Output) -> Any:
        turns = self.prepare(messages, output)
        label_calls(turns)
        trajectory = write_trajectory(turns, messages, output)
        # pydantic, which Harbor reads with, refuses a lone surrogate.
        return self.as_unicode(trajectory, messages, turns, output)

    def document(self, written: Any, parameters: Json, output: Output) -> Any:
        return written

    def lines(self, written: Any, output: Output) -> list[Any]:
        return [written]

    def unsupported_media(self, media: TurnPart) -> str | None:
        if "file_id" in media.stored:
            return "a file id"
        return None if media_type_of(media) else f"this type of {media.kind}"

    def unsupported_raw(self, raw: TurnPart) -> str | None:
        return "a raw block"

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        return tools_in(parameters.get("tools"))

    def write_tools(self, tools: list[Tool]) -> Json:
        return {"tools": [{"type": "function", "function": tool.serialize()} for tool in tools]}


FORMAT = Atif()
