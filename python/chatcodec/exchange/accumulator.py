"""Builds a reply from the events of a stream."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.codec.think_tags import ThinkTags, with_think_tags_read
from chatcodec.declarations import PROVIDERS
from chatcodec.errors import DecodeError, FormatError, LimitError
from chatcodec.exchange.chunks import ChunkReader
from chatcodec.exchange.providers import provider_named
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.building import build_messages
from chatcodec.formats.shared.nodes import Node
from chatcodec.formats.streaming import Delta, StreamError, provider_error, text_deltas
from chatcodec.framing.events import EventBody
from chatcodec.history import MessageList
from chatcodec.message import AssistantMessage, Message, Text, Thinking, ToolCall
from chatcodec.message.stop_reasons import is_unfinished

# The stop reasons of a reply whose stream has not reached its final event, or reported an error.
_INCOMPLETE, _FAILED = "incomplete", "error"


class Accumulator(ChunkReader[tuple[Delta, ...]]):
    """Collects one streamed reply from a provider, in time linear in its length.

    With `think_tags`, a `<think>` block that opens the reply's text is read as thinking.
    """

    def __init__(self, format: str, *, think_tags: bool = False) -> None:
        if format not in PROVIDERS:
            names = ", ".join(sorted(PROVIDERS))
            raise FormatError(f"expected a format with streams ({names}), found {format!r}")
        self._provider = provider_named(format)
        self._stream = self._provider.stream()
        self._body = EventBody()
        self._tags = ThinkTags() if think_tags else None
        self._whole_reply: Json | None = None
        self._has_failed = False
        self._id = current_backend.uuid7()

    def feed(self, event: object) -> tuple[Delta, ...]:
        """Take a dict, an SDK's event or whole lines of the HTTP body, and return what it adds.

        An error event raises `StreamError`, after which `message` still works.
        """
        self._catch_up()
        if not isinstance(event, str | bytes | bytearray):
            return self._take([plain_data(event)])
        body = EventBody()
        data = text_to_utf8(event) if isinstance(event, str) else bytes(event)
        return self._take(body.feed(data)) + self._take(body.feed(b""))

    if TYPE_CHECKING:

        def feed_bytes(self, chunk: bytes | bytearray | memoryview) -> tuple[Delta, ...]:
            """Take the next bytes of the HTTP body, cut anywhere, and return what they add.

            `b""` ends the body, and raises `StreamError` if the stream lacks its final event.
            The other errors are those of `feed`.
            """

    else:
        feed_bytes = ChunkReader._feed_chunk

    def message(self) -> AssistantMessage:
        """The reply so far, with the same id each time.

        It `is_unfinished` until the stream's final event, and after an error event.
        """
        self._catch_up()
        message = self._build(self._whole_reply or self._stream.message())
        return cast(
            AssistantMessage,
            with_think_tags_read(MessageList([message]))[0] if self._tags else message,
        )

    @property
    def has_ended(self) -> bool:
        """Whether the stream's final event has come."""
        return self._whole_reply is not None or self._stream.has_ended

    def _feed_rest(
        self, chunk: bytes, at: int, matched: tuple[Delta, ...] | None
    ) -> tuple[Delta, ...]:
        if not isinstance(chunk, bytes | bytearray | memoryview):
            raise TypeError(f"feed_bytes() takes bytes, not {type(chunk).__name__}")
        if len(chunk):
            return (*(matched or ()), *chain.from_iterable(self._read_chunk(chunk, at)))
        self._catch_up()
        deltas = self._take(self._last_events())
        self._check_end()
        return deltas

    def _take_events(self, events: Iterator[Any]) -> tuple[tuple[Delta, ...], tuple[Delta, ...]]:
        deltas = self._take(events)
        return deltas, deltas

    def _take_repeated(self, event: Any, count: int) -> None:
        self._take([event])

    def _answer_for(self, delta: Delta, result: tuple[Delta, ...]) -> Delta | None:
        return None if self._tags else delta

    def _check_end(self) -> None:
        if not self.has_ended:
            raise StreamError("the stream ended before its final event", "$")

    def _last_events(self) -> Iterator[Any]:
        try:
            yield from self._body.feed(b"")
        except LimitError:
            raise
        except DecodeError as error:
            raise StreamError("the stream ended inside an event", "$") from error

    def _build(self, reply: Json) -> Message:
        stored = reply | {"id": self._id}
        if (self._has_failed or not self.has_ended) and not is_unfinished(
            stored.get("stop_reason")
        ):
            stored["stop_reason"] = _FAILED if self._has_failed else _INCOMPLETE
        return build_messages([stored]).pop()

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
                    deltas += deltas_of(self._build(self._whole_reply))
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


def deltas_of(reply: Message) -> list[Delta]:
    """One delta for each text, thought and call."""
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
