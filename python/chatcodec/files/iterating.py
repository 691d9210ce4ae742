"""Files of any size, a message or a conversation at a time."""

from collections.abc import Iterable, Iterator

from chatcodec.codec.data_sets import read_conversations
from chatcodec.codec.logs import read_transcript, transcript_format
from chatcodec.codec.windows import read_in_windows, run_reader
from chatcodec.errors import DecodeError
from chatcodec.files.names import File
from chatcodec.files.sources import CHUNK_BYTES, Source, joined, open_source
from chatcodec.formats.table import check_format
from chatcodec.framing.damage import with_advice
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
        yield from messages_of(source, format, key, recover)


def iter_conversations(
    path: File,
    *,
    format: str = "auto",
    key: str | None = None,
    recover: bool = False,
    max_bytes: int | None = None,
) -> Iterator[MessageList]:
    """Each conversation of a data set, which has one per line, item or row, in constant memory.

    A file of one conversation gives that one. With `recover`, a damaged one is skipped.
    """
    check_format(format)
    with open_source(path, recover=recover, max_bytes=max_bytes) as source:
        head = b""
        try:
            head, chunks = peek(source.chunks(), HEAD_BYTES)
            if transcript := transcript_format(head, format, key):
                yield _read_whole(source, chunks, transcript, recover)
            elif head.startswith(PARQUET_MAGIC):
                # Imported late, since few files are Parquet.
                from chatcodec.files.parquet import conversations_in

                head = b""  # Binary data says nothing of what recovery would find.
                in_place = source.stream_in_place()
                yield from conversations_in(in_place, chunks, format, key, recover, max_bytes)
            else:
                yield from read_conversations(chunks, source.named_lines, format, key, recover)
        except DecodeError as error:
            raise (error if recover else with_advice(error, head)) from None


def messages_of(source: Source, format: str, key: str | None, recover: bool) -> Iterator[Message]:
    head = b""
    try:
        head, chunks = peek(source.chunks(), CHUNK_BYTES)
        if transcript := transcript_format(head, format, key):
            yield from _read_whole(source, chunks, transcript, recover)
        else:
            frame, pieces = source.split(chunks, key, run_reader(format, key))
            yield from read_in_windows(frame, pieces, format, key, recover)
    except DecodeError as error:
        raise (error if recover else with_advice(error, head)) from None


def _read_whole(
    source: Source, chunks: Iterable[bytes], transcript: str, recover: bool
) -> MessageList:
    data = joined(chunks, DEFAULT_MAX_BYTES)
    return read_transcript(data, transcript, recover, source.named_lines).messages
