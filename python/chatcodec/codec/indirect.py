"""What writing a history needs Python for: to spell a format, or to read a part's file."""

from collections.abc import Iterable
from typing import Any

from chatcodec._twin import current_twin
from chatcodec.codec.stored import as_messages
from chatcodec.errors import LossError
from chatcodec.formats.shared.media import to_base64
from chatcodec.formats.shared.output import Output
from chatcodec.formats.table import writer_named
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.media_files import StrPath
from chatcodec.message.values import freeze
from chatcodec.vocabulary import Shape


def write_indirectly(
    messages: Iterable[Message],
    format: str,
    shape: Shape,
    file_root: StrPath | None,
    server: str | None,
    beside: dict[str, Any] | None,
    cache: bool,
) -> tuple[Any, list[LossError]]:
    output = Output(format, file_root, server, is_whole=shape != "lines")
    writer, history = writer_named(format), MessageList(as_messages(messages))
    if isinstance(messages, MessageList):
        history.metadata = messages.metadata
    output.beside = current_twin.decode_json(freeze(beside or {}, "$.metadata"))
    output.adds_cache_marks = cache
    written = writer.write(history, output)
    if shape == "lines":
        written = b"".join(_json(line) + b"\n" for line in writer.lines(written, output))
    elif shape == "bytes":
        written = _json(writer.document(written, output.beside, output))
    return written, output.losses


def _json(value: object) -> bytes:
    return current_twin.encode_json(value)


def file_for_twin(path: str, format: str, file_root: StrPath | None) -> object:
    """A `path` part's file as base64, or why it was not read."""
    output = Output(format, file_root)
    data = output.read_file(path, 0)
    return {"reason": output.losses[0].reason} if data is None else to_base64(data)
