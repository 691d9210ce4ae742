"""Messages to another format's data."""

from collections.abc import Iterable
from typing import Any, cast

from chatcodec.codec.losses import OnLoss, check_on_loss, report_losses
from chatcodec.codec.write import write
from chatcodec.errors import LossError
from chatcodec.message import Message
from chatcodec.message.media_files import StrPath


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
    callable that is given each `LossError`. A `path` part is read only inside `file_root`. `server`
    adds the rules of one server that speaks the format, such as `"mistral"`.
    """
    return write(messages, format, "data", on_loss, file_root, server)


def dump_lines(
    messages: Iterable[Message],
    format: str = "chatcodec",
    *,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    server: str | None = None,
) -> bytes:
    """One message per line."""
    if on_loss == "ignore":
        return cast(bytes, write(messages, format, "lines", on_loss, file_root, server))
    check_on_loss(on_loss)
    losses = []
    if getattr(messages, "_metadata", None):
        reason = "one message per line has no place for the list's metadata"
        losses.append(LossError(reason, "$.metadata"))
    data: bytes = write(messages, format, "lines", losses.append, file_root, server)
    report_losses(losses, on_loss)
    return data
