"""The stored format, on either twin."""

from collections.abc import Iterable, Mapping
from typing import Any

from chatcodec._json import text_to_utf8
from chatcodec.errors import DecodeError, EncodeError
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.members import MessageMembers
from chatcodec.message.values import freeze, wrong_type

MessageClass = type[MessageMembers]


def read_stored(cls: MessageClass, data: bytes, claimed: bool) -> MessageList:
    """Read a document that is wholly in the stored format. `claimed`: the caller said it is."""
    decoded: tuple[MessageList, dict[str, Any] | None] = cls._twin.decode(
        data, MessageList, claimed
    )
    messages, metadata = decoded
    if metadata is not None:
        messages._metadata = metadata
    return messages


def write_stored(cls: MessageClass, messages: Iterable[Message]) -> bytes:
    """An array, or an envelope if the list has metadata."""
    metadata = getattr(messages, "_metadata", None)
    frozen = freeze(metadata, "$.metadata") if metadata else None
    try:
        data: bytes = cls._twin.encode(messages, frozen)
    except TypeError:
        data = cls._twin.encode(as_messages(cls, messages), frozen)
    return data


def write_stored_lines(cls: MessageClass, messages: Iterable[Message]) -> bytes:
    """One message per line. The list's metadata is the caller's to report."""
    try:
        data: bytes = cls._twin.encode_lines(messages)
    except TypeError:
        data = cls._twin.encode_lines(as_messages(cls, messages))
    return data


def as_messages(cls: MessageClass, messages: object) -> list[Message]:
    """Messages of `cls`'s twin, from one message or from any messages and stored dicts."""
    if isinstance(messages, MessageMembers):
        messages = [messages]
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise wrong_type("a list of messages", messages, "$")
    return [_as_message(cls, item, index) for index, item in enumerate(messages)]


def indented(value: Any, indent: int | str) -> bytes:
    """JSON data, laid out for people to read."""
    import json

    return text_to_utf8(json.dumps(value, ensure_ascii=False, indent=indent))


def _as_message(cls: MessageClass, item: Any, index: int) -> Message:
    if isinstance(item, cls._twin.Record):
        message: Message = item
        return message
    if isinstance(item, MessageMembers):
        return cls.from_json(item.to_json())
    if not isinstance(item, Mapping):
        raise wrong_type("a message", item, f"$[{index}]")
    try:
        return cls.from_dict(item)
    except EncodeError as error:
        raise error._under(f"$[{index}]") from None
    except DecodeError as error:
        refusal = EncodeError(error.reason, error.path)._under(f"$[{index}]")
        raise refusal._advise("read a provider's data with chatcodec.parse()") from None
