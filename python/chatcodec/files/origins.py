"""What a conversation gets from its file's place: a format, a second file's facts, a `source`."""

import os
from collections.abc import Iterable, Iterator

from chatcodec._backend import current_backend
from chatcodec._json import first_text
from chatcodec.codec.read import Reading
from chatcodec.declarations import DECLARATIONS
from chatcodec.errors import DecodeError
from chatcodec.files.names import File, is_path, name_of
from chatcodec.files.sources import open_source
from chatcodec.formats.logs.shared.log import Log
from chatcodec.formats.table import format_named
from chatcodec.framing.damage import warn
from chatcodec.framing.encodings import BOM
from chatcodec.history import MessageList
from chatcodec.vocabulary import DEFAULT_MAX_BYTES

_FORMAT_BY_NAME = {name: it.name for it in DECLARATIONS.values() for name in it.files.names}
_ENDINGS = [pair for it in DECLARATIONS.values() for pair in it.files.companions.items()]
_DESCRIBED = {name: it.source for name, it in DECLARATIONS.items() if any(it.source)}
_WITH_COMPANIONS = frozenset(name for name, it in DECLARATIONS.items() if it.files.companions)
# SQLite's own files beside a database.
_JOURNALS = ("-wal", "-shm", "-journal")


def path_of(file: File) -> str | None:
    """The path of a file that was given by one, or opened from one."""
    name = name_of(file)
    return name if is_path(file) or os.path.isfile(name) else None


def format_for(path: str | None, format: str) -> str:
    """The format to ask a reader for. Some logs can be told only by their name."""
    return (
        _FORMAT_BY_NAME.get(os.path.basename(path), format) if path and format == "auto" else format
    )


def with_origin(reading: Reading, path: str | None, row: int | None = None) -> MessageList:
    """The messages, with their `source`, and with what a log keeps in a second file."""
    messages, format, _ = reading
    if path is None:
        return messages
    if row is None and format in _WITH_COMPANIONS:
        for companion in _beside(path, DECLARATIONS[format].files.companions.items()):
            _add_companion(messages, format, companion)
    if (keys := _DESCRIBED.get(format)) is None:
        messages._source = path, row, format
    else:
        about = messages.metadata.get(format)
        title, project = first_text(about, keys.title), first_text(about, keys.project)
        messages._source = path, row, format, title, project
    return messages


def is_companion(path: str) -> bool:
    """Whether a file that is no history is a part of one beside it, and is read with that."""
    endings = [*((own, log) for log, own in _ENDINGS), *((own, "") for own in _JOURNALS)]
    return any(_beside(path, endings))


def _beside(path: str, endings: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The files that exist of those with the second of a pair of endings for the first."""
    for own, other in endings:
        if path.endswith(own) and os.path.isfile(found := path.removesuffix(own) + other):
            yield found


def _add_companion(messages: MessageList, format: str, path: str) -> None:
    """The dialogue is whole without it, and its program may be writing it, so damage only warns."""
    log = format_named(format)
    assert isinstance(log, Log)
    action = f"left out the counts and settings in {path}"
    try:
        with open_source(path, max_bytes=DEFAULT_MAX_BYTES) as source:
            data = source.read().removeprefix(BOM)
        log.add_companion(messages, current_backend.decode_json(data))
    except DecodeError as error:
        warn(error, action)
    except OSError as error:
        warn(DecodeError(error.strerror or str(error)), action)
