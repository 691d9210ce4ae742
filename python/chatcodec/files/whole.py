"""Whole conversations to and from files."""

from collections.abc import Iterable

from chatcodec._format_names import ReadFormat, ServerName, WrittenFormat
from chatcodec.codec.dumps import dumps
from chatcodec.codec.loads import read_bytes
from chatcodec.codec.render import dump_lines
from chatcodec.codec.think_tags import with_think_tags_read
from chatcodec.errors import DecodeError, FormatError, OnLoss
from chatcodec.files.names import File, names_lines
from chatcodec.files.origins import format_for, path_of, with_origin
from chatcodec.files.sinks import open_sink
from chatcodec.files.sources import open_source
from chatcodec.files.spreadsheets import find_header
from chatcodec.history import MessageList
from chatcodec.history.items import MessageLike
from chatcodec.message.media_files import StrPath
from chatcodec.vocabulary import DEFAULT_MAX_BYTES


def load(
    path: File,
    *,
    format: ReadFormat = "auto",
    key: str | None = None,
    recover: bool = False,
    max_bytes: int = DEFAULT_MAX_BYTES,
    think_tags: bool = False,
) -> MessageList:
    """`loads` for a path or a binary file, which may be compressed with gzip or Zstandard."""
    with open_source(path, recover=recover, max_bytes=max_bytes) as source:
        data = source.read()
    name = path_of(path)
    try:
        reading = read_bytes(data, format_for(name, format), key, recover, source.named_lines)
    except DecodeError:
        if find_header(data, name or "", key):
            error = FormatError("expected one conversation, found CSV with a data set of them", "$")
            raise error._advise("read it with chatcodec.iter_conversations()") from None
        raise
    messages = with_origin(reading, name)
    return with_think_tags_read(messages) if think_tags else messages


def save(
    path: File,
    messages: Iterable[MessageLike],
    *,
    format: WrittenFormat = "chatcodec",
    indent: int | None = None,
    envelope: bool = True,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    server: ServerName | None = None,
) -> None:
    """`dumps` to a path or a binary file. The name chooses `.jsonl`, `.gz` and `.zst`.

    A path is replaced atomically and synced: after any failure it has the old content or the new.
    """
    if not names_lines(path):
        data = dumps(
            messages,
            format=format,
            indent=indent,
            envelope=envelope,
            on_loss=on_loss,
            file_root=file_root,
            server=server,
        )
    elif indent is None:
        data = dump_lines(messages, format, on_loss=on_loss, file_root=file_root, server=server)
    else:
        raise ValueError("JSON Lines cannot be indented; save to a .json file, or leave indent out")
    with open_sink(path) as write:
        write(data)
