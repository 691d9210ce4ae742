"""Formats that are a bare array, which an application may keep under a key of its own state."""

from typing import Any, ClassVar

from chatcodec.errors import Path
from chatcodec.formats.frameworks.shared.framework import Framework
from chatcodec.formats.interface import CERTAIN, NO, Conversation, Json
from chatcodec.formats.recognition import recognised
from chatcodec.formats.shared.marks import Marks, list_key_of
from chatcodec.formats.shared.nodes import noted, split_envelope
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import FORM


class ListFramework(Framework):
    """Remembers the key, so that the state can be written back whole."""

    usual_key: ClassVar[str] = "messages"

    def score_messages(self, marks: Marks) -> int:
        return CERTAIN if marks.has("role") and recognised(marks) == self.name else NO

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        """The stored dicts for these items. `item_path` gives each one's path."""
        raise NotImplementedError

    def score(self, marks: Marks) -> int:
        score = self.score_messages(marks)
        if score == NO and marks.list_key is None and (key := self._state_key(marks.value)):
            return self.score_messages(Marks(marks.value[key]))
        return score

    def read(self, value: Any) -> Conversation:
        key = self.usual_key
        if isinstance(value, dict) and (found := list_key_of(value) or self._state_key(value)):
            key = found
        elif isinstance(value, dict) and "messages" in value:
            key = "messages"
        items, path, beside = split_envelope(value, key)
        if path and (key != self.usual_key or not beside):
            beside[FORM] = {"key": key}
        return Conversation(self.read_messages(items, path), beside)

    def document(self, written: Any, beside: Json, output: Output) -> Any:
        if not beside:
            return written
        key = noted(noted(beside, FORM, dict), "key", str) or self.usual_key
        if key in beside:
            output.lose("a key beside the messages that has their name", "$.metadata")
        return {key: written} | {name: beside[name] for name in beside if name not in (FORM, key)}

    def _state_key(self, value: Any) -> str | None:
        """The only key of an application's state that could hold a conversation, if it is ours."""
        if not isinstance(value, dict) or "role" in value or self.score_messages(Marks(value)):
            return None
        marks_by_key = {key: Marks(item) for key, item in value.items() if isinstance(item, list)}
        ours = [key for key, marks in marks_by_key.items() if self.score_messages(marks)]
        others = [
            key for key, marks in marks_by_key.items() if key not in ours and marks.has("role")
        ]
        return ours[0] if len(ours) == 1 and not others else None
