"""The one choice of who writes a history: the twin, from its bytes, or a format's Python module."""

from collections.abc import Iterable
from typing import Any

from chatcodec._twin import current_twin
from chatcodec.codec.losses import OnLoss, check_on_loss, report_losses
from chatcodec.codec.stored import as_messages, write_stored
from chatcodec.errors import LossError
from chatcodec.message import Message
from chatcodec.message.media_files import StrPath
from chatcodec.vocabulary import PROVIDERS, STORED, Shape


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
    # Each import here is late, since it brings the formats.
    if server is not None:
        from chatcodec.formats.servers import server_named

        server_named(server, format)
    files: dict[str, object] = {}
    spelled_files, is_checked = b"{}", False
    while type(format) is str:
        written = current_twin.write_request(
            messages, format, shape, beside, server, cache, on_loss != "ignore", spelled_files
        )
        if type(written) is tuple:
            written, (losses, unread_paths) = written
            if not unread_paths:
                report_losses([LossError(*loss) for loss in losses], on_loss)
                return written
            from chatcodec.codec.indirect import file_for_twin

            files |= {path: file_for_twin(path, format, file_root) for path in set(unread_paths)}
            spelled_files = current_twin.encode_json(files)
        elif written is not None:
            return written
        elif format == STORED:
            return _stored(messages, shape)
        elif is_checked or format not in PROVIDERS:
            break
        else:
            # The twin takes only a list, and only of messages.
            messages, is_checked = as_messages(messages), True
    from chatcodec.codec.indirect import write_indirectly

    written, losses = write_indirectly(messages, format, shape, file_root, server, beside, cache)
    report_losses(losses, on_loss)
    return written


def _stored(messages: Iterable[Message], shape: Shape) -> Any:
    if shape == "lines":
        return current_twin.encode_lines(as_messages(messages))
    data = write_stored(messages)
    return current_twin.decode_json(data) if shape == "data" else data
