"""The entry point for reading: `read` chooses the reader for some JSON text.

Rust reads the providers' formats and those for training, and either backend the stored format,
straight from the bytes. Anything else is decoded, and read by the format's Python module (see
`values.py`).
"""

from collections.abc import Callable
from typing import NamedTuple

from chatcodec._backend import current_backend
from chatcodec.codec.stored import read_stored
from chatcodec.errors import DecodeError
from chatcodec.history import MessageList
from chatcodec.vocabulary import STORED


class Reading(NamedTuple):
    messages: MessageList
    format: str
    is_reply: bool = False


def read(
    data: bytes,
    format: str,
    key: str | None,
    in_python: Callable[[DecodeError | None], Reading],
    stored_first: bool = False,
    items: int | None = None,
) -> Reading:
    """Try the backend's readers, and then `in_python` with the stored reader's error, if any.

    The caller supplies `in_python`, since only it knows where `data` lies in its file. Plain text
    messages are valid in both the stored and the default format; they are reported as the default,
    whose reader is quicker, unless `stored_first`. With `items`, `data` must be an array of that
    length.
    """
    if key is not None or type(format) is not str:
        return in_python(None)
    is_auto = format == "auto"
    if not stored_first and (reading := _read_in_rust(data, format, is_auto, items)):
        return reading
    stored_error = None
    if is_auto or format == STORED:
        try:
            messages = read_stored(data, not is_auto)
        except DecodeError as error:
            # Without its traceback, the error makes no cycle that keeps `data` alive.
            stored_error = error.with_traceback(None)
        else:
            return Reading(messages, STORED) if items in (None, len(messages)) else in_python(None)
    if (stored_first or is_auto) and (reading := _read_in_rust(data, format, False, items)):
        return reading
    return in_python(stored_error)


def _read_in_rust(
    data: bytes, format: str, unless_stored: bool, items: int | None
) -> Reading | None:
    found = current_backend.read_provider(data, MessageList, format, unless_stored, items)
    return found and reading_of(*found)


def reading_of(
    messages: MessageList, format: str, is_reply: bool, metadata: bytes | None
) -> Reading:
    """What one of Rust's readers found."""
    if metadata is not None:
        messages._metadata = metadata
    return Reading(messages, format, is_reply)
