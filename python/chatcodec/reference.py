"""The same messages and codec on the pure-Python twin, to read and to test against."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, final

from chatcodec import _pure
from chatcodec._pure import uuid7
from chatcodec._twin import BACKEND, call_on
from chatcodec.codec.dumps import dumps as _dumps
from chatcodec.codec.loads import loads as _loads
from chatcodec.codec.losses import OnLoss
from chatcodec.codec.request import request as _request
from chatcodec.history import MessageList
from chatcodec.message.media_files import StrPath
from chatcodec.message.members import MessageMembers, ToolMessageMembers, assemble
from chatcodec.vocabulary import DEFAULT_MAX_BYTES

__all__ = [
    "AssistantMessage",
    "Message",
    "SystemMessage",
    "ToolMessage",
    "UserMessage",
    "dumps",
    "loads",
    "request",
    "uuid7",
]

if TYPE_CHECKING or BACKEND == "python":
    from chatcodec.message import (
        AssistantMessage,
        Message,
        SystemMessage,
        ToolMessage,
        UserMessage,
    )
else:

    class Message(MessageMembers, _pure.Record):
        __slots__ = ()
        __match_args__ = ("role", "content")

    @final
    class SystemMessage(Message):
        __slots__ = ()
        __match_args__ = ("content",)
        _role = "system"

    @final
    class UserMessage(Message):
        __slots__ = ()
        __match_args__ = ("content",)
        _role = "user"

    @final
    class AssistantMessage(Message):
        __slots__ = ()
        __match_args__ = ("content",)
        _role = "assistant"

    @final
    class ToolMessage(ToolMessageMembers, Message):
        __slots__ = ()
        __match_args__ = ("content",)
        _role = "tool"

    assemble(_pure, Message, SystemMessage, UserMessage, AssistantMessage, ToolMessage)


def loads(
    data: bytes | bytearray | memoryview | str,
    *,
    format: str = "auto",
    key: str | None = None,
    recover: bool = False,
    max_bytes: int = DEFAULT_MAX_BYTES,
    think_tags: bool = False,
) -> MessageList:
    """`chatcodec.loads`, giving this module's messages."""
    return call_on(
        _pure,
        _loads,
        data,
        format=format,
        key=key,
        recover=recover,
        max_bytes=max_bytes,
        think_tags=think_tags,
    )


def request(messages: Iterable[Message], format: str, **options: Any) -> bytes:
    """`chatcodec.request`, in pure Python."""
    return call_on(_pure, _request, messages, format, **options)


def dumps(
    messages: Iterable[Message],
    *,
    format: str = "chatcodec",
    indent: int | None = None,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    server: str | None = None,
) -> bytes:
    """`chatcodec.dumps`, in pure Python."""
    return call_on(
        _pure,
        _dumps,
        messages,
        format=format,
        indent=indent,
        on_loss=on_loss,
        file_root=file_root,
        server=server,
    )
