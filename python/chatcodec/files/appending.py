"""Adds lines to a file that other processes may be adding to, and that a crash may have torn."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import IO

from chatcodec.codec.batches import batched, read_pieces
from chatcodec.codec.losses import check_on_loss, report_losses
from chatcodec.codec.render import dump_lines
from chatcodec.codec.stored import as_messages
from chatcodec.codec.values import read_value
from chatcodec.declarations import LOGS
from chatcodec.errors import DecodeError, FormatError, LossError, OnLoss
from chatcodec.files.compression import compressor_for
from chatcodec.files.continuation import Continuation
from chatcodec.files.inspection import Contents, inspect
from chatcodec.files.line_formats import LINES, could_have_written, lines_in, reads_as_stored
from chatcodec.files.locking import locked
from chatcodec.files.names import (
    Compression,
    File,
    is_path,
    name_of,
    named_compression,
    names_lines,
)
from chatcodec.files.sinks import BINARY, is_system_file, sync_file, sync_folder, write_all
from chatcodec.files.sources import Source, checked_stream, is_seekable
from chatcodec.formats.table import check_format, writer_named
from chatcodec.framing import Piece
from chatcodec.framing.damage import warn
from chatcodec.history import MessageList
from chatcodec.history.items import MessageLike
from chatcodec.message.media_files import StrPath
from chatcodec.vocabulary import STORED

LinesFor = Callable[[Contents], bytes]


def append(
    path: File,
    messages: MessageLike | Iterable[MessageLike],
    *,
    sync: bool = True,
    format: str = "auto",
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
) -> None:
    """Add messages to a JSON Lines file, in the format that it has. A new file is created.

    Appends from many processes never interleave, and one that fails adds nothing. A torn last
    line is first moved to `<path>.torn`. With `sync`, the messages are on disk when this returns.
    """
    check_format(format)
    if format in LOGS:
        writer_named(format)
        raise FormatError(f"{format} has no lines to append to")._advise("use save()")
    check_on_loss(on_loss)
    metadata = messages.metadata if isinstance(messages, MessageList) else None
    history = MessageList(as_messages(messages), metadata)
    lines_for = partial(_lines_for, history, format, on_loss, file_root)
    if is_path(path):
        if os.path.isfile(path) or not os.path.exists(path):
            _append_to_path(path, lines_for, sync)
        else:
            with open(path, "ab", buffering=0) as device:
                _append_to_stream(device, lines_for)
        return
    stream = checked_stream(path, "write")
    if _is_the_named_file(stream):
        stream.flush()
        _append_to_path(name_of(stream), lines_for, sync)
        stream.seek(0, os.SEEK_END)
    else:
        _append_to_stream(stream, lines_for)


def _append_to_path(path: StrPath, lines_for: LinesFor, sync: bool) -> None:
    with _opened_and_locked(path) as file:
        status = os.fstat(file.fileno())
        size = status.st_size
        if not size:
            contents = Contents(compression=named_compression(path))
        else:
            file.seek(0)
            contents = inspect(Source(file, names_lines(path), size=size), size)
        data = _compressed(lines_for(contents), contents.compression)
        if contents.torn is not None:
            _set_aside(contents.torn, f"{os.fsdecode(path)}.torn", status)
            size = file.truncate(contents.torn.offset)
        _extend(file, size, data, sync)
    # Whoever created the file may have died, or not synced, before its first line.
    if sync and not size:
        sync_folder(os.path.dirname(os.path.realpath(path)))
    if contents.torn is not None:
        _report_moved(contents.torn)


def _append_to_stream(stream: IO[bytes], lines_for: LinesFor) -> None:
    contents = Contents()
    if is_seekable(stream) and stream.readable() and (size := stream.seek(0, os.SEEK_END)):
        stream.seek(0)
        contents = inspect(Source(stream, names_lines(stream), size=size), size)
        stream.seek(0, os.SEEK_END)
    if contents.torn is not None:
        reason = "expected a whole last line, found a torn one"
        error = DecodeError(reason, None, contents.torn.offset)
        raise error._advise("only append to a path can set it aside")
    data = _compressed(lines_for(contents), contents.compression)
    if contents.sample:
        stream.seek(0, os.SEEK_END)
    write_all(stream, data)
    if hasattr(stream, "flush"):
        stream.flush()


def _lines_for(
    history: MessageList,
    format: str,
    on_loss: OnLoss,
    file_root: StrPath | None,
    contents: Contents,
) -> bytes:
    if not contents.sample or (contents.is_ours and format in ("auto", STORED)):
        chosen = STORED if format == "auto" else format
        data = dump_lines(history, chosen, on_loss=on_loss, file_root=file_root)
    else:
        data = _continuation_lines(history, format, on_loss, file_root, contents)
    return b"\n" + data if contents.needs_new_line and data else data


def _continuation_lines(
    history: MessageList,
    format: str,
    on_loss: OnLoss,
    file_root: StrPath | None,
    contents: Contents,
) -> bytes:
    decisive = cache(contents.decisive_lines)
    chosen = _format_of(decisive()) if format == "auto" else format
    losses: list[LossError] = []
    if chosen == STORED:
        data = dump_lines(history, on_loss=losses.append)
    else:
        # Writing no messages reports the loss of the list's metadata, and nothing else.
        dump_lines(MessageList((), history.metadata), chosen, on_loss=losses.append)
        continuation = Continuation(contents.backward, chosen, file_root)
        try:
            data = continuation.lines_for(history)
        except DecodeError:
            if _format_of(decisive()) != chosen:
                raise _mismatch(chosen, decisive()) from None
            raise
        losses += continuation.losses
    if format != "auto" and not _may_follow(contents, decisive, lines_in(data), chosen):
        raise _mismatch(chosen, decisive())
    report_losses(losses, on_loss)
    return data


def _format_of(lines: Sequence[Piece]) -> str:
    return STORED if reads_as_stored(lines) else read_value(LINES.value(lines), "auto").format


def _mismatch(format: str, lines: Sequence[Piece]) -> FormatError:
    reason = f"expected lines that {format} lines can follow, found {_format_of(lines)}"
    advice = "the file would no longer load, so convert it or use another"
    return FormatError(reason, "$")._advise(advice)


def _may_follow(
    contents: Contents, decisive: Callable[[], Sequence[Piece]], new: list[Piece], format: str
) -> bool:
    if format == STORED:
        return _format_of(decisive()) == STORED
    if contents.is_ours:
        # Some formats write plain messages exactly as the stored format does.
        return all(could_have_written(format, batch) for batch, _ in batched(contents.forward()))
    if could_have_written(format, contents.sample):
        # New lines that leave the detected format unchanged cannot change how the old ones read.
        with suppress(DecodeError):
            if _format_of([*contents.sample, *new]) == _format_of(contents.sample):
                return True
    return _fits(decisive(), new, format) or could_have_written(format, decisive())


def _fits(old: Sequence[Piece], new: list[Piece], format: str) -> bool:
    """Whether the old lines and the new, loaded with no format given, keep their meaning."""
    try:
        before = read_pieces(LINES, old, "auto").messages
        after = read_pieces(LINES, [*old, *new], "auto").messages
        meant = read_pieces(LINES, [*old, *new], format).messages
    except DecodeError:
        return False
    # The new lines may rightly continue the last old message.
    return after == meant and after[: len(before) - 1] == before[:-1]


@contextmanager
def _opened_and_locked(path: StrPath) -> Iterator[IO[bytes]]:
    while True:
        with open(path, "a+b", buffering=0) as file, locked(file.fileno()):
            # A `save` may have put another file in its place while we waited.
            if _is_still_at(path, file):
                yield file
                return


def _is_still_at(path: StrPath, file: IO[bytes]) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(file.fileno()))
    except FileNotFoundError:
        return False


def _is_the_named_file(stream: IO[bytes]) -> bool:
    name = name_of(stream)
    return is_system_file(stream) and os.path.isfile(name) and _is_still_at(name, stream)


def _extend(file: IO[bytes], size: int, data: bytes, sync: bool) -> None:
    """Add `data` to a file of `size` bytes, or else leave it at that size."""
    try:
        write_all(file, data)
        if sync:
            sync_file(file.fileno())
    except BaseException:
        with suppress(OSError):
            file.truncate(size)
        raise


def _set_aside(torn: Piece, path: str, like: os.stat_result) -> None:
    """Copy a torn line to `path`, with the history's permissions, before it is truncated away."""
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | BINARY | getattr(os, "O_NOFOLLOW", 0)
    with open(os.open(path, flags, like.st_mode & 0o666), "a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        _extend(file, size, b"\n" + torn.data if size else torn.data, sync=True)
    sync_folder(os.path.dirname(os.path.abspath(path)))


def _report_moved(torn: Piece) -> None:
    cause = DecodeError("it is incomplete and has no new line", None, torn.offset)
    warn(cause, f"moved a torn last line of {len(torn.data)} bytes to the .torn file")


def _compressed(data: bytes, compression: Compression | None) -> bytes:
    if compression is None:
        return data
    compressor = compressor_for(compression)
    return compressor.compress(data) + compressor.flush()
