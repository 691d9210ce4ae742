"""Files of any size, a message or a conversation at a time."""

import os
from collections.abc import Iterable, Iterator

from chatcodec.codec.data_sets import read_conversations, read_rows
from chatcodec.codec.loads import read_bytes
from chatcodec.codec.logs import read_transcript, transcript_format
from chatcodec.codec.read import Reading
from chatcodec.codec.windows import read_in_windows, run_reader
from chatcodec.declarations import LOGS
from chatcodec.errors import DecodeError
from chatcodec.files.folders import files_among, histories_among, warn_skipped
from chatcodec.files.inputs import ReadOptions, named_errors
from chatcodec.files.names import File, is_path, name_of
from chatcodec.files.origins import format_for, path_of, with_origin
from chatcodec.files.records import records_in
from chatcodec.files.sources import CHUNK_BYTES, Source, joined, open_source
from chatcodec.formats.table import check_format
from chatcodec.framing.damage import warn, with_advice
from chatcodec.framing.encodings import peek
from chatcodec.framing.layout import HEAD_BYTES
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.vocabulary import DEFAULT_MAX_BYTES, PARQUET_MAGIC


def iter_messages(
    path: File,
    *,
    format: str = "auto",
    key: str | None = None,
    recover: bool = False,
    max_bytes: int | None = None,
) -> Iterator[Message]:
    """The messages that `load` would give, in constant memory, as of the first one asked for."""
    check_format(format)
    with open_source(path, recover=recover, max_bytes=max_bytes) as source:
        yield from messages_of(source, path_of(path), format, key, recover)


def iter_conversations(
    path: File,
    *,
    format: str = "auto",
    key: str | None = None,
    recover: bool = False,
    max_bytes: int | None = None,
) -> Iterator[MessageList]:
    """Each conversation of a data set, which has one per line, item or row, in constant memory.

    A file of one conversation gives that one. With `recover`, a damaged one is skipped. A folder
    gives those of all its files, with a warning for each file that is no history.
    """
    check_format(format)
    options = ReadOptions(format, key, recover)
    if not (is_path(path) and os.path.isdir(path)):
        yield from _conversations_in(path, options, max_bytes)
        return
    for file, _ in histories_among(files_among([path], warn_skipped), options, warn_skipped):
        conversations = _conversations_in(file, options, max_bytes)
        for conversation in named_errors(name_of(file), conversations):
            # Agents leave many logs without messages.
            if conversation or (conversation.source and conversation.source.row is not None):
                yield conversation


def _conversations_in(
    file: File, options: ReadOptions, max_bytes: int | None
) -> Iterator[MessageList]:
    path, (format, key, recover) = path_of(file), options
    format = format_for(path, format)
    with open_source(file, recover=recover, max_bytes=max_bytes) as source:
        head = b""
        readings: Iterable[tuple[Reading, int | None]]
        try:
            head, chunks = peek(source.chunks(), HEAD_BYTES)
            in_place = source.stream_in_place
            if transcript := transcript_format(head, format, key):
                readings = [(_read_whole(source, chunks, transcript, recover), None)]
            elif head.startswith(PARQUET_MAGIC):
                # Imported late, since few files are Parquet.
                from chatcodec.files.parquet import conversations_in

                head = b""  # Binary data says nothing of what recovery would find.
                readings = conversations_in(in_place(), chunks, format, key, recover, max_bytes)
            elif records := records_in(head, chunks, path, in_place() is not None, key):
                head, readings = b"", read_rows(records, format, key, recover, warn)
            else:
                readings = read_conversations(chunks, source.named_lines, format, key, recover)
            for reading, row in readings:
                yield with_origin(reading, path, row)
        except DecodeError as error:
            raise (error if recover else with_advice(error, head)) from None


def messages_of(
    source: Source, path: str | None, format: str, key: str | None, recover: bool
) -> Iterator[Message]:
    head, format = b"", format_for(path, format)
    try:
        head, chunks = peek(source.chunks(), CHUNK_BYTES)
        if transcript := transcript_format(head, format, key):
            yield from with_origin(_read_whole(source, chunks, transcript, recover), path)
        elif format in LOGS:
            data = joined(chunks, DEFAULT_MAX_BYTES)
            yield from with_origin(read_bytes(data, format, key, recover, source.named_lines), path)
        else:
            frame, pieces = source.split(chunks, key, run_reader(format, key))
            yield from read_in_windows(frame, pieces, format, key, recover)
    except DecodeError as error:
        raise (error if recover else with_advice(error, head)) from None


def _read_whole(source: Source, chunks: Iterable[bytes], transcript: str, recover: bool) -> Reading:
    data = joined(chunks, DEFAULT_MAX_BYTES)
    return read_transcript(data, transcript, recover, source.named_lines)
