"""LangChain's messages: `messages_to_dict`, `dumpd`, `model_dump` and the live objects.

LangChain is never imported, and a class that a file names is only ever looked up in a table.
"""

from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.frameworks.langchain import translation
from chatcodec.formats.frameworks.langchain.blocks import NAME
from chatcodec.formats.frameworks.langchain.reader import read_message
from chatcodec.formats.frameworks.langchain.writer import write_message
from chatcodec.formats.frameworks.shared.state import ListFramework
from chatcodec.formats.frameworks.shared.turns import label_calls, split_results
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import item_path
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import TurnPart
from chatcodec.history import MessageList


class LangChain(ListFramework):
    name = NAME
    translate_message = staticmethod(translation.translate_message)
    translate_raw = staticmethod(translation.translate_raw)
    translate_signatures = staticmethod(translation.translate_signatures)

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        return [read_message(item, item_path(path, index)) for index, item in enumerate(items)]

    def write(self, messages: MessageList, output: Output) -> list[Json]:
        turns = self.prepare(messages, output)
        names = {r: r.stored.get("name") for turn in turns for r in turn.of_kind("tool_result")}
        label_calls(turns)
        # A result's name is optional here, so it is not taken from the call.
        for result, name in names.items():
            result.stored["name"] = name
        is_dumpd = any(turn.hints.get("dumpd") for turn in turns)
        return [write_message(turn, is_dumpd) for turn in split_results(turns)]

    def unsupported_media(self, media: TurnPart) -> None:
        return None


FORMAT = LangChain()
