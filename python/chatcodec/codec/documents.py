"""Reads whole inputs that no fast path takes: UTF-16, transcripts, JSON Lines, damaged JSON."""

from contextlib import suppress
from functools import partial

from chatcodec._backend import current_backend
from chatcodec.codec.batches import read_pieces
from chatcodec.codec.logs import read_mended, read_transcript, transcript_format
from chatcodec.codec.read import Reading, read
from chatcodec.codec.recovery import recover_pieces
from chatcodec.codec.values import read_value
from chatcodec.errors import DecodeError, LimitError
from chatcodec.formats.table import check_format
from chatcodec.framing import Frame, Scanner, layout_of, split
from chatcodec.framing.damage import (
    refuse_other_kinds,
    up_to_damage,
    warn,
    with_advice,
)
from chatcodec.framing.encodings import as_utf8, wide_encoding
from chatcodec.framing.splitting import start_walk
from chatcodec.vocabulary import MAX_MESSAGE_BYTES


def read_document(
    data: bytes,
    format: str,
    key: str | None,
    recover: bool,
    named_lines: bool,
    stored_error: DecodeError | None,
) -> Reading:
    """`stored_error` is the error from reading `data` as the stored format, if that was tried."""
    check_format(format)
    if not wide_encoding(data[:4]):
        return _read_utf8(data, format, key, recover, named_lines, stored_error)
    data = b"".join(up_to_damage(as_utf8((data,)), warn if recover else None))
    return read(data, format, key, partial(_read_utf8, data, format, key, recover, named_lines))


def _read_utf8(
    data: bytes,
    format: str,
    key: str | None,
    recover: bool,
    named_lines: bool,
    stored_error: DecodeError | None,
) -> Reading:
    refuse_other_kinds(data[:256])
    try:
        if transcript := transcript_format(data, format, key):
            return read_transcript(data, transcript, recover, named_lines)
        return (_recover if recover else _read)(data, format, key, named_lines, stored_error)
    except DecodeError as error:
        raise (error if recover else with_advice(error, data)) from None


def _read(
    data: bytes, format: str, key: str | None, named_lines: bool, stored_error: DecodeError | None
) -> Reading:
    if isinstance(stored_error, LimitError) and len(data) > MAX_MESSAGE_BYTES:
        raise stored_error
    # A large document that is cut off need not be decoded again to learn that.
    if stored_error is None or stored_error.offset != len(data):
        try:
            value = current_backend.decode_json(data)
        except DecodeError as error:
            syntax_error = error
        else:
            return read_value(value, format, key, stored_error)
    else:
        syntax_error = stored_error
    scanner = Scanner((data,), len(data))
    walk = start_walk(scanner, named_lines, False, warn)
    # This also finds lines whose first is too long for `layout_of` to see its end.
    has_another_value = syntax_error._kind == "extra_input" and data.startswith(
        scanner.peek(), syntax_error.offset
    )
    if not has_another_value and layout_of(scanner, named_lines) != "lines":
        raise syntax_error
    return read_pieces(Frame("lines"), list(walk.lines(named_lines)), format, key)


def _recover(
    data: bytes, format: str, key: str | None, named_lines: bool, stored_error: DecodeError | None
) -> Reading:
    with suppress(DecodeError):
        value = current_backend.decode_json(data)
        if key is None and (mended := read_mended(value, format, warn)):
            return mended
        return read_value(value, format, key, stored_error)
    frame, pieces = split(
        (data,),
        named_lines=named_lines,
        key=key,
        recover=True,
        reopen=lambda: (data,),
        limit=len(data),
    )
    return recover_pieces(frame, list(pieces), format, key).reading
