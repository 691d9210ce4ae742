"""Names the cause of unreadable input, and reports what recovery did about it."""

import codecs
import re
from collections.abc import Iterable, Iterator

from chatcodec._backend import current_backend
from chatcodec.errors import (
    RECOVER,
    DecodeError,
    FormatError,
    LimitError,
    RecoveryWarning,
    Report,
    printable,
    warn_caller,
)
from chatcodec.framing.encodings import BOM

_NOT_JSON = {
    b"\x1f\x8b": ("gzip data", "read it with chatcodec.load()"),
    b"\x28\xb5\x2f\xfd": ("Zstandard data", "read it with chatcodec.load()"),
    b"PK\x03\x04": (
        "a zip archive",
        "unpack it first, or read a chat export with chatcodec.load()",
    ),
    b"BZh": ("bzip2 data", "unpack it first"),
    b"\xfd7zXZ": ("xz data", "unpack it first"),
    b"PAR1": ("a Parquet file", "read it with chatcodec.iter_conversations()"),
    b"SQLite format 3": (
        "an SQLite database",
        "open it as a store, or read OpenCode's with chatcodec.iter_conversations()",
    ),
    b"\x80\x04": ("a pickle", "save the messages with chatcodec.save()"),
    b"\x80\x05": ("a pickle", "save the messages with chatcodec.save()"),
    b"{\\rtf": ("rich text", "save it as plain text"),
}
_PYTHON_REPR = re.compile(rb"\s*+(?:MessageList\()?[\[\s]*+(?:\{\s*+'|[A-Z]\w*+\()|b['\"][\[{]")
_QUOTED_JSON = re.compile(rb'\s*+"(?:\s|\\n)*+[\[{]')
_CURLY_QUOTES = re.compile(rb"[\[\s]*+\{\s*+\xe2\x80[\x9c-\x9e]")
_BARE_KEY = re.compile(rb"[\[\s]*+\{\s*+[A-Za-z_]\w*+\s*+:")
# What is left of a literal, a number or an escape that the end of the input cut short.
_CUT_TOKEN = re.compile(
    rb"(?:t|tr|tru|f|fa|fal|fals|n|nu|nul|-?[0-9]*+\.?[0-9]*+(?:[eE][+-]?)?"
    rb"|\\(?:u[0-9a-fA-F]{0,3})?|[\xc2-\xf4][\x80-\xbf]{0,2})"
)


def refuse_other_kinds(head: bytes) -> None:
    """Raise if the input is plainly not JSON, so that there is nothing to recover."""
    head = head.removeprefix(BOM)
    for magic, (kind, advice) in _NOT_JSON.items():
        if head.startswith(magic):
            raise _not_json(kind, advice)
    if _PYTHON_REPR.match(head):
        raise _not_json("a Python repr", "write it with json.dumps() or chatcodec.dumps()")
    if _QUOTED_JSON.match(head):
        raise _not_json("JSON inside a JSON string", "it was encoded twice, so decode it once")
    if _CURLY_QUOTES.match(head):
        raise _not_json("curly quotes", "replace them with straight double quotes")
    if _BARE_KEY.match(head):
        raise _not_json("a key without quotes, as in JavaScript", "put keys in double quotes")


def with_advice(error: DecodeError, head: bytes = b"") -> DecodeError:
    """The error, saying what to do about it if it is damage. `head` is the input's start."""
    if (
        head.removeprefix(BOM).strip(b"[ \t\r\n")
        and b"{" not in head
        and error._kind in (None, "extra_input")
    ):
        error._of_kind("not_json")  # Text such as CSV has no message for recovery to find.
    is_in_an_item = "[" in (error.path or "")
    if (
        error._advice
        or isinstance(error, LimitError)
        or error._kind in ("not_json", "unread", "no_conversation")
    ):
        return error
    if isinstance(error, FormatError):
        return error._advise(RECOVER) if is_in_an_item else error
    if error._kind == "not_utf8":
        return error._advise(
            "if the file is in a legacy encoding such as Windows-1252 or Shift JIS, convert it "
            "to UTF-8; if it is damaged, recover=True reads such bytes as U+FFFD"
        )
    if error._kind == "not_finite":
        return error._advise("pass recover=True to read it as null")
    return error._advise(RECOVER)


def up_to_damage(chunks: Iterable[bytes], report: Report | None) -> Iterator[bytes]:
    """Chunks that are being unpacked or transcoded. With a `report`, damage only ends them."""
    try:
        yield from chunks
    except DecodeError as error:
        if type(error) is not DecodeError or report is None:
            raise with_advice(error) from None
        report(error, "kept what came before")


def explained(error: DecodeError, line: bytes) -> DecodeError:
    """The error met in one line alone, in words that fit a file of lines."""
    at = error.offset or 0
    if line.startswith(b"```", at):
        error.reason = "expected JSON, found a Markdown code fence"
    elif error._kind == "extra_input":
        found = error.reason.partition(", ")[2]
        if line[at - 1 : at] == b"\r":
            found = "found a carriage return alone, as on classic Mac OS"
        error.reason = f"expected a new line, {found}"
    return error


def syntax_error(data: bytes) -> DecodeError | None:
    """Why `data` is not one JSON value, if it is not."""
    try:
        current_backend.decode_json(data)
    except DecodeError as error:
        return error
    return None


def is_cut_off(data: bytes) -> bool:
    """Whether this is the start of a JSON value, and no more.

    After a crash a file system may leave zeros where the rest was to go.
    """
    data = data.rstrip(b"\0")
    if BOM.startswith(data):
        return True
    error = syntax_error(data)
    return error is not None and _CUT_TOKEN.fullmatch(data, error.offset or 0) is not None


def invalid_utf8(data: bytes) -> int | None:
    """The offset of the first byte that is not UTF-8, if there is one."""
    try:
        codecs.utf_8_decode(data, "strict", True)
    except UnicodeDecodeError as error:
        return error.start
    return None


def warn(cause: DecodeError, action: str) -> None:
    """Tell the caller, at their own line, what was wrong and what was done."""
    placed = DecodeError(cause.reason, cause.path, cause.offset, cause.line)
    warning = RecoveryWarning(printable(f"{action}: {placed}"))
    warning.__cause__ = placed
    warn_caller(warning, remember=False)


class DamageLog:
    """A `Report` that warns, and counts its warnings."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, cause: DecodeError, action: str) -> None:
        self.count += 1
        warn(cause, action)


def ignore_damage(cause: DecodeError, action: str) -> None:
    """The `Report` for a second pass, whose damage was reported already."""


def _not_json(kind: str, advice: str) -> DecodeError:
    return DecodeError(f"expected JSON, found {kind}", "$", 0, 1)._advise(advice)
