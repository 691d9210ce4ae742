"""The one choice of who reads a document: the twin, straight from its bytes, or a format."""

from typing import NamedTuple

from chatcodec._twin import current_twin
from chatcodec.codec.stored import read_stored
from chatcodec.errors import DecodeError
from chatcodec.history import MessageList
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
