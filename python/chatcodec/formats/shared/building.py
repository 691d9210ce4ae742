"""Stored dicts to messages."""

from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError, EncodeError, FormatError, LimitError
from chatcodec.history import MessageList


def build_messages(stored: list[Any]) -> MessageList:
    """The messages that a reader found, checked as a file's would be."""
    if isinstance(stored, MessageList):
        return stored
    try:
        return current_backend.decode(current_backend.encode_json(stored), MessageList, True)[0]
    except (DecodeError, EncodeError) as error:
        kind = LimitError if isinstance(error, LimitError) else FormatError
        raise kind(error.reason, error.path) from None
