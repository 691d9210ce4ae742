"""Messages to bytes."""

from collections.abc import Iterable

from chatcodec._twin import twin
from chatcodec.formats.stored import MessageClass, indented, write_stored
from chatcodec.message import Message


def dumps(
    messages: Iterable[Message], *, format: str = "chatcodec", indent: int | None = None
) -> bytes:
    """Write a conversation as JSON."""
    return dumps_as(Message, messages, format, indent)


def dumps_as(
    cls: MessageClass, messages: Iterable[Message], format: str, indent: int | None
) -> bytes:
    """`dumps`, through `cls`'s twin."""
    data = write_stored(cls, messages)
    return data if indent is None else indented(twin.decode_json(data), indent)
