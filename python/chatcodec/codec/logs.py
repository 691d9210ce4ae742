"""Logs, which are read whole: only the end says which branch is the current one."""

import re
from collections.abc import Iterator
from functools import cache

from chatcodec._twin import current_twin
from chatcodec.codec.detection import build
from chatcodec.codec.direct import Reading
from chatcodec.errors import DecodeError, Report
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.openings import CHATGPT, log_among, transcript_among
from chatcodec.formats.logs.shared.log import Log, Transcript
from chatcodec.formats.recognition import is_in_doubt
from chatcodec.formats.shared.marks import Marks
from chatcodec.formats.table import format_named
from chatcodec.framing import Frame, Piece, split
from chatcodec.framing.damage import warn
from chatcodec.framing.layout import HEAD_BYTES, first_bytes
from chatcodec.framing.scanner import Ending, value_end
from chatcodec.vocabulary import TRANSCRIPTS

_OPENING = re.compile(
    rb'(?:\xef\xbb\xbf)?[\s\[]*+(?=\{)(?!\{[^{\[]{0,200}"(?:role|messages|contents)")'
)
_BETWEEN_LINES = re.compile(rb"[\s,]*+")
_SHORT_STRING = re.compile(rb'"type"\s*+:\s*+"([\w-]{1,32})"')
_MOST_DECODED_BYTES = 16 * 1024


def transcript_format(head: bytes, format: str, key: str | None = None) -> str | None:
    """The agent whose transcript a document is to be read as, if any."""
    if key is not None or format != "auto":
        return format if key is None and format in TRANSCRIPTS else None
    opening = _OPENING.match(head)
    return opening and transcript_among(_first_lines(head[:HEAD_BYTES], opening.end()))


def read_transcript(data: bytes, format: str, recover: bool, named_lines: bool) -> Reading:
    reader = format_named(format)
    assert isinstance(reader, Transcript)

    @cache
    def lines() -> tuple[Frame, list[Piece]]:
        """Finding the lines in Python is slow, so it is for damage and for naming places."""
        is_lines = named_lines or not data.strip()
        frame, pieces = split((data,), named_lines=is_lines, recover=recover, limit=len(data))
        return frame, list(pieces)

    def report(cause: DecodeError, action: str) -> None:
        frame, pieces = lines()
        if not recover:
            raise frame.placed(cause, pieces, 0)
        warn(frame.placed(cause, pieces, 0), action)

    found = reader.read_lines(data, report)
    if found is None or not (found.messages or transcript_format(data, "auto") == format):
        frame, pieces = lines()
        found = reader.read(frame.value(pieces), report)
    return Reading(build(found, format), format)


def read_mended(value: object, format: str, report: Report) -> Reading | None:
    """An exported conversation, with its tree mended where it is broken."""
    if format not in ("auto", CHATGPT) or log_among((marks := Marks(value)).messages) != CHATGPT:
        return None
    if format == "auto" and is_in_doubt(marks):
        return None
    export = format_named(CHATGPT)
    assert isinstance(export, Log)
    return Reading(build(export.read(value, report), CHATGPT), CHATGPT)


def _first_lines(head: bytes, at: int) -> Iterator[Json]:
    """Of one that is long, cut off or damaged, only the keys and the type."""
    while at < len(head):
        start = head[at : at + _MOST_DECODED_BYTES]
        ending, size = value_end(start, 0)
        try:
            line = current_twin.decode_json(start[:size]) if ending is Ending.WHOLE else None
        except DecodeError:
            line = None
        if line is None:
            size = (head.find(b"\n", at) + 1 or len(head)) - at
        yield line if isinstance(line, dict) else _outline(start)
        between = _BETWEEN_LINES.match(head, at + size)
        at = between.end() if between else len(head)


def _outline(start: bytes) -> Json:
    members = first_bytes(start) if start.startswith(b"{") else {}
    outline: Json = {key: {} if first == b"{" else None for key, first in members.items()}
    if "type" in outline and (kind := _SHORT_STRING.search(start)):
        outline["type"] = kind[1].decode()
    return outline
