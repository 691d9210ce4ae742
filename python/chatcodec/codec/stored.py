"""Reads and writes chatcodec's own stored format, on the current backend."""

from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError, EncodeError
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.members import MessageMembers
from chatcodec.message.values import freeze, wrong_type


def read_stored(data: bytes, claimed: bool) -> MessageList:
    """Read a document that is wholly in the stored format. `claimed`: the caller said it is."""
    messages, metadata = current_backend.decode(data, MessageList, claimed)
    if metadata is not None:
        messages._metadata = metadata
    return messages


def write_stored(messages: Any) -> bytes:
    """An array, or an envelope if the list has metadata."""
    metadata = getattr(messages, "_metadata", None)
    frozen = None
    if metadata:
        frozen = metadata if isinstance(metadata, bytes) else freeze(metadata, "$.metadata")
    try:
        return current_backend.encode(messages, frozen)
    except TypeError:
        return current_backend.encode(as_messages(messages), frozen)


def as_messages(messages: object) -> list[Message]:
    """Messages of the current backend, from one message or from any messages and stored dicts."""
    if isinstance(messages, MessageMembers):
        messages = [messages]
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise wrong_type("a list of messages", messages, "$")
    ours: Any = current_backend.Record
    if isinstance(messages, list) and all(map(isinstance, messages, repeat(ours))):
        return list(messages)
    return [
        item if isinstance(item, ours) else _as_message(item, f"$[{index}]")
        for index, item in enumerate(messages)
    ]


def _as_message(item: Any, path: str) -> Message:
    if not isinstance(item, MessageMembers | Mapping):
        raise wrong_type("a message", item, path)
    try:
        data = current_backend.encode_json(item) if isinstance(item, Mapping) else item.to_json()
        message: Message = current_backend.decode_message(data)
    except EncodeError as error:
        raise error._under(path) from None
    except DecodeError as error:
        refusal = EncodeError(error.reason, error.path)._under(path)
        raise refusal._advise("read a provider's data with chatcodec.parse()") from None
    return message
