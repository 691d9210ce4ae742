"""The same messages and codec on the pure-Python backend, to read and to test against."""

from collections.abc import Callable, Iterable
from functools import wraps
from types import FunctionType
from typing import TYPE_CHECKING, Any, final

from chatcodec import _pure
from chatcodec._backend import BACKEND, call_on
from chatcodec._pure import uuid7
from chatcodec.codec.dumps import dumps as _dumps
from chatcodec.codec.loads import loads as _loads
from chatcodec.errors import OnLoss
from chatcodec.exchange.request_writer import request as _request
from chatcodec.history import MessageList
from chatcodec.history.items import MessageLike
from chatcodec.message.media_files import StrPath
from chatcodec.message.members import MessageMembers, ToolMessageMembers, assemble
from chatcodec.message.views import MessageViews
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


def _on_pure(function: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(function)(lambda *args, **kwargs: call_on(_pure, function, *args, **kwargs))


def _keep_off_rust(cls: type[Any], *bases: type[Any]) -> None:
    """Make the inherited members run on the Python backend, as the shared parts then do too."""
    for name, member in (item for base in bases for item in vars(base).items()):
        if isinstance(member, property) and member.fget and name != "__class__":
            setattr(cls, name, property(_on_pure(member.fget)))
        elif isinstance(member, classmethod) and not name.startswith("__"):
            setattr(cls, name, classmethod(_on_pure(member.__func__)))
        elif isinstance(member, FunctionType):
            setattr(cls, name, _on_pure(member))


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
        __new__ = _on_pure(_pure.Record.__new__)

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

    _keep_off_rust(Message, MessageViews, MessageMembers)
    _keep_off_rust(ToolMessage, ToolMessageMembers)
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


def request(messages: Iterable[MessageLike], format: str, **options: Any) -> bytes:
    """`chatcodec.request`, in pure Python."""
    return call_on(_pure, _request, messages, format, **options)


def dumps(
    messages: Iterable[MessageLike],
    *,
    format: str = "chatcodec",
    indent: int | None = None,
    envelope: bool = True,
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
        envelope=envelope,
        on_loss=on_loss,
        file_root=file_root,
        server=server,
    )
