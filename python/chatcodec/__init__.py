"""Typed messages for LLM conversations, and a fast JSON codec that loses nothing."""

import typing as _typing
from importlib import import_module as _import_module

from chatcodec._twin import BACKEND
from chatcodec._twin import twin as _active_twin
from chatcodec.errors import (
    ChatCodecError,
    DecodeError,
    EncodeError,
    FormatError,
    LimitError,
    LossError,
    LossWarning,
    RecoveryWarning,
)
from chatcodec.formats.short_cuts import dumps, loads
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

__version__ = "0.1.0"

uuid7 = _active_twin.uuid7

# These load on first use, which keeps `import chatcodec` quick.
_LAZY = {
    "Accumulator": "chatcodec.formats.accumulator",
    "parse": "chatcodec.formats.parsing",
    "render": "chatcodec.formats.rendering",
    "append": "chatcodec.files",
    "iter_conversations": "chatcodec.files",
    "iter_messages": "chatcodec.files",
    "load": "chatcodec.files",
    "save": "chatcodec.files",
    "tail": "chatcodec.files",
    "convert": "chatcodec.files.conversion",
}

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'chatcodec' has no attribute {name!r}")
        value = globals()[name] = getattr(_import_module(_LAZY[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})


__all__ = [
    "BACKEND",
    "AssistantMessage",
    "Audio",
    "ChatCodecError",
    "DecodeError",
    "Document",
    "EncodeError",
    "FormatError",
    "Image",
    "LimitError",
    "LossError",
    "LossWarning",
    "Message",
    "MessageList",
    "Part",
    "Raw",
    "RecoveryWarning",
    "SystemMessage",
    "Text",
    "Thinking",
    "ToolCall",
    "ToolMessage",
    "ToolResponse",
    "ToolResult",
    "Usage",
    "UserMessage",
    "Video",
    "dumps",
    "extension",
    "loads",
    "uuid7",
]
