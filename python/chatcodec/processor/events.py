"""Tells handlers what happens during a request, as it happens."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

EventType: TypeAlias = Literal["text", "thinking", "tool_call", "tool_result", "fallback"]


@dataclass(frozen=True, slots=True)
class Event:
    """One thing that happened.

    `value` is a piece of text for `text` and `thinking`, a `ToolCall` for `tool_call`,
    a `ToolResult` for `tool_result`, and the failed processor's error for `fallback`.
    """

    type: EventType
    value: Any


Handler: TypeAlias = Callable[[Event], object]
_HandlerT = TypeVar("_HandlerT", bound=Handler)


class EventEmitter:
    """Gives each event to each handler, sync or async, in turn. A handler's error propagates."""

    def __init__(self, handlers: Handler | Iterable[Handler] | None = None, *more: Handler) -> None:
        self._handlers: list[Handler] = []
        first = [handlers] if callable(handlers) else handlers or ()
        for handler in (*first, *more):
            self.subscribe(handler)

    def subscribe(self, handler: _HandlerT) -> _HandlerT:
        """Add a handler and return it, so that this works as a decorator."""
        if not callable(handler):
            raise TypeError(f"expected a function as a handler, found {type(handler).__name__}")
        self._handlers.append(handler)
        return handler

    def unsubscribe(self, handler: Handler) -> None:
        if handler not in self._handlers:
            raise ValueError("this handler is not subscribed")
        self._handlers.remove(handler)

    async def emit(self, event: Event) -> None:
        # A handler may subscribe or unsubscribe while it runs.
        for handler in tuple(self._handlers):
            if inspect.isawaitable(outcome := handler(event)):
                await outcome
