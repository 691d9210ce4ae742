"""Formats that are a bare array, which an application may keep under a key of its own state."""

from typing import Any, ClassVar

from chatcodec.errors import Path
from chatcodec.formats.detection import Signature, confidence_in, list_key_of, state_key
from chatcodec.formats.frameworks.shared.framework import Framework
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.nodes import get_as, split_envelope
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import HINTS


class ListFramework(Framework):
    """Remembers the key of the list, so that the application's state can be written back whole."""

    default_key: ClassVar[str] = "messages"

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        """The stored dicts for these items. `item_path` gives each one's path."""
        raise NotImplementedError

    def read(self, value: Any) -> Conversation:
        key = self.default_key
        if isinstance(value, dict) and (found := list_key_of(value) or self._state_key(value)):
            key = found
        elif isinstance(value, dict) and "messages" in value:
            key = "messages"
        items, path, parameters = split_envelope(value, key)
        if path and (key != self.default_key or not parameters):
            parameters[HINTS] = {"key": key}
        return Conversation(self.read_messages(items, path), parameters)

    def document(self, written: Any, parameters: Json, output: Output) -> Any:
        if not parameters:
            return written
        key = get_as(get_as(parameters, HINTS, dict), "key", str) or self.default_key
        if key in parameters:
            output.lose("a key beside the messages that has their name", "$.metadata")
        return {key: written} | {
            name: parameters[name] for name in parameters if name not in (HINTS, key)
        }

    def _state_key(self, value: Json) -> str | None:
        is_message = "role" in value or confidence_in(self.name, Signature(value))
        return None if is_message else state_key(value, self.name)
