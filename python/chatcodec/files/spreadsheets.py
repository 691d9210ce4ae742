"""Reads CSV as spreadsheets save it, with one conversation in each row."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from chatcodec._backend import current_backend
from chatcodec.codec.data_sets import Record
from chatcodec.errors import DecodeError, FormatError
from chatcodec.formats.shared.nodes import json_in
from chatcodec.framing.encodings import BOM
from chatcodec.vocabulary import MAX_MESSAGE_BYTES

_NAMED = re.compile(r"\.[ct]sv(?:\.gz|\.zst)?\Z", re.IGNORECASE)
# Any ending but those that spreadsheets also save under. A table in Markdown is no data set.
_OTHER_ENDING = re.compile(r"(?<![/\\])\.(?!(?:txt|tab|gz|zst)\Z)\w+\Z", re.IGNORECASE)
_SEPARATORS = ",;\t|"
# How far down the header may be, below a title and notes.
_HEAD_LINES, _HEAD_BYTES = 30, 16 * 1024
# Columns that are read as in JSON, most telling first.
_COLUMNS = (
    *(("messages",), ("conversations",), ("chosen", "rejected")),
    *(("instruction", answer) for answer in ("output", "response", "completion", "answer")),
    *(("prompt", "completion"), ("prompt", "response")),
)
# Other names for a prompt and its completion.
_PROMPTS = ("prompt", "question", "input", "user", "human", "query")
_COMPLETIONS = ("completion", "response", "answer", "output", "assistant")
_NOT_TEXT = ("label", "kto_tag", "weight")
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")


class Header(NamedTuple):
    line: int  # From 0.
    separator: str
    # Whether each separator has a space after it, as in a file that was typed.
    is_spaced: bool
    cells: list[str]
    # The name that each column is read by, and those of the dialogue.
    names: list[str]
    needed: tuple[str, ...]


def find_header(head: bytes, name: str, key: str | None) -> Header | None:
    """`None` if the file is no CSV of conversations. That is an error if its name says CSV."""
    text = head[:_HEAD_BYTES].removeprefix(BOM).decode(errors="replace")
    is_named = _NAMED.search(name) is not None
    if not is_named and (text.lstrip().startswith(("{", "[")) or _OTHER_ENDING.search(name)):
        return None
    # In a file of plain text, a line far down that looks like a header is only text.
    most_lines = _HEAD_LINES if is_named or not name else 1
    has_roles = False
    for number, line in enumerate(islice(_LINE.findall(text), most_lines)):
        for separator in _SEPARATORS:
            cells: list[str] = []
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [_folded(cell) for cell in cells]
            has_roles |= "role" in names and "content" in names
            # A lone word may be a title or prose, unless the rows below it are JSON.
            is_header = sum(map(bool, names)) > 1 or re.match(r'\s*+"?[\[{]', _after(text, line))
            if is_header and (found := _columns(names, key)):
                is_spaced = line.count(separator) == line.count(f"{separator} ") > 0
                return Header(number, separator, is_spaced, cells, *found)
    if not is_named or text.lstrip().startswith(("{", "[{")):
        return None
    other = "one message in each row" if has_roles else "no such header"
    error = FormatError(f"expected CSV with a conversation in each row, found {other}", "$")
    raise error._advise(
        "name the columns prompt and completion, question and answer, instruction and output, "
        "or messages"
    )


def spreadsheet_records(chunks: Iterable[bytes], header: Header) -> Iterator[Record]:
    # The limit is the whole process's, and its default is shorter than many conversations.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_MESSAGE_BYTES))
    lines = islice(_lines(chunks), header.line + 1, None)
    rows = csv.reader(
        lines, delimiter=header.separator, skipinitialspace=header.is_spaced, strict=True
    )
    number, line = 0, header.line + 2
    try:
        for cells in rows:
            is_header = list(map(_folded, cells)) == list(map(_folded, header.cells))
            if any(map(str.strip, cells)) and not is_header:
                yield _record(cells, header, number)._replace(line=line)
                number += 1
            line = header.line + rows.line_num + 2
    except csv.Error as cause:
        reason = f"expected a row of CSV, found a stray or unclosed quote ({cause})"
        raise DecodeError(reason, f"$[{number}]", None, line)._of_kind(
            "damaged_container"
        ) from None
    except UnicodeDecodeError:
        error = DecodeError("expected UTF-8, found other bytes", f"$[{number}]", None, line)
        raise error._advise('save it as "CSV UTF-8"')._of_kind("damaged_container") from None


def _folded(cell: str) -> str:
    return "_".join(cell.lower().split()) if len(cell) < 200 else cell


def _after(text: str, line: str) -> str:
    return text.partition(line)[2]


def _columns(names: list[str], key: str | None) -> tuple[list[str], tuple[str, ...]] | None:
    if key is not None:
        names = [key if name == _folded(key) else name for name in names]
        return (names, (key,)) if key in names else None
    for needed in _COLUMNS:
        if set(needed) <= set(names):
            return names, needed
    prompt, completion = (
        next((name for name in usual if name in names), None) for usual in (_PROMPTS, _COMPLETIONS)
    )
    if prompt is None or completion is None:
        return None
    usual = {prompt: "prompt", completion: "completion"}
    return [usual.get(name, name) for name in names], ("prompt", "completion")


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Split before decoding, so that a bad byte stops the reader at its own row."""

    def split() -> Iterator[bytes]:
        rest = b""
        for chunk in chunks:
            *lines, rest = (rest + chunk).splitlines(keepends=True) or [b""]
            yield from lines
        yield rest

    return codecs.iterdecode(split(), "utf-8-sig")


def _record(cells: list[str], header: Header, number: int) -> Record:
    def fault(reason: str) -> Record:
        return Record(b"", number, fault=(reason, None))

    names = header.names
    if any(map(str.strip, cells[len(names) :])):
        return fault(f"expected {len(names)} cells, found {len(cells)}")
    row: dict[str, Any] = {}
    for at, (name, cell) in enumerate(zip(names, chain(cells, [""] * len(names)), strict=False)):
        if not cell.strip():
            continue
        if (name := name or f"column_{at + 1}") in row:
            return fault(f"expected one column named {name}, found two")
        row[name] = json_in(cell.lower(), cell) if name in _NOT_TEXT else cell
    if missing := [name for name in header.needed if name not in row]:
        heading = header.cells[names.index(missing[0])].strip()
        return fault(f"expected text in the column {heading}, found an empty cell")
    return Record(current_backend.encode_json(row), number)
