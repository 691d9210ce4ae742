"""The one choice of who reads a document: the twin, straight from its bytes, or a format."""

from typing import NamedTuple

from chatcodec._twin import current_twin
from chatcodec.codec.stored import read_stored
from chatcodec.errors import DecodeError
from chatcodec.history import MessageList
from chatcodec.vocabulary import PROVIDERS, STORED

CHAT = "openai-chat"


class Reading(NamedTuple):
    messages: MessageList
    format: str
    is_reply: bool = False


def read_directly(data: bytes, format: str, key: str | None = None) -> Reading | DecodeError | None:
    """What the twin makes of a document in the stored format or a provider's.

    Any other is for `detection`, which gets the stored reader's error if that was asked. Plain
    text reads alike as stored and as OpenAI chat, whose reader is the quicker and names it.
    """
    if key is not None:
        return None
    if format != STORED and (reading := read_provider(data, format, format == "auto")):
        return reading
    return read_stored_first(data, format) if format in ("auto", STORED) else None


def read_stored_first(
    data: bytes, format: str, items: int | None = None
) -> Reading | DecodeError | None:
    """The same, but plain text is named as stored. With `items`, it must be an array of so many."""
    error = None
    if format in ("auto", STORED):
        try:
            messages = read_stored(data, format == STORED)
        except DecodeError as refusal:
            # Without its traceback, the error makes no cycle that keeps `data` alive.
            error = refusal.with_traceback(None)
        else:
            return Reading(messages, STORED) if items in (None, len(messages)) else None
    return read_provider(data, format, False, items) or error


def read_provider(
    data: bytes, format: str, unless_stored: bool = False, items: int | None = None
) -> Reading | None:
    if format != "auto" and format not in PROVIDERS:
        return None
    found = current_twin.read_provider(data, MessageList, format, unless_stored, items)
    if found is None:
        return None
    messages, name, is_reply, metadata = found
    if metadata is not None:
        messages._metadata = metadata
    return Reading(messages, name, is_reply)
