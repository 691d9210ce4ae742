"""Bedrock's names for media types."""

from chatcodec.formats.shared.media import essence_of, text_of_document
from chatcodec.formats.shared.turns import Piece

_OFFICE = "application/vnd.openxmlformats-officedocument"

# Of two names for one type, the first is written.
MIME_TYPES = {
    "image": {name: f"image/{name}" for name in ("png", "jpeg", "gif", "webp")},
    "document": {
        "pdf": "application/pdf",
        "csv": "text/csv",
        "doc": "application/msword",
        "docx": f"{_OFFICE}.wordprocessingml.document",
        "xls": "application/vnd.ms-excel",
        "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
        "html": "text/html",
        "txt": "text/plain",
        "md": "text/markdown",
    },
    "video": {
        "mkv": "video/x-matroska",
        "mov": "video/quicktime",
        "mp4": "video/mp4",
        "webm": "video/webm",
        "flv": "video/x-flv",
        "mpeg": "video/mpeg",
        "mpg": "video/mpeg",
        "wmv": "video/x-ms-wmv",
        "three_gp": "video/3gpp",
    },
    "audio": {
        "mp3": "audio/mpeg",
        "mpeg": "audio/mpeg",
        "mpga": "audio/mpeg",
        "mp4": "audio/mp4",
        "m4a": "audio/mp4",
        "mka": "audio/x-matroska",
        "mkv": "audio/x-matroska",
    }
    | {
        name: f"audio/{name}"
        for name in ("wav", "opus", "aac", "x-aac", "flac", "ogg", "pcm", "webm")
    },
}
_ALIASES = {"audio/mp3": "audio/mpeg", "audio/x-wav": "audio/wav", "audio/wave": "audio/wav"}


def name_for(kind: str, mime_type: str | None) -> str | None:
    wanted = _ALIASES.get(mime_type or "", mime_type)
    return next((name for name, known in MIME_TYPES[kind].items() if known == wanted), None)


def format_of(media: Piece) -> str | None:
    """The `format` to send. Text of any other type goes as plain text."""
    name = media.form.get("format") or name_for(media.kind, essence_of(media.stored))
    return name or (None if text_of_document(media.stored) is None else "txt")
