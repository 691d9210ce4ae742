"""Reads and writes chatcodec's own stored format, on the current backend."""

from typing import Any

from chatcodec._backend import current_backend
from chatcodec.history import MessageList
from chatcodec.history.items import messages_in
from chatcodec.message import Message
from chatcodec.message.values import freeze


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
    """A new list of the current backend's messages, from whatever `MessageList` takes."""
    listed, ours = messages_in(messages), current_backend.Record
    if current_backend.are_messages(listed):
        return list(listed)
    return [
        item if isinstance(item, ours) else current_backend.decode_message(item.to_json())
        for item in listed
    ]
