"""Bytes to messages."""

from chatcodec.errors import LimitError
from chatcodec.formats.stored import MessageClass, read_stored
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.values import text_to_utf8

DEFAULT_MAX_BYTES = 2 * 1024**3


def loads(
    data: bytes | bytearray | memoryview | str,
    *,
    format: str = "auto",
    key: str | None = None,
    recover: bool = False,
    max_bytes: int = DEFAULT_MAX_BYTES,
) -> MessageList:
    """Read a conversation: an array, an envelope, one message or JSON Lines."""
    return loads_as(Message, data, format, key, recover, max_bytes)


def loads_as(
    cls: MessageClass,
    data: bytes | bytearray | memoryview | str,
    format: str,
    key: str | None,
    recover: bool,
    max_bytes: int,
) -> MessageList:
    """`loads`, giving messages of `cls`'s twin."""
    data = text_to_utf8(data) if isinstance(data, str) else bytes(data)
    if len(data) > max_bytes:
        raise LimitError(f"the document is larger than max_bytes ({max_bytes})")
    return read_stored(cls, data, format == "chatcodec")
