"""Messages to bytes."""

from collections.abc import Iterable

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.codec.losses import OnLoss, report_losses
from chatcodec.codec.write import write
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.media_files import StrPath
from chatcodec.vocabulary import STORED


def dumps(
    messages: Iterable[Message],
    *,
    format: str = "chatcodec",
    indent: int | None = None,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    server: str | None = None,
) -> bytes:
    """Write a conversation as JSON. `on_loss`, `file_root` and `server` are as for `render`."""
    parameters = None
    has_metadata = format != STORED and getattr(messages, "_metadata", None)
    if has_metadata and isinstance(messages, MessageList):
        parameters = messages.metadata.get(format)
    data: bytes = write(
        messages,
        format,
        "bytes",
        on_loss,
        file_root,
        server,
        parameters if isinstance(parameters, dict) else None,
    )
    if has_metadata and on_loss != "ignore" and isinstance(messages, MessageList):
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
