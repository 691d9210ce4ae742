"""What pydantic-ai's `ModelMessagesTypeAdapter` writes, and its live messages.

A response is one message. A request is one for each prompt and each result in it, and one for
its `instructions` whenever they change.
"""

from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.frameworks.pydantic_ai.content import NAME
from chatcodec.formats.frameworks.pydantic_ai.reader import read_messages
from chatcodec.formats.frameworks.pydantic_ai.writer import write_turns
from chatcodec.formats.frameworks.shared.state import ListFramework
from chatcodec.formats.frameworks.shared.turns import label_calls, split_results
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import TurnPart
from chatcodec.history import MessageList


class PydanticAI(ListFramework):
    name = NAME

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        return read_messages(items, path)

    def write(self, messages: MessageList, output: Output) -> Any:
        turns = self.prepare(messages, output)
        label_calls(turns)
        written = write_turns(list(split_results(turns)), output)
        return self.as_unicode(written, messages, turns, output)

    def unsupported_media(self, media: TurnPart) -> str | None:
        is_ownerless = "file_id" in media.stored and "provider_name" not in media.extra
        return "a file id that names no provider" if is_ownerless else None


FORMAT = PydanticAI()
