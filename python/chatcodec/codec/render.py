"""Messages to another format's data."""

from collections.abc import Iterable
from typing import Any

from chatcodec._twin import twin
from chatcodec.codec.common_chat import write_common_chat
from chatcodec.codec.stored import as_messages, write_stored
from chatcodec.formats.shared.output import OnLoss, Output
from chatcodec.formats.table import format_named
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.media_files import StrPath
from chatcodec.message.values import freeze
from chatcodec.vocabulary import STORED


def render(
    messages: Iterable[Message],
    format: str,
    *,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
) -> Any:
    """A conversation as plain Python data. For a provider: the history keys of a request body.

    `on_loss` says what to do when content is left out: `"warn"`, `"raise"`, `"ignore"`, or a
    callable that is given each `LossError`. A `path` part is read only inside `file_root`.
    """
    with Output(format, on_loss, file_root) as output:
        if format == STORED:
            return twin.decode_json(write_stored(Message, messages))
        if (common := write_common_chat(Message, messages, format)) is not None:
            return twin.decode_json(common)
        return format_named(format).write(_as_list(messages), output)


def render_document(messages: Iterable[Message], output: Output) -> Any:
    """What `dumps` writes: `render`'s data, and the keys that stood beside it in this format."""
    format, history = format_named(output.format), _as_list(messages)
    beside = history.metadata.get(format.name)
    beside = twin.decode_json(freeze(beside, "$.metadata")) if isinstance(beside, dict) else {}
    return format.document(format.write(history, output), beside, output)


def render_lines(messages: Iterable[Message], output: Output) -> list[Any]:
    format = format_named(output.format)
    output.is_whole = False
    return format.lines(format.write(_as_list(messages), output), output)


def _as_list(messages: Iterable[Message]) -> MessageList:
    history = MessageList(as_messages(Message, messages))
    if isinstance(messages, MessageList):
        history.metadata = messages.metadata
    return history
