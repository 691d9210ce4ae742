"""Builds messages from the stored dicts that a reader gives."""

from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError, EncodeError, FormatError, LimitError
from chatcodec.history import MessageList


def build_messages(stored: list[Any]) -> MessageList:
    """Validate and build the messages, as if they were loaded from a file."""
    if isinstance(stored, MessageList):
        return stored
    try:
        return current_backend.decode(current_backend.encode_json(stored), MessageList, True)[0]
    except (DecodeError, EncodeError) as error:
        kind = LimitError if isinstance(error, LimitError) else FormatError
        raise kind(error.reason, error.path) from None
