"""Bytes to messages."""

from typing import TYPE_CHECKING

from chatcodec._json import text_to_utf8
from chatcodec.codec.read import Reading, read
from chatcodec.errors import DecodeError, LimitError
from chatcodec.history import MessageList
from chatcodec.vocabulary import DEFAULT_MAX_BYTES

if TYPE_CHECKING:
    from chatcodec._format_names import ReadFormat


def loads(
    data: bytes | bytearray | memoryview | str,
    *,
    format: "ReadFormat" = "auto",
    key: str | None = None,
    recover: bool = False,
    max_bytes: int = DEFAULT_MAX_BYTES,
    think_tags: bool = False,
) -> MessageList:
    """Read a conversation in any format: an array, an envelope, one message or JSON Lines.

    `key` picks the list out of an application's state. With `recover`, damaged input gives
    every whole message, and a `RecoveryWarning` for each thing skipped or changed.
    `think_tags` reads the `<think>` block that opens a reply as thinking.
    """
    if type(data) is not bytes or len(data) > max_bytes:
        data = _as_bytes(data, max_bytes)
    messages = read_bytes(data, format, key, recover).messages
    if not think_tags:
        return messages
    from chatcodec.codec.think_tags import with_think_tags_read

    return with_think_tags_read(messages)


def read_bytes(
    data: bytes, format: str, key: str | None, recover: bool, named_lines: bool = False
) -> Reading:
    """`named_lines`: the data came from a `.jsonl` file."""

    def in_python(stored_error: DecodeError | None) -> Reading:
        # Imported late, since it brings the framing and the formats.
        from chatcodec.codec.documents import read_document

        return read_document(data, format, key, recover, named_lines, stored_error)

    try:
        return read(data, format, key, in_python)
    except DecodeError as error:
        # The traceback's frames hold both the error and `data`, which would be a cycle.
        error.__context__ = None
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
