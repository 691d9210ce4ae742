"""Feeds the chunks of a streamed HTTP body, with Rust taking the events that only add text.

Nearly every event of a stream equals the one before it, but for its text and a counter or two. So
when Python has read such an event, Rust learns its bytes as a template, and answers for the events
that match. Before Python reads another, it takes all those as one event with their joined text.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

from chatcodec._backend import backend, current_backend
from chatcodec.errors import Path
from chatcodec.formats.replying import PieceTemplate
from chatcodec.formats.streaming import Delta, Stream
from chatcodec.framing.events import EventBody

_Result = TypeVar("_Result")
# After templates that matched nothing, up to so many events go by before the next is learned.
_LONGEST_PAUSE = 255


class ChunkReader(backend.RepeatedEvents, Generic[_Result]):
    """`_feed_chunk` gives a tuple of deltas, or bytes if `_learn` was told how to write them."""

    _body: EventBody
    _stream: Stream
    _learned: tuple[Any, Path] | None = None
    _pause = _paused_for = 0

    def __getstate__(self) -> dict[str, Any]:
        self._catch_up()
        return self.__dict__

    def _take_events(self, events: Iterator[Any]) -> tuple[_Result, Sequence[Delta]]:
        """The result for the caller, and the deltas."""
        raise NotImplementedError

    def _take_repeated(self, event: Any, count: int) -> None:
        """Take an event that stands for `count`, whose results the caller has had."""
        raise NotImplementedError

    def _answer_for(self, delta: Delta, result: _Result) -> Delta | PieceTemplate | bytes | None:
        """How to answer the events like the one that gave this delta and this result.

        Bytes are an event that was passed on, as the others then are. `None` leaves them to Python.
        """
        raise NotImplementedError

    def _read_chunk(self, chunk: object, at: int) -> list[_Result]:
        """The results for a chunk that is not empty, from `at` on."""
        if not isinstance(chunk, bytes | bytearray | memoryview):
            raise TypeError(f"expected a chunk of bytes, found {type(chunk).__name__}")
        data, body, results = bytes(chunk), self._body, []
        while at < len(data):
            self._catch_up()
            was_idle, start, at = body.is_idle, at, body.end_of_event(data, at)
            frame, events = data[start:at], list[Any]()
            try:
                result, deltas = self._take_events(_noting(body.feed(frame), events))
            except Exception:
                body.hold(data[at:])
                raise
            results.append(result)
            is_one_event = len(events) == len(deltas) == 1 and was_idle and body.is_idle
            if is_one_event and self._try_to_learn(frame, events[0], deltas[0], result):
                result, at = self._match(data, at)
                results.append(result)
        return results

    def _catch_up(self) -> None:
        """Take the events that Rust has answered, and end its template."""
        if self._learned is None:
            return
        (event, path), self._learned = self._learned, None
        payload, text, count, cut = self._take_matched()
        self._body.hold(cut)
        self._pause = self._paused_for = 0 if count else min(2 * self._pause + 1, _LONGEST_PAUSE)
        if count:
            last = current_backend.decode_json(payload)
            owner = event = {path[0]: last} if self._body.names_events else last
            for step in path[:-1]:
                owner = owner[step]
            owner[path[-1]] = text
            self._take_repeated(event, count)

    def _try_to_learn(self, frame: bytes, event: Any, delta: Delta, result: _Result) -> bool:
        if self._paused_for > 1:
            self._paused_for -= 1
            return False
        path = self._stream.path_of_piece(event) if delta.text else None
        if path is None or not (answer := self._answer_for(delta, result)):
            return False
        inner = path[1:] if self._body.names_events else path
        is_call = delta.kind == "tool_call"
        if self._learn(frame, inner, self._stream.changing_keys, is_call, answer):
            self._learned = event, path
        return self._learned is not None


def _noting(events: Iterator[Any], noted: list[Any]) -> Iterator[Any]:
    for event in events:
        noted.append(event)
        yield event
