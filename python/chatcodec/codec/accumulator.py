"""Builds a reply from the events of a stream."""

from typing import Any, cast

from chatcodec._json import text_to_utf8
from chatcodec._twin import current_twin
from chatcodec.codec.detection import build
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.errors import FormatError
from chatcodec.formats.interface import Conversation
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.nodes import Node
from chatcodec.formats.streaming import Delta
from chatcodec.formats.table import format_named
from chatcodec.message import AssistantMessage
from chatcodec.vocabulary import PROVIDERS

_LINES_WITHOUT_DATA = (b":", b"event:", b"id:", b"retry:")


class Accumulator:
    """Collects one streamed reply from a provider, in time linear in its length."""

    def __init__(self, format: str) -> None:
        provider = format_named(format) if format in PROVIDERS else None
        if not isinstance(provider, Provider):
            names = ", ".join(sorted(PROVIDERS))
            raise FormatError(f"expected a format with streams ({names}), found {format!r}")
        self._format = format
        self._stream = provider.stream()
        self._id = current_twin.uuid7()

    def feed(self, event: object) -> tuple[Delta, ...]:
        """Take a dict, an SDK's event or a line of the HTTP body, and return what it adds.

        An error event raises `StreamError`, after which `message` still works.
        """
        if isinstance(event, str | bytes | bytearray):
            values = _events_in(text_to_utf8(event) if isinstance(event, str) else bytes(event))
        else:
            values = [plain_data(event)]
        return tuple(
            delta for value in values for delta in self._stream.feed(Node(value, (), "an event"))
        )

    def message(self) -> AssistantMessage:
        """The reply so far, with the same id each time. A call that is cut off is invalid."""
        stored = self._stream.message() | {"id": self._id}
        return cast(AssistantMessage, build(Conversation([stored]), self._format)[0])


def _events_in(data: bytes) -> list[Any]:
    """The events in whole lines of server-sent events or of JSON Lines."""
    lines = [line.strip() for line in data.split(b"\n")]
    payloads = [
        line.removeprefix(b"data:").lstrip()
        for line in lines
        if not line.startswith(_LINES_WITHOUT_DATA)
    ]
    return [
        current_twin.decode_json(payload) for payload in payloads if payload not in (b"", b"[DONE]")
    ]
