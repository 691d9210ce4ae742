"""Reads and writes the stored format: an array, `{"messages", "metadata"}`, or JSON Lines."""

from typing import Any, TypeVar

from chatcodec._json import depth_of
from chatcodec._pure.fields import SchemaError, foreign, mismatch
from chatcodec._pure.read import Reader
from chatcodec._pure.record import Record
from chatcodec._pure.schema import read_message
from chatcodec._pure.write import serialize
from chatcodec.errors import DecodeError, FormatError, LimitError
from chatcodec.vocabulary import (
    MAX_FREE_DEPTH,
    MAX_MESSAGE_BYTES,
    MESSAGE_KEYS,
    TOO_DEEP,
    TOO_LARGE,
)

_List = TypeVar("_List", bound=list[Any])


class _DocumentReader(Reader):
    """Notes what shows whether the messages so far are in this format."""

    lacks_ids = has_unknown_keys = False


def decode_message(data: bytes, attached: object = None, /) -> Any:
    """Read one message that the caller says is in the stored format."""
    reader = _DocumentReader(data)
    message = _message(reader, claimed=True, attached=attached)
    reader.expect_end()
    return message


def decode(
    data: bytes, list_class: type[_List], claimed: bool = False, /
) -> tuple[_List, bytes | None]:
    """Read a document: its messages, and the JSON of its metadata if it has any.

    `claimed` means that the caller named the format. Otherwise an unknown key is a `FormatError`
    if any message has no id. Every version of this format writes ids, so it is probably another.
    """
    reader = _DocumentReader(data)
    metadata = None
    if reader.peek() == b"[":
        messages = _array(reader, claimed)
    elif reader.peek() != b"{":
        raise reader.unexpected("an array or an object")
    elif _is_envelope(data):
        messages, metadata = _envelope(reader, claimed)
    else:
        messages = _lines(reader, claimed)
    reader.expect_end()
    if not claimed and reader.lacks_ids and reader.has_unknown_keys:
        reader.offset = 0
        raise reader.error(
            foreign("an unknown key, and a message with no id", ()).reason, FormatError
        )
    return list_class(messages), serialize(metadata) if metadata else None


def encode(messages: list[Any], metadata: bytes | None = None, /) -> bytes:
    """An array, or an envelope if there is metadata. Raises `TypeError` for a non-message."""
    array = b"[" + b",".join(_stored(messages)) + b"]"
    return array if metadata is None else b'{"messages":%b,"metadata":%b}' % (array, metadata)


def encode_lines(messages: list[Any], /) -> bytes:
    """One message per line. Raises `TypeError` for a non-message."""
    return b"".join(data + b"\n" for data in _stored(messages))


def _stored(messages: object) -> list[bytes]:
    if not isinstance(messages, list) or not all(isinstance(item, Record) for item in messages):
        raise TypeError("expected a list of messages")
    return [message.to_json() for message in messages]


def _message(reader: _DocumentReader, claimed: bool, attached: object = None) -> Record:
    reader.peek()
    start = reader.offset
    value = reader.value()
    if isinstance(value, dict):
        reader.lacks_ids |= value.get("id") in (None, "")
        reader.has_unknown_keys |= any(key not in MESSAGE_KEYS for key in value)
    try:
        stored = read_message(value, claimed)
        data = serialize(stored)
        if len(data) > MAX_MESSAGE_BYTES:
            raise SchemaError(TOO_LARGE, (), LimitError)
    except SchemaError as error:
        fault = error.with_traceback(None)
    else:
        return Record._from_stored(data, stored["role"], attached)
    # Raised inside `except`, the error would keep the input alive through its context.
    raise _locate(fault, reader, start)


def _locate(error: SchemaError, reader: Reader, start: int) -> DecodeError:
    reader.offset = start
    reader.move_to(error.path)
    return reader.error(error.reason, error.kind)


def _array(reader: _DocumentReader, claimed: bool) -> list[Record]:
    return [_message(reader, claimed) for _ in reader.items()]


def _lines(reader: _DocumentReader, claimed: bool) -> list[Record]:
    messages: list[Record] = []
    while True:
        reader.path.append(len(messages))
        messages.append(_message(reader, claimed))
        reader.path.pop()
        end = reader.offset
        if not reader.peek():
            return messages
        if b"\n" not in reader.data[end : reader.offset]:
            raise reader.unexpected("a new line")


def _is_envelope(data: bytes) -> bool:
    """Whether `messages` is the first key, or the first after `metadata`."""
    reader = Reader(data)
    reader.peek()
    try:
        for key in reader.members():
            if key != "metadata":
                return key == "messages"
            reader.value()
    except DecodeError:
        pass  # Reading it as a message reports the same damage.
    return False


def _envelope(reader: _DocumentReader, claimed: bool) -> tuple[list[Record], dict[str, Any] | None]:
    messages: list[Record] = []
    metadata = None
    for key in reader.members():
        first = reader.peek()
        if key == "metadata":
            metadata = _metadata(reader)
        elif key != "messages":
            reason = "expected the chatcodec format, found another key beside the messages"
            raise reader.error(reason, FormatError)
        elif first == b"[":
            messages = _array(reader, claimed)
        else:
            raise reader.unexpected("an array")
    return messages, metadata


def _metadata(reader: Reader) -> dict[str, Any] | None:
    start = reader.offset
    value = reader.value()
    if value is not None and not isinstance(value, dict):
        raise _locate(mismatch("an object", value, ()), reader, start)
    if depth_of(value) > MAX_FREE_DEPTH:
        raise _locate(SchemaError(TOO_DEEP, (), LimitError), reader, start)
    return value or None
