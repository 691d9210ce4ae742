"""Messages to another format's data."""

from collections.abc import Iterable
from typing import Any, cast, overload

from chatcodec._format_names import ListFormat, ObjectFormat, ServerName
from chatcodec.codec.losses import check_on_loss, report_losses
from chatcodec.codec.write import write
from chatcodec.errors import LossError, OnLoss
from chatcodec.history.items import MessageLike
from chatcodec.message.media_files import StrPath


@overload
def render(
    messages: Iterable[MessageLike],
    format: ObjectFormat,
    *,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    server: ServerName | None = None,
) -> dict[str, Any]: ...
@overload
def render(
    messages: Iterable[MessageLike],
    format: ListFormat,
    *,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    server: ServerName | None = None,
) -> list[dict[str, Any]]: ...
@overload
def render(
    messages: Iterable[MessageLike],
    format: str,
    *,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    server: ServerName | None = None,
) -> Any: ...
def render(
    messages: Iterable[MessageLike],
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
    messages: Iterable[MessageLike],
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
