"""What a model call, or a whole request, gave."""

from collections.abc import Iterable
from typing import Any

from chatcodec.history import MessageList
from chatcodec.message import AssistantMessage, Message, ToolCall, Usage


class LMOutput:
    """The last reply, with what led to it.

    `messages` are the new ones, ready for `history += output.messages`. `usage` and `duration`
    (in seconds) are summed over all model calls.
    """

    __slots__ = ("duration", "message", "messages", "structured_output", "usage")

    def __init__(
        self,
        message: Message | str,
        *,
        structured_output: Any = None,
        usage: Usage | None = None,
        duration: float | None = None,
        messages: Iterable[Message] | None = None,
    ) -> None:
        if not isinstance(message, Message | str):
            raise TypeError(f"expected a Message or a str as a reply, not {type(message).__name__}")
        self.message: Message = AssistantMessage(message) if isinstance(message, str) else message
        self.messages = MessageList([self.message] if messages is None else messages)
        self.structured_output = structured_output
        self.usage = self.messages.usage if usage is None else usage
        self.duration = duration

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        """The calls that were left pending."""
        return self.message.tool_calls

    @property
    def token_usage(self) -> Usage:
        """Another name for `usage`."""
        return self.usage

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"LMOutput({self.message!r}, usage={self.usage!r}, {len(self.messages)} messages)"
