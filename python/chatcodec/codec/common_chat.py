"""When the twin's short cut for common OpenAI chat may stand in for the format's own module.

Each function gives what that module would, or `None` to leave the work to it.
"""

from collections.abc import Iterable

from chatcodec.codec.stored import MessageClass
from chatcodec.history import MessageList
from chatcodec.message import Message

CHAT = "openai-chat"


def read_common_chat(
    cls: MessageClass, data: bytes, format: str, key: str | None = None
) -> MessageList | None:
    if key is not None or format not in ("auto", CHAT):
        return None
    messages: MessageList | None = cls._twin.decode_chat(data, MessageList)
    return messages


def write_common_chat(
    cls: MessageClass, messages: Iterable[Message], format: str, as_lines: bool = False
) -> bytes | None:
    if format != CHAT or not isinstance(messages, list):
        return None
    # Those are the keys to write beside the messages.
    if CHAT in (getattr(messages, "_metadata", None) or ()):
        return None
    data: bytes | None = cls._twin.encode_chat(messages, as_lines)
    return data
