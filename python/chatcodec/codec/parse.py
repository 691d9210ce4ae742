"""Python data and an SDK's objects to messages."""

from typing import Any

from chatcodec._backend import current_backend
from chatcodec._format_names import ReadFormat
from chatcodec.codec.read import Reading, read
from chatcodec.codec.sdk_objects import plain_json
from chatcodec.codec.stored import as_messages
from chatcodec.codec.think_tags import with_think_tags_read
from chatcodec.codec.values import read_value
from chatcodec.errors import DecodeError, FormatError, LimitError
from chatcodec.formats.streaming import StreamError
from chatcodec.history import MessageList
from chatcodec.message.compose import Attached
from chatcodec.message.members import MessageMembers


def parse(obj: object, format: ReadFormat = "auto", *, think_tags: bool = False) -> MessageList:
    """Read Python data or an SDK's objects: a request, a list of messages, one, or a reply.

    `think_tags` reads the `<think>` block that opens a reply as thinking.
    """
    if think_tags:
        return with_think_tags_read(parse(obj, format))
    if isinstance(obj, str | bytes | bytearray | memoryview):
        error = FormatError(f"expected Python data, found {type(obj).__name__}", "$")
        raise error._advise("read JSON text with chatcodec.loads()")
    if isinstance(obj, MessageMembers):
        obj = [obj]
    if isinstance(obj, list | tuple) and any(isinstance(item, MessageMembers) for item in obj):
        return _parse_among_messages(obj, format)
    return read_object(obj, format).messages


def read_object(obj: object, format: str) -> Reading:
    data = plain_json(obj)
    reading = read(data, format, None, lambda _: _read_in_python(data, format))
    if reading.is_reply:
        reading.messages[-1] = current_backend.decode_message(
            reading.messages[-1].to_json(), Attached(response=obj)
        )
    return reading


def _read_in_python(data: bytes, format: str) -> Reading:
    """The caller never saw `data`, so an error has a path but no offset."""
    try:
        return read_value(current_backend.decode_json(data), format)
    except (FormatError, LimitError, StreamError):
        raise
    except DecodeError as error:
        raise FormatError(error.reason, error.path) from None


def _parse_among_messages(items: list[Any] | tuple[Any, ...], format: str) -> MessageList:
    """Messages stay as they are, and each other item is read by itself."""
    messages = MessageList((), getattr(items, "metadata", None))
    for index, item in enumerate(items):
        if isinstance(item, MessageMembers):
            messages += as_messages(item)
        else:
            try:
                messages += parse(item, format)
            except DecodeError as error:
                raise error._under(f"$[{index}]") from None
    return messages
