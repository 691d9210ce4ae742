"""Typed messages for LLM conversations, and a fast JSON codec that loses nothing."""

import functools as _functools
import typing as _typing
from importlib import import_module as _import_module

from chatcodec._backend import BACKEND
from chatcodec._backend import backend as _active_backend
from chatcodec.codec.fast_paths import dumps, loads
from chatcodec.errors import (
    ChatCodecError,
    DecodeError,
    EncodeError,
    FormatError,
    LimitError,
    LossError,
    LossWarning,
    RecoveryWarning,
    WindowError,
)
from chatcodec.history import MessageList
from chatcodec.message import (
    AssistantMessage,
    Audio,
    Document,
    Image,
    Message,
    Part,
    Raw,
    SystemMessage,
    Text,
    Thinking,
    ToolCall,
    ToolMessage,
    ToolResponse,
    ToolResult,
    Usage,
    UserMessage,
    Video,
    extension,
)
from chatcodec.message.dicts import register as _register

__version__ = "0.1.0"

uuid7 = _active_backend.uuid7

_register(_functools.cache(lambda: _import_module("chatcodec.codec.dicts")))

# These load on first use, which keeps `import chatcodec` quick.
_LAZY = {
    "Accumulator": "chatcodec.exchange.accumulator",
    "Bridge": "chatcodec.exchange.bridge",
    "Emitter": "chatcodec.exchange.emitter",
    "Request": "chatcodec.exchange.request",
    "reply": "chatcodec.exchange.reply",
    "Conversion": "chatcodec.conversion.report",
    "Cost": "chatcodec.history.costing",
    "Delta": "chatcodec.formats.streaming",
    "Origin": "chatcodec.history.origin",
    "Problem": "chatcodec.history.problems",
    "restore_call": "chatcodec.codec.tool_specs",
    "StreamError": "chatcodec.formats.streaming",
    "ToolSpec": "chatcodec.codec.tool_specs",
    "append": "chatcodec.files",
    "convert": "chatcodec.conversion.convert",
    "count_tokens": "chatcodec.codec.counting",
    "for_boto3": "chatcodec.formats.providers.bedrock",
    "iter_conversations": "chatcodec.files",
    "iter_messages": "chatcodec.files",
    "load": "chatcodec.files",
    "parse": "chatcodec.codec.parse",
    "render": "chatcodec.codec.render",
    "request": "chatcodec.exchange.request_writer",
    "save": "chatcodec.files",
    "tail": "chatcodec.files",
}

if _typing.TYPE_CHECKING:
    from chatcodec.codec.counting import count_tokens
    from chatcodec.codec.parse import parse
    from chatcodec.codec.render import render
    from chatcodec.codec.tool_specs import ToolSpec, restore_call
    from chatcodec.conversion.convert import convert
    from chatcodec.conversion.report import Conversion
    from chatcodec.exchange.accumulator import Accumulator
    from chatcodec.exchange.bridge import Bridge
    from chatcodec.exchange.emitter import Emitter
    from chatcodec.exchange.reply import reply
    from chatcodec.exchange.request import Request
    from chatcodec.exchange.request_writer import request
    from chatcodec.files import append, iter_conversations, iter_messages, load, save, tail
    from chatcodec.formats.providers.bedrock import for_boto3
    from chatcodec.formats.streaming import Delta, StreamError
    from chatcodec.history.costing import Cost
    from chatcodec.history.origin import Origin
    from chatcodec.history.problems import Problem
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'chatcodec' has no attribute {name!r}")
        value = globals()[name] = getattr(_import_module(_LAZY[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})


__all__ = [
    "BACKEND",
    "Accumulator",
    "AssistantMessage",
    "Audio",
    "Bridge",
    "ChatCodecError",
    "Conversion",
    "Cost",
    "DecodeError",
    "Delta",
    "Document",
    "Emitter",
    "EncodeError",
    "FormatError",
    "Image",
    "LimitError",
    "LossError",
    "LossWarning",
    "Message",
    "MessageList",
    "Origin",
    "Part",
    "Problem",
    "Raw",
    "RecoveryWarning",
    "Request",
    "StreamError",
    "SystemMessage",
    "Text",
    "Thinking",
    "ToolCall",
    "ToolMessage",
    "ToolResponse",
    "ToolResult",
    "ToolSpec",
    "Usage",
    "UserMessage",
    "Video",
    "WindowError",
    "append",
    "convert",
    "count_tokens",
    "dumps",
    "extension",
    "for_boto3",
    "iter_conversations",
    "iter_messages",
    "load",
    "loads",
    "parse",
    "render",
    "reply",
    "request",
    "restore_call",
    "save",
    "tail",
    "uuid7",
]
