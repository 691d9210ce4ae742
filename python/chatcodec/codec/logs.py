"""Detects and reads agents' transcripts.

A transcript is read whole, since only its end says which branch is the current one.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from chatcodec._backend import current_backend
from chatcodec.codec.read import Reading
from chatcodec.codec.values import build
from chatcodec.declarations import DECLARATIONS, TRANSCRIPTS, condition
from chatcodec.errors import DecodeError, Report
from chatcodec.formats.detection import Confidence, Signature, confidence_in, detect
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.log import Log, Transcript
from chatcodec.formats.table import format_named
from chatcodec.framing import Frame, Piece, split
from chatcodec.framing.damage import warn
from chatcodec.framing.layout import HEAD_BYTES, first_bytes
from chatcodec.framing.scanner import value_spans

_OPENING = re.compile(
    rb'(?:\xef\xbb\xbf)?[\s\[]*+(?=\{)(?!\{[^{\[]{0,200}"(?:role|messages|contents)")'
)
_SHORT_STRING = re.compile(rb'"type"\s*+:\s*+"([\w-]{1,32})"')
_MOST_DECODED_BYTES = 16 * 1024
_MOST_UNTYPED_LINES = 16
_is_bare_message = condition("", "@bare_message").holds


def transcript_format(head: bytes, format: str, key: str | None = None) -> str | None:
    """The transcript format to read a document as, judged by its first bytes, or `None`."""
    if key is not None or format != "auto":
        return format if key is None and format in TRANSCRIPTS else None
    opening = _OPENING.match(head)
    if opening is None:
        return None
    # Try 1, 2, 4... lines. One usually decides, but bookkeeping may come first.
    lines, seen = _first_lines(head[:HEAD_BYTES], opening.end()), list[Json]()
    found: dict[str, Confidence] = {}
    while more := list(islice(lines, len(seen) or 1)):
        seen += more
        if _is_bare_message(seen[0]):
            return None
        signature = Signature(seen)
        found = {name: confidence_in(name, signature) for name in TRANSCRIPTS}
        if Confidence.DECISIVE in found.values():
            break
        if sum("type" not in line for line in seen) > _MOST_UNTYPED_LINES:
            return None
    return max(filter(found.get, found), key=found.__getitem__, default=None)


def read_transcript(data: bytes, format: str, recover: bool, named_lines: bool) -> Reading:
    reader = format_named(format)
    assert isinstance(reader, Transcript)

    @cache
    def lines() -> tuple[Frame, list[Piece]]:
        """Splitting lines in Python is slow, so it is done only for damage and error locations."""
        is_lines = named_lines or not data.strip()
        frame, pieces = split((data,), named_lines=is_lines, recover=recover, limit=len(data))
        return frame, list(pieces)

    def report(cause: DecodeError, action: str) -> None:
        frame, pieces = lines()
        if not recover:
            raise frame.locate(cause, pieces, 0)
        warn(frame.locate(cause, pieces, 0), action)

    found = reader.read_lines(data, report)
    if found is None or not (found.messages or transcript_format(data, "auto") == format):
        frame, pieces = lines()
        found = reader.read(frame.value(pieces), report)
    return Reading(build(found, format), format)


def read_mended(value: object, format: str, report: Report) -> Reading | None:
    """Read a chat export, mending its tree where it is broken. `None` if it is no export."""
    found = detect(Signature(value))
    for name in found.formats if format == "auto" else {format} & {*found.formats, found.fallback}:
        if DECLARATIONS[name].kind == "export" and isinstance(export := format_named(name), Log):
            return Reading(build(export.read(value, report), name), name)
    return None


def _first_lines(head: bytes, at: int) -> Iterator[Json]:
    """The lines from `at` on. A long, cut-off or damaged line gives only its keys and type."""
    while at < len(head):
        window = head[at : at + _MOST_DECODED_BYTES]
        start, end = next(value_spans(window, 0), (0, None))
        try:
            line = None if end is None else current_backend.decode_json(window[start:end])
        except DecodeError:
            line = end = None
        if window.strip(b"] \t\r\n"):
            yield line if isinstance(line, dict) else _outline(window[start:])
        at = head.find(b"\n", at + start) + 1 or len(head) if end is None else at + end


def _outline(start: bytes) -> Json:
    members = first_bytes(start) if start.startswith(b"{") else {}
    outline: Json = {key: {} if first == b"{" else None for key, first in members.items()}
    if "type" in outline and (kind := _SHORT_STRING.search(start)):
        outline["type"] = kind[1].decode()
    return outline
