"""Bytes to messages. All but the stored format and common OpenAI chat is left to `fallback`."""

from chatcodec._json import text_to_utf8
from chatcodec.codec.common_chat import read_common_chat
from chatcodec.codec.stored import MessageClass, read_stored
from chatcodec.errors import DecodeError, LimitError
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.vocabulary import DEFAULT_MAX_BYTES


def loads(
    data: bytes | bytearray | memoryview | str,
    *,
    format: str = "auto",
    key: str | None = None,
    recover: bool = False,
    max_bytes: int = DEFAULT_MAX_BYTES,
) -> MessageList:
    """Read a conversation in any format: an array, an envelope, one message or JSON Lines.

    `key` picks the list out of an application's state. With `recover`, damaged input gives
    every whole message, and a `RecoveryWarning` for each thing skipped or changed.
    """
    return loads_as(Message, data, format, key, recover, max_bytes)


def loads_as(
    cls: MessageClass,
    data: bytes | bytearray | memoryview | str,
    format: str,
    key: str | None,
    recover: bool,
    max_bytes: int,
    named_lines: bool = False,
) -> MessageList:
    """`loads`, giving messages of `cls`'s twin. `named_lines`: it came from a `.jsonl` file."""
    if type(data) is not bytes or len(data) > max_bytes:
        data = _as_bytes(data, max_bytes)
    if (messages := read_common_chat(cls, data, format, key)) is not None:
        return messages
    stored_error = None
    if key is None and format in ("auto", "chatcodec"):
        try:
            return read_stored(cls, data, format == "chatcodec")
        except DecodeError as error:
            # Without its traceback, the error makes no cycle that keeps `data` alive.
            stored_error = error.with_traceback(None)
    from chatcodec.codec.documents import read_otherwise

    try:
        return read_otherwise(cls, data, format, key, recover, named_lines, stored_error)
    except DecodeError as error:
        # The frames below hold both the error and `data`, in a cycle.
        error.__context__ = stored_error = None
        raise error.with_traceback(None) from error.__cause__


def too_large(max_bytes: int) -> LimitError:
    return LimitError(f"the document is larger than max_bytes ({max_bytes})")


def _as_bytes(data: bytes | bytearray | memoryview | str, max_bytes: int) -> bytes:
    if isinstance(data, str):
        if len(data) > max_bytes:
            raise too_large(max_bytes)
        data = text_to_utf8(data)
    try:
        with memoryview(data) as view:
            size = view.nbytes
    except TypeError:
        raise TypeError(
            f"expected bytes, a buffer or str, found {type(data).__name__}; "
            "read Python data with chatcodec.parse(), and a file with chatcodec.load()"
        ) from None
    if size > max_bytes:
        raise too_large(max_bytes)
    return bytes(data)
