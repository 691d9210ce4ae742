"""Bedrock's names for media types."""

from chatcodec.declarations import DECLARATIONS
from chatcodec.formats.shared.media import essence_of, text_of_document
from chatcodec.formats.shared.turns import TurnPart

_TYPES = DECLARATIONS["bedrock"].media.types
MIME_TYPES = {kind: dict(reversed(_TYPES[kind])) for kind in _TYPES}


def name_for(kind: str, mime_type: str | None) -> str | None:
    return next((name for name, known in _TYPES[kind] if known == mime_type), None)


def format_of(media: TurnPart) -> str | None:
    """The `format` to send. Text of any other type goes as plain text."""
    name = media.hints.get("format") or name_for(media.kind, essence_of(media.stored))
    return name or (None if text_of_document(media.stored) is None else "txt")
