"""Finds the code for the formats that an exchange can use."""

from functools import cache

from chatcodec.declarations import DECLARATIONS, PROVIDERS
from chatcodec.errors import FormatError
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.replying import ReplyWriter
from chatcodec.formats.table import format_named

_STREAMED = tuple(name for name, declared in DECLARATIONS.items() if declared.replies.endings)


def provider_named(format: str) -> Provider:
    if format not in PROVIDERS:
        raise FormatError(f"expected one of the providers {', '.join(PROVIDERS)}, found {format!r}")
    return format_named(format)  # type: ignore[return-value]


@cache
def _reply_writer(format: str) -> type[ReplyWriter]:
    writer: type[ReplyWriter] = format_named(format).reply_writer  # type: ignore[attr-defined]
    return writer


def reply_writer_named(format: str) -> type[ReplyWriter]:
    if format not in _STREAMED:
        names = ", ".join(_STREAMED)
        raise FormatError(f"expected a format with streams ({names}), found {format!r}")
    return _reply_writer(format)
