"""Turns a value that is nearly JSON into JSON, where its meaning is not in doubt."""

import math
import re

from chatcodec.errors import DecodeError, Report
from chatcodec.framing.damage import invalid_utf8, syntax_error
from chatcodec.framing.scanner import COMMENT, STRING, Piece

_TOKENS = re.compile(
    rb"%b|(?P<comment>%b)|(?P<comma>,(?=(?:\s|%b)*+[\]}]))"
    rb"|(?P<number>NaN|-?Infinity|-?[0-9][0-9.eE+-]*+)" % (STRING, COMMENT, COMMENT)
)


def mended(piece: Piece, report: Report) -> Piece | None:
    """The piece as valid JSON, with each change reported, or `None` if it is beyond mending."""
    if syntax_error(piece.data) is None:
        return piece
    changes: list[tuple[int, str, str]] = []

    def mend(match: re.Match[bytes]) -> bytes:
        token = match[0]
        if match.lastgroup in ("comment", "comma"):
            found = "a comment" if match.lastgroup == "comment" else "a trailing comma"
            changes.append((match.start(), f"expected JSON, found {found}", "skipped it"))
            return b" "
        if match.lastgroup == "number" and not _is_finite(token):
            found = "NaN" if token == b"NaN" else "infinity"
            reason = f"expected a finite number, found {found}"
            changes.append((match.start(), reason, "read it as null"))
            return b"null"
        if (inside := invalid_utf8(token)) is not None:
            reason = "expected UTF-8, found other bytes in a string"
            changes.append((match.start() + inside, reason, "read them as U+FFFD"))
            return token.decode(errors="replace").encode()
        return token

    data = _TOKENS.sub(mend, piece.data)
    if not changes or syntax_error(data):
        return None
    line, counted = piece.line, 0
    for inside, reason, action in changes:
        line, counted = line and line + piece.data.count(b"\n", counted, inside), inside
        report(DecodeError(reason, None, piece.offset + inside, line), action)
    return piece._replace(data=data)


def _is_finite(number: bytes) -> bool:
    try:
        return number.lstrip(b"-").isdigit() or math.isfinite(float(number))
    except ValueError:
        return True  # It is no number at all, and the decoder will refuse it.
