"""Formats that are a bare array, which an application may keep under a key of its own state."""

from typing import Any, ClassVar

from chatcodec.errors import Path
from chatcodec.formats.detection import Signature, confidence_in, list_key_of, state_key
from chatcodec.formats.frameworks.shared.framework import Framework
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.nodes import noted, split_envelope
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import FORM


class ListFramework(Framework):
    """Remembers the key, so that the state can be written back whole."""

    usual_key: ClassVar[str] = "messages"

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        """The stored dicts for these items. `item_path` gives each one's path."""
        raise NotImplementedError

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

    def _state_key(self, value: Json) -> str | None:
        is_message = "role" in value or confidence_in(self.name, Signature(value))
        return None if is_message else state_key(value, self.name)
