"""The one choice of who reads and writes a document: the twin, on its bytes, or a format."""

from collections.abc import Iterable
from typing import NamedTuple

from chatcodec._twin import current_twin
from chatcodec.codec.stored import as_messages, read_stored, write_stored
from chatcodec.errors import DecodeError
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.vocabulary import STORED

CHAT = "openai-chat"


class Reading(NamedTuple):
    messages: MessageList
    format: str
    is_reply: bool = False


def read_directly(
    data: bytes, format: str, key: str | None = None, order: tuple[str, str] = (CHAT, STORED)
) -> Reading | DecodeError | None:
    """What the twin makes of a document in the stored format or in common OpenAI chat.

    Any other is for `detection`, which gets the stored reader's error if that was asked. Plain
    text reads alike in both, and is named after the first in `order`. Chat's reader is the quicker.
    """
    error = None
    for name in order if key is None else ():
        if format not in ("auto", name):
            continue
        if name == CHAT:
            if (messages := current_twin.decode_chat(data, MessageList)) is not None:
                return Reading(messages, CHAT)
            continue
        try:
            return Reading(read_stored(data, format == STORED), STORED)
        except DecodeError as refusal:
            # Without its traceback, the error makes no cycle that keeps `data` alive.
            error = refusal.with_traceback(None)
    return error


def write_directly(
    messages: Iterable[Message], format: str, as_lines: bool = False
) -> bytes | None:
    """The stored format or common OpenAI chat, or `None` to leave the work to the format."""
    data: bytes | None = None
    if format == STORED:
        data = (
            current_twin.encode_lines(as_messages(messages)) if as_lines else write_stored(messages)
        )
    # Keys to write beside the messages are the format's work.
    elif (
        format == CHAT
        and isinstance(messages, list)
        and CHAT not in getattr(messages, "_metadata", ())
    ):
        data = current_twin.encode_chat(messages, as_lines)
    return data
