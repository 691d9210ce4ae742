"""Spring AI's messages: 2.1's parts, a list dumped by Jackson, and Redis chat memory."""

from typing import Any

from chatcodec._pure.paths import Path
from chatcodec.formats.base import CERTAIN, NO, Json
from chatcodec.formats.frameworks.lists import ListFramework
from chatcodec.formats.frameworks.writing import label_calls, noted
from chatcodec.formats.losses import Output
from chatcodec.formats.nodes import Node, item_path
from chatcodec.formats.spring_ai.reader import NAME, TYPES, read_message
from chatcodec.formats.spring_ai.writer import write_turns
from chatcodec.formats.survey import Survey
from chatcodec.history import MessageList


class SpringAI(ListFramework):
    name = NAME
    has_uniform_messages = True

    def score_messages(self, survey: Survey) -> int:
        if survey.has("role"):
            return NO
        if survey.has("messageType"):
            return CERTAIN
        is_document = survey.has("content", "toolCalls", "toolResponses", "conversation_id")
        types = survey.message_types
        # Other formats have these types in lower case, but none of Spring's own keys.
        if survey.has("toolCalls", "toolResponses"):
            types = {kind.upper() for kind in types}
        return CERTAIN if is_document and not types.isdisjoint(TYPES) else NO

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        nodes = (Node(item, item_path(path, at), "a message") for at, item in enumerate(items))
        return [read_message(node) for node in nodes]

    def write(self, messages: MessageList, output: Output) -> list[Json]:
        turns = self.prepare(messages, output)
        label_calls(turns)
        # New messages are spelled like those around them.
        spellings = (noted(turn.form, "spelling", str) for turn in turns)
        return write_turns(turns, next(filter(None, spellings), ""), output)


FORMAT = SpringAI()
