"""The entry point for writing: `write` chooses the writer for a history.

Either backend copies the stored format, and Rust writes the providers' formats and those for
training from the stored bytes. A format's Python module writes the rest. Formats are imported late,
since that is slow.
"""

from collections.abc import Iterable
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.codec.losses import check_on_loss, report_losses
from chatcodec.codec.stored import as_messages, write_stored
from chatcodec.errors import LossError, OnLoss
from chatcodec.history import MessageList
from chatcodec.history.items import MessageLike
from chatcodec.message.media_files import StrPath
from chatcodec.message.values import freeze
from chatcodec.vocabulary import STORED, Shape


def write(
    messages: Iterable[MessageLike],
    format: str,
    shape: Shape,
    on_loss: OnLoss,
    file_root: StrPath | None,
    server: str | None,
    parameters: dict[str, Any] | None = None,
    cache: bool = False,
) -> Any:
    """`parameters` are top-level keys to write with the messages. `cache` adds cache marks."""
    if on_loss != "warn" and on_loss != "ignore":
        check_on_loss(on_loss)
    if server is not None:
        from chatcodec.declarations import server_named

        server_named(server, format)
    if format == STORED:
        return _write_stored(messages, shape)
    history, files = None, b"{}"
    while type(format) is str:
        written = current_backend.write_request(
            messages, format, shape, parameters, server, cache, on_loss != "ignore", files
        )
        if type(written) is tuple:
            written, (losses, unread_paths) = written
            if not unread_paths:
                report_losses([LossError(*loss) for loss in losses], on_loss)
                return written
            files = _with_files_read(files, unread_paths, format, file_root)
        elif written is not None:
            return written
        elif history is None:
            # Rust takes only a list of messages, so convert the input and try again.
            messages = history = _as_history(messages)
        else:
            break

    from chatcodec.formats.shared.output import Output
    from chatcodec.formats.table import writer_named

    writer = writer_named(format)
    assert history is not None
    output = Output(format, file_root, server, is_whole=shape != "lines")
    output.parameters = current_backend.decode_json(freeze(parameters or {}, "$.metadata"))
    output.adds_cache_marks, output.is_sent = cache, shape == "request"
    written, encode = writer.write(history, output), current_backend.encode_json
    if shape == "lines":
        written = b"".join(encode(line) + b"\n" for line in writer.lines(written, output))
    elif shape != "data":
        written = encode(writer.document(written, output.parameters, output))
    report_losses(output.losses, on_loss)
    return written


def _as_history(messages: Iterable[MessageLike]) -> MessageList:
    history = MessageList(as_messages(messages))
    if isinstance(messages, MessageList):
        history.metadata = messages.metadata
    return history


def _write_stored(messages: Iterable[MessageLike], shape: Shape) -> Any:
    if shape == "lines":
        return current_backend.encode_lines(as_messages(messages))
    data = write_stored(messages)
    return current_backend.decode_json(data) if shape == "data" else data


def _with_files_read(
    files: bytes, paths: list[str], format: str, file_root: StrPath | None
) -> bytes:
    """Read files for Rust, which opens none. `files` maps each path to base64 or a reason."""
    from chatcodec.formats.shared.media import to_base64
    from chatcodec.formats.shared.output import Output

    by_path, output = current_backend.decode_json(files), Output(format, file_root)
    for path in set(paths):
        data = output.read_file(path, 0)
        by_path[path] = {"reason": output.losses[-1].reason} if data is None else to_base64(data)
    return current_backend.encode_json(by_path)
