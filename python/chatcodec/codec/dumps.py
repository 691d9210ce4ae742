"""Messages to bytes."""

from collections.abc import Iterable

from chatcodec._json import text_to_utf8
from chatcodec._twin import current_twin
from chatcodec.codec.direct import write_directly
from chatcodec.codec.losses import OnLoss, check_on_loss
from chatcodec.message import Message
from chatcodec.message.media_files import StrPath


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
    check_on_loss(on_loss)
    data = write_directly(messages, format) if server is None else None
    if data is None:
        # Imported late, since it brings the formats.
        from chatcodec.codec.render import dump_document

        data = dump_document(messages, format, on_loss, file_root, server)
    if indent is None:
        return data
    import json

    return text_to_utf8(
        json.dumps(current_twin.decode_json(data), ensure_ascii=False, indent=indent)
    )
