"""The one choice of who writes a history: the twin, from its bytes, or a format's Python module."""

from collections.abc import Iterable
from typing import Any

from chatcodec._twin import current_twin
from chatcodec.codec.losses import OnLoss, check_on_loss, report_losses
from chatcodec.codec.stored import as_messages, write_stored
from chatcodec.errors import LossError
from chatcodec.message import Message
from chatcodec.message.media_files import StrPath
from chatcodec.vocabulary import STORED, Shape


def write(
    messages: Iterable[Message],
    format: str,
    shape: Shape,
    on_loss: OnLoss,
    file_root: StrPath | None,
    server: str | None,
    beside: dict[str, Any] | None = None,
    cache: bool = False,
) -> Any:
    """`beside`: the keys to write beside the messages. `cache`: add cache marks."""
    if on_loss != "warn" and on_loss != "ignore":
        check_on_loss(on_loss)
    written = None
    if server is None and type(format) is str:
        written = current_twin.write_request(
            messages, format, shape, beside, None, cache, on_loss != "ignore", b"{}"
        )
        if written is not None and type(written) is not tuple:
            return written
        if format == STORED:
            return _stored(messages, shape)
    losses: list[LossError]
    if written is not None and not written[1][1]:
        written, losses = written[0], [LossError(*loss) for loss in written[1][0]]
    else:
        # Imported late, since it brings the formats.
        from chatcodec.codec.indirect import write_indirectly

        written, losses = write_indirectly(
            messages, format, shape, file_root, server, beside, cache, on_loss != "ignore"
        )
    report_losses(losses, on_loss)
    return written


def _stored(messages: Iterable[Message], shape: Shape) -> Any:
    if shape == "lines":
        return current_twin.encode_lines(as_messages(messages))
    data = write_stored(messages)
    return current_twin.decode_json(data) if shape == "data" else data
