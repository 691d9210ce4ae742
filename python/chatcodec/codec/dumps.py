"""Messages to bytes."""

from collections.abc import Iterable

from chatcodec._twin import twin
from chatcodec.codec.common_chat import write_common_chat
from chatcodec.codec.stored import MessageClass, indented, write_stored, write_stored_lines
from chatcodec.formats.shared.output import OnLoss, Output, check_on_loss
from chatcodec.message import Message
from chatcodec.message.media_files import StrPath


def dumps(
    messages: Iterable[Message],
    *,
    format: str = "chatcodec",
    indent: int | None = None,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
) -> bytes:
    """Write a conversation as JSON. `on_loss` and `file_root` are as for `render`."""
    if format == "chatcodec" and indent is None and on_loss == "warn":
        return write_stored(Message, messages)
    return dumps_as(Message, messages, format, indent, on_loss, file_root)


def dumps_as(
    cls: MessageClass,
    messages: Iterable[Message],
    format: str,
    indent: int | None,
    on_loss: OnLoss,
    file_root: StrPath | None,
) -> bytes:
    """`dumps`, through `cls`'s twin."""
    check_on_loss(on_loss)
    if format == "chatcodec":
        data = write_stored(cls, messages)
    elif (common := write_common_chat(cls, messages, format)) is not None:
        data = common
    else:
        from chatcodec.codec.render import render_document

        with Output(format, on_loss, file_root) as output:
            data = cls._twin.encode_json(render_document(messages, output))
    return data if indent is None else indented(twin.decode_json(data), indent)


def dump_lines(
    messages: Iterable[Message],
    format: str = "chatcodec",
    *,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
) -> bytes:
    """One message per line."""
    with Output(format, on_loss, file_root) as output:
        if getattr(messages, "_metadata", None):
            output.report("one message per line has no place for the list's metadata", "$.metadata")
        if format == "chatcodec":
            return write_stored_lines(Message, messages)
        if (data := write_common_chat(Message, messages, format, as_lines=True)) is not None:
            return data
        from chatcodec.codec.render import render_lines

        return b"".join(twin.encode_json(line) + b"\n" for line in render_lines(messages, output))
