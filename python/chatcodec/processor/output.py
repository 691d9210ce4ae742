"""What a model call, or a whole request, gave."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from chatcodec.history import MessageList
from chatcodec.message import AssistantMessage, Message, ToolCall, Usage

Reply: TypeAlias = Message | Sequence[Message] | str


class LMOutput:
    """The last reply, with what led to it.

    `messages` are the new ones, ready for `history += output.messages`. `usage` and `duration`
    (in seconds) are summed over all model calls.
    """

    __slots__ = ("duration", "message", "messages", "structured_output", "usage")

    def __init__(
        self,
        message: Reply | None = None,
        *,
        text: str | None = None,
        tool_calls: Iterable[ToolCall] | None = None,
        structured_output: Any = None,
        usage: Usage | None = None,
        duration: float | None = None,
        messages: Iterable[Message] | None = None,
    ) -> None:
        """Give the reply as `message`, or as `text` and `tool_calls`. Of a list, it is the last."""
        if isinstance(message, str) and text is None:
            message, text = None, message
        if message is None and messages is None and structured_output is not None:
            text = text or ""
        given = None if messages is None else MessageList(messages)
        if text is None and tool_calls is None:
            replies = _replies(given if message is None else message)
        elif message is None:
            replies = [AssistantMessage(text, tool_calls=tool_calls, usage=usage)]
        else:
            raise TypeError("expected a message, or text and tool_calls, found both")
        self.message: Message = replies[-1]
        self.messages = MessageList(replies) if given is None else given
        self.structured_output = structured_output
        self.usage = self.messages.usage if usage is None else usage
        self.duration = duration

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        """The calls that were left pending. Those that the processor declined are answered."""
        is_declined = self.message.is_unfinished and self.messages and self.messages[-1].is_tool
        return () if is_declined else self.message.tool_calls

    @property
    def token_usage(self) -> Usage:
        """Another name for `usage`."""
        return self.usage

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"LMOutput({self.message!r}, usage={self.usage!r}, {len(self.messages)} messages)"


def _replies(reply: object) -> list[Message]:
    replies: list[Any] = list(reply) if isinstance(reply, list | tuple) and reply else [reply]
    for item in replies:
        if not isinstance(item, Message):
            raise TypeError(f"expected a Message or a str as a reply, not {type(item).__name__}")
    return replies
