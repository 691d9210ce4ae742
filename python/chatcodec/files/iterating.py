"""Files of any size, a message or a conversation at a time."""

from collections.abc import Iterator

from chatcodec.codec.data_sets import read_conversations
from chatcodec.codec.windows import read_in_windows, run_reader
from chatcodec.errors import DecodeError
from chatcodec.files.names import File
from chatcodec.files.sources import Source, open_source
from chatcodec.formats.table import check_format
from chatcodec.framing.damage import advised
from chatcodec.history import MessageList
from chatcodec.message import Message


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
    """Each conversation of a data set, which has one per line or array item, in constant memory.

    A file of one conversation gives that one. With `recover`, a damaged one is skipped.
    """
    check_format(format)
    with open_source(path, recover=recover, max_bytes=max_bytes) as source:
        try:
            yield from read_conversations(source.chunks(), source.named_lines, format, key, recover)
        except DecodeError as error:
            raise (error if recover else advised(error)) from None


def messages_of(source: Source, format: str, key: str | None, recover: bool) -> Iterator[Message]:
    try:
        yield from read_in_windows(
            *source.split(key, run_reader(format, key)), format, key, recover
        )
    except DecodeError as error:
        raise (error if recover else advised(error)) from None
