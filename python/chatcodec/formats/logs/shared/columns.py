"""A transcript's lines as columns of JSON, so that no message's text becomes a `str`."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from chatcodec._backend import current_backend
from chatcodec.errors import FormatError, Path, Report, format_path

# For each line, a member's JSON, or the JSON of each of several. Null and absent are `None`.
Column: TypeAlias = list[bytes | None]
ListColumn: TypeAlias = list[list[bytes] | None]

NULL = b"null"
TRUE = b"true"


def decoded(json: bytes | None) -> Any:
    return None if json is None else current_backend.decode_json(json)


def report_stray(roles: Sequence[object], report: Report) -> None:
    """Report lines that have a role. They are another format's messages, and not bookkeeping."""
    for line in (line for line, role in enumerate(roles) if role) if any(roles) else ():
        reason = "expected a line of the transcript, found another format's message"
        report(FormatError(reason, format_path((line,))), "skipped an invalid line")


def unknown_type(path: Path) -> FormatError:
    """For a line that holds a message under a type that is not known, and so is no bookkeeping."""
    reason = "expected a known type of message, found another type"
    return FormatError(reason, format_path((*path, "type")))
