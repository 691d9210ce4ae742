"""LangChain's messages: `messages_to_dict`, `dumpd`, `model_dump` and the live objects.

LangChain is never imported, and a class that a file names is only ever looked up in a table.
"""

from typing import Any

from chatcodec._pure.paths import Path
from chatcodec.formats.base import CERTAIN, LIKELY, NO, Json
from chatcodec.formats.frameworks.lists import ListFramework
from chatcodec.formats.frameworks.writing import label_calls, sections
from chatcodec.formats.langchain.blocks import NAME
from chatcodec.formats.langchain.reader import ROLES, read_message
from chatcodec.formats.langchain.writer import write_message
from chatcodec.formats.losses import Output
from chatcodec.formats.nodes import item_path
from chatcodec.formats.survey import Survey
from chatcodec.formats.turns import Piece
from chatcodec.history import MessageList


class LangChain(ListFramework):
    name = NAME

    def score_messages(self, survey: Survey) -> int:
        if survey.has("lc") and survey.has("kwargs"):
            return CERTAIN
        if survey.message_types.isdisjoint(ROLES):
            return NO
        if survey.has("additional_kwargs") or (survey.has("data") and not survey.has("role")):
            return CERTAIN
        return LIKELY if survey.has("content") and not survey.has("role") else NO

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        return [read_message(item, item_path(path, index)) for index, item in enumerate(items)]

    def write(self, messages: MessageList, output: Output) -> list[Json]:
        turns = self.prepare(messages, output)
        names = {r: r.stored.get("name") for turn in turns for r in turn.of_kind("tool_result")}
        label_calls(turns)
        # A result's name is optional here, so it is not taken from the call.
        for result, name in names.items():
            result.stored["name"] = name
        is_dumpd = any(turn.form.get("dumpd") for turn in turns)
        return [write_message(turn, is_dumpd) for turn in sections(turns)]

    def refusal_of(self, media: Piece) -> None:
        return None


FORMAT = LangChain()
