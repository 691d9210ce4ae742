"""Messages to another format's data."""

from collections.abc import Iterable
from typing import Any

from chatcodec._twin import current_twin
from chatcodec.codec.direct import write_directly
from chatcodec.codec.losses import OnLoss, check_on_loss, report_losses
from chatcodec.codec.stored import as_messages
from chatcodec.formats.shared.output import Output
from chatcodec.formats.table import format_named
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.media_files import StrPath
from chatcodec.message.values import freeze


def render(
    messages: Iterable[Message],
    format: str,
    *,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    server: str | None = None,
) -> Any:
    """A conversation as plain Python data. For a provider: the history keys of a request body.

    `on_loss` says what to do when content is left out: `"warn"`, `"raise"`, `"ignore"`, or a
    callable that is given each `LossError`. A `path` part is read only inside `file_root`.
    `server` adds one server's own rules, such as `"mistral"` for `openai-chat`.
    """
    check_on_loss(on_loss)
    if server is None and (data := write_directly(messages, format)) is not None:
        return current_twin.decode_json(data)
    output = Output(format, file_root, server)
    written = format_named(format).write(_as_list(messages), output)
    report_losses(output.losses, on_loss)
    return written


def dump_document(
    messages: Iterable[Message],
    format: str,
    on_loss: OnLoss,
    file_root: StrPath | None,
    server: str | None,
) -> bytes:
    """`render`'s data, and the keys that stood beside it in this format."""
    output = Output(format, file_root, server)
    if isinstance(messages, MessageList) and isinstance(
        beside := messages.metadata.get(format), dict
    ):
        output.beside = current_twin.decode_json(freeze(beside, "$.metadata"))
    data = write_document(messages, output)
    report_losses(output.losses, on_loss)
    return data


def write_document(messages: Iterable[Message], output: Output) -> bytes:
    writer = format_named(output.format)
    written = writer.write(_as_list(messages), output)
    return current_twin.encode_json(writer.document(written, output.beside, output))


def dump_lines(
    messages: Iterable[Message],
    format: str = "chatcodec",
    *,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    server: str | None = None,
) -> bytes:
    """One message per line."""
    check_on_loss(on_loss)
    history, output = _as_list(messages), Output(format, file_root, server, is_whole=False)
    if history.metadata:
        output.report("one message per line has no place for the list's metadata", "$.metadata")
    data = write_directly(history, format, as_lines=True) if server is None else None
    if data is None:
        writer = format_named(format)
        lines = writer.lines(writer.write(history, output), output)
        data = b"".join(current_twin.encode_json(line) + b"\n" for line in lines)
    report_losses(output.losses, on_loss)
    return data


def _as_list(messages: Iterable[Message]) -> MessageList:
    history = MessageList(as_messages(messages))
    if isinstance(messages, MessageList):
        history.metadata = messages.metadata
    return history
