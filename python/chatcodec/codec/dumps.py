"""Messages to bytes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.codec.losses import report_losses
from chatcodec.codec.stored import as_messages
from chatcodec.codec.write import write
from chatcodec.errors import LossError, OnLoss
from chatcodec.history import MessageList
from chatcodec.history.items import MessageLike
from chatcodec.message.media_files import StrPath
from chatcodec.vocabulary import STORED

if TYPE_CHECKING:
    from chatcodec._format_names import ServerName, WrittenFormat


def dumps(
    messages: Iterable[MessageLike],
    *,
    format: "WrittenFormat" = "chatcodec",
    indent: int | None = None,
    envelope: bool = True,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    server: "ServerName | None" = None,
) -> bytes:
    """Write a conversation as JSON. `on_loss`, `file_root` and `server` are as for `render`.

    `envelope=False` writes the bare list of messages, as `MessageList.to_dicts` gives it.
    """
    parameters = None
    has_metadata = getattr(messages, "_metadata", None) and (format != STORED or not envelope)
    if has_metadata and isinstance(messages, MessageList):
        found = messages.metadata if format == STORED else messages.metadata.get(format)
        parameters = found if isinstance(found, dict) else None
    if envelope:
        data: bytes = write(messages, format, "bytes", on_loss, file_root, server, parameters)
    else:
        # Imported late, since it reads the declarations.
        from chatcodec.codec.bare_lists import bare_json

        listed = as_messages(messages)
        data = bare_json(write(listed, format, "bytes", on_loss, file_root, server), format)
        if parameters:
            reason = "a bare list has no place for the list's metadata"
            report_losses([LossError(reason, "$.metadata")], on_loss)
    if (
        has_metadata
        and format != STORED
        and on_loss != "ignore"
        and isinstance(messages, MessageList)
    ):
        _report_other_parameters(messages, format, on_loss)
    if indent is None:
        return data
    import json

    return text_to_utf8(
        json.dumps(current_backend.decode_json(data), ensure_ascii=False, indent=indent)
    )


def _report_other_parameters(history: MessageList, format: str, on_loss: OnLoss) -> None:
    if any(name != format and type(held) is dict for name, held in history.metadata.items()):
        from chatcodec.codec.parameters import lost_parameters

        report_losses(lost_parameters(history, format), on_loss)
