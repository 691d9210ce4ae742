"""`Message` and its role classes, on the backend that the package runs on."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, final

from chatcodec._backend import backend
from chatcodec.message.functions import Tools
from chatcodec.message.members import MessageMembers, ToolMessageMembers, assemble
from chatcodec.message.parts import Content, ToolCall
from chatcodec.message.usage import Usage

if TYPE_CHECKING:

    class _Keywords(TypedDict, total=False):
        id: str | None
        tool_calls: Iterable[ToolCall] | None
        reasoning_content: str | None
        usage: Usage | None
        name: str | None
        model: str | None
        stop_reason: str | None
        annotations: Sequence[Any] | None
        compaction: bool
        instructions: bool
        metadata: Mapping[str, Any] | None
        extensions: Mapping[str, Any] | None
        available_tools: Tools | None
        response: object


class Message(MessageMembers, backend.Record):
    """One immutable message. For a known role, the result is that role's class.

    `content` is `None`, a string, a part, or a nested list of strings and parts.
    `extra` may give any of the keywords; its other keys go into `metadata`.
    """

    __slots__ = ()
    __module__ = "chatcodec"
    __match_args__ = ("role", "content")

    if TYPE_CHECKING:

        def __new__(
            cls,
            role: str,
            content: Content = None,
            extra: Mapping[str, Any] | None = None,
            **keywords: Unpack[_Keywords],
        ) -> Self: ...
        @classmethod
        def from_json(cls, data: bytes | bytearray | memoryview | str) -> "Message": ...
        @classmethod
        def from_dict(cls, data: Mapping[str, Any]) -> "Message": ...
        @classmethod
        def with_tools(cls, calls: Iterable[ToolCall]) -> "AssistantMessage": ...
        @classmethod
        def tool_reply(cls, id: str | None, name: str | None, content: Any) -> "ToolMessage": ...
        @classmethod
        def tool_call_fail(cls, call: ToolCall, error: BaseException | str) -> "ToolMessage": ...
        @classmethod
        def tool_call_invalid(cls, call: ToolCall, text: str) -> "ToolMessage": ...
        @classmethod
        def summary(cls, text: str, *, through: "MessageMembers | str | None") -> "UserMessage": ...
        def replace(self, /, **fields: Any) -> "Message": ...
        @classmethod
        def _build(cls, stored: Mapping[str, Any], attached: Any = None) -> "Message": ...


if TYPE_CHECKING:

    class _RoleMessage(Message):
        def __new__(
            cls,
            content: Content = None,
            extra: Mapping[str, Any] | None = None,
            **keywords: Unpack[_Keywords],
        ) -> Self: ...

else:
    _RoleMessage = Message


@final
class SystemMessage(_RoleMessage):
    """Instructions for the model. Takes `Message`'s arguments, without the role."""

    __slots__ = ()
    __module__ = "chatcodec"
    __match_args__ = ("content",)
    _role = "system"


@final
class UserMessage(_RoleMessage):
    """What the user said. Takes `Message`'s arguments, without the role."""

    __slots__ = ()
    __module__ = "chatcodec"
    __match_args__ = ("content",)
    _role = "user"


@final
class AssistantMessage(_RoleMessage):
    """A model's reply. Takes `Message`'s arguments, without the role."""

    __slots__ = ()
    __module__ = "chatcodec"
    __match_args__ = ("content",)
    _role = "assistant"


@final
class ToolMessage(ToolMessageMembers, _RoleMessage):
    """The results of tool calls. Takes `Message`'s arguments, without the role."""

    __slots__ = ()
    __module__ = "chatcodec"
    __match_args__ = ("content",)
    _role = "tool"


assemble(backend, Message, SystemMessage, UserMessage, AssistantMessage, ToolMessage)
