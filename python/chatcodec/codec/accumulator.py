"""Builds a reply from the events of a stream."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.codec.think_tags import ThinkTags, with_think_tags_read
from chatcodec.codec.values import build
from chatcodec.declarations import PROVIDERS
from chatcodec.errors import DecodeError, FormatError, LimitError
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.nodes import Node
from chatcodec.formats.streaming import Delta, StreamError, provider_error, text_deltas
from chatcodec.formats.table import format_named
from chatcodec.framing.events import EventBody
from chatcodec.message import AssistantMessage, Message, Text, Thinking, ToolCall
from chatcodec.message.stop_reasons import is_unfinished

# The stop reasons of a reply whose stream has not reached its final event, or reported an error.
_INCOMPLETE, _FAILED = "incomplete", "error"


class Accumulator:
    """Collects one streamed reply from a provider, in time linear in its length.

    With `think_tags`, a `<think>` block that opens the reply's text is read as thinking.
    """

    def __init__(self, format: str, *, think_tags: bool = False) -> None:
        provider = format_named(format) if format in PROVIDERS else None
        if not isinstance(provider, Provider):
            names = ", ".join(sorted(PROVIDERS))
            raise FormatError(f"expected a format with streams ({names}), found {format!r}")
        self._provider = provider
        self._stream = provider.stream()
        self._body = EventBody()
        self._tags = ThinkTags() if think_tags else None
        self._whole_reply: Json | None = None
        self._has_failed = False
        self._id = current_backend.uuid7()

    def feed(self, event: object) -> tuple[Delta, ...]:
        """Take a dict, an SDK's event or whole lines of the HTTP body, and return what it adds.

        An error event raises `StreamError`, after which `message` still works.
        """
        if not isinstance(event, str | bytes | bytearray):
            return self._take([plain_data(event)])
        body = EventBody()
        data = text_to_utf8(event) if isinstance(event, str) else bytes(event)
        return self._take(body.feed(data)) + self._take(body.feed(b""))

    def feed_bytes(self, chunk: bytes | bytearray | memoryview) -> tuple[Delta, ...]:
        """Take the next bytes of the HTTP body, cut anywhere, and return what they add.

        `b""` ends the body, and raises `StreamError` if the stream lacks its final event.
        The other errors are those of `feed`.
        """
        if not isinstance(chunk, bytes | bytearray | memoryview):
            raise TypeError(f"feed_bytes() takes bytes, not {type(chunk).__name__}")
        data = bytes(chunk)
        return self._take(self._body.feed(data)) if data else self._end()

    def message(self) -> AssistantMessage:
        """The reply so far, with the same id each time.

        It `is_unfinished` until the stream's final event, and after an error event.
        """
        return cast(AssistantMessage, self._build(self._tags is not None))

    @property
    def has_ended(self) -> bool:
        """Whether the stream's final event has come."""
        return self._whole_reply is not None or self._stream.has_ended

    def _end(self) -> tuple[Delta, ...]:
        deltas = self._take(self._last_events())
        if not self.has_ended:
            raise StreamError("the stream ended before its final event", "$")
        return deltas

    def _last_events(self) -> Iterator[Any]:
        try:
            yield from self._body.feed(b"")
        except LimitError:
            raise
        except DecodeError as error:
            raise StreamError("the stream ended inside an event", "$") from error

    def _build(self, think_tags: bool) -> Message:
        stored = (self._whole_reply or self._stream.message()) | {"id": self._id}
        if (self._has_failed or not self.has_ended) and not is_unfinished(
            stored.get("stop_reason")
        ):
            stored["stop_reason"] = _FAILED if self._has_failed else _INCOMPLETE
        messages = build(Conversation([stored]), self._provider.name)
        return (with_think_tags_read(messages) if think_tags else messages)[0]

    def _take(self, events: Iterable[Any]) -> tuple[Delta, ...]:
        deltas: list[Delta] = []
        for value in events:
            if (fast := self._stream.feed_fast(value)) is not None:
                deltas.append(fast)
                continue
            event = Node(value, (), "an event")
            try:
                # Servers such as vLLM report an error in this flat form, whichever API they speak.
                if value.get("object") == "error":
                    raise provider_error(self._provider.name, value.get("error") or value)
                if self._stream.is_whole_reply(value):
                    self._whole_reply = self._provider.read(value).messages[-1]
                    deltas += _deltas_of(self._build(False))
                else:
                    deltas += self._stream.feed(event)
            except StreamError:
                self._has_failed = True
                raise
        if self._tags is None:
            return tuple(deltas)
        split = [
            each
            for delta in deltas
            for each in (self._tags.feed(delta.text) if delta.kind == "text" else (delta,))
        ]
        return (*split, *(self._tags.end() if self.has_ended else ()))


def _deltas_of(reply: Message) -> list[Delta]:
    deltas: list[Delta] = []
    calls = 0
    for part in reply.parts:
        if isinstance(part, Text | Thinking):
            deltas += text_deltas("text" if isinstance(part, Text) else "thinking", part.text)
        elif isinstance(part, ToolCall):
            text = part.raw_arguments or current_backend.encode_json(part.arguments).decode()
            deltas.append(Delta("tool_call", text, calls, part.id, part.name))
            calls += 1
    return deltas
