"""Reads a whole document that is not clean UTF-8 in the stored format."""

from contextlib import suppress

from chatcodec._twin import twin
from chatcodec.codec.batches import read_pieces
from chatcodec.codec.collector import collector_paused
from chatcodec.codec.detection import read_foreign
from chatcodec.codec.recovery import recover_pieces
from chatcodec.codec.stored import MessageClass, as_messages, read_stored
from chatcodec.errors import DecodeError, LimitError
from chatcodec.formats.table import check_format
from chatcodec.framing import Frame, Scanner, layout_of, split
from chatcodec.framing.damage import advised, is_about_extra_input, refuse_other_kinds, warn
from chatcodec.framing.encodings import as_utf8, wide_encoding
from chatcodec.framing.splitting import start_walk
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.vocabulary import MAX_MESSAGE_BYTES, STORED


def read_otherwise(
    cls: MessageClass,
    data: bytes,
    format: str,
    key: str | None,
    recover: bool,
    named_lines: bool,
    stored_error: DecodeError | None,
) -> MessageList:
    """`stored_error` is what the stored format's reader said, if it was asked."""
    check_format(format)
    if wide_encoding(data[:4]):
        data = b"".join(as_utf8((data,)))
        if stored_error is not None:
            try:
                return read_stored(cls, data, format == STORED)
            except DecodeError as error:
                stored_error = error
    refuse_other_kinds(data[:256])
    read = _recover if recover else _read
    try:
        with collector_paused(len(data)):
            messages = read(data, format, key, named_lines, stored_error)
    except DecodeError as error:
        raise (error if recover else advised(error)) from None
    return (
        messages if cls is Message else MessageList(as_messages(cls, messages), messages.metadata)
    )


def _read(
    data: bytes, format: str, key: str | None, named_lines: bool, stored_error: DecodeError | None
) -> MessageList:
    if isinstance(stored_error, LimitError) and len(data) > MAX_MESSAGE_BYTES:
        raise stored_error
    # A large document that is cut off need not be decoded again to learn that.
    if stored_error is None or stored_error.offset != len(data):
        try:
            value = twin.decode_json(data)
        except DecodeError as error:
            syntax_error = error
        else:
            return read_foreign(value, format, key, stored_error)
    else:
        syntax_error = stored_error
    scanner = Scanner((data,), len(data))
    walk = start_walk(scanner, named_lines, False, warn)
    # This also finds lines whose first is too long for `layout_of` to see its end.
    has_another_value = is_about_extra_input(syntax_error) and data.startswith(
        scanner.peek(), syntax_error.offset
    )
    if not has_another_value and layout_of(scanner, named_lines) != "lines":
        raise syntax_error
    return read_pieces(Frame("lines"), list(walk.lines(named_lines)), format, key).messages


def _recover(
    data: bytes, format: str, key: str | None, named_lines: bool, stored_error: DecodeError | None
) -> MessageList:
    with suppress(DecodeError):
        return read_foreign(twin.decode_json(data), format, key, stored_error)
    frame, pieces = split(
        (data,),
        named_lines=named_lines,
        key=key,
        recover=True,
        reopen=lambda: (data,),
        limit=len(data),
    )
    return recover_pieces(frame, list(pieces), format, key).reading.messages
