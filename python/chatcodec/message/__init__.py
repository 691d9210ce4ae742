"""Messages, their parts, usage and extensions."""

from chatcodec.message.builder import ToolMessageBuilder
from chatcodec.message.classes import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolMessage,
    UserMessage,
)
from chatcodec.message.extensions import extension
from chatcodec.message.functions import BoundCall
from chatcodec.message.parts import (
    Audio,
    Document,
    Image,
    Media,
    Part,
    Raw,
    Text,
    Thinking,
    ToolCall,
    ToolResponse,
    ToolResult,
    UnknownPart,
    Video,
)
from chatcodec.message.usage import Usage

__all__ = [
    "AssistantMessage",
    "Audio",
    "BoundCall",
    "Document",
    "Image",
    "Media",
    "Message",
    "Part",
    "Raw",
    "SystemMessage",
    "Text",
    "Thinking",
    "ToolCall",
    "ToolMessage",
    "ToolMessageBuilder",
    "ToolResponse",
    "ToolResult",
    "UnknownPart",
    "Usage",
    "UserMessage",
    "Video",
    "extension",
]
