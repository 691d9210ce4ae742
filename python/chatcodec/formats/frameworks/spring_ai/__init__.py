"""Spring AI's messages: 2.1's parts, a list dumped by Jackson, and Redis chat memory."""

from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.frameworks.shared.state import ListFramework
from chatcodec.formats.frameworks.shared.turns import label_calls
from chatcodec.formats.frameworks.spring_ai.reader import NAME, read_message
from chatcodec.formats.frameworks.spring_ai.writer import write_turns
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node, get_as, item_path
from chatcodec.formats.shared.output import Output
from chatcodec.history import MessageList


class SpringAI(ListFramework):
    name = NAME

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        nodes = (Node(item, item_path(path, at), "a message") for at, item in enumerate(items))
        return [read_message(node) for node in nodes]

    def write(self, messages: MessageList, output: Output) -> list[Json]:
        turns = self.prepare(messages, output)
        label_calls(turns)
        # New messages are written in the same variant as the others.
        variants = (get_as(turn.hints, "spelling", str) for turn in turns)
        return write_turns(turns, next(filter(None, variants), ""), output)


FORMAT = SpringAI()
