"""Tells from its first bytes whether a file is a data set, and where its conversations are."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import islice

from chatcodec.declarations import BUNDLE_KEYS, DECLARATIONS, ROW_OBJECTS, WRAPPERS
from chatcodec.errors import Report
from chatcodec.framing.encodings import BOM
from chatcodec.framing.layout import first_bytes, is_conversation, is_message, layout_of
from chatcodec.framing.salvage import SalvageWalk
from chatcodec.framing.scanner import Piece, Scanner, value_end, value_spans
from chatcodec.framing.splitting import in_blocks, items_to_the_end, one_by_one, start_walk
from chatcodec.vocabulary import DEFAULT_MAX_BYTES

# How many lines or items to try, in case the first ones are damaged.
_MOST_TRIED = 8
_OPENS_A_LINE = re.compile(rb"^[\[{]", re.MULTILINE)
_ROW_KEYS = (
    *({"chosen", "rejected"}, {"prompt", "completion"}, {"prompt", "response"}),
    *(set(keys) for declared in DECLARATIONS.values() for keys in declared.rows.key_sets),
    *(set(keys) for wrapper in WRAPPERS.values() for keys in wrapper.key_sets),
)
_NAME = rb'"([^"\\]{1,64}+)"\s*+:\s*+'
_COLUMN_OF_JSON_TEXT = re.compile(_NAME + rb'"[\[{](?:\s|\\n)*+(?:\{|\\")')
# An array, or one as JSON text, whose first key shows a message.
_COLUMN_OF_MESSAGES = re.compile(
    _NAME + rb'"?\[(?:\s|\\n)*+\{(?:\s|\\n)*+\\?"(?:role|from|content)\\?"'
)


class FileKind(Enum):
    MESSAGES = "its lines are the messages of one conversation"
    ONE = "it is one conversation, unless more lines follow than were seen"
    LINES = "each line is a conversation"
    ITEMS = "each item of its array is a conversation"

    @property
    def is_data_set(self) -> bool:
        return self in (FileKind.LINES, FileKind.ITEMS)


def file_kind(head: bytes, named_lines: bool, key: str | None) -> FileKind:
    head = head.removeprefix(BOM).strip()
    if not head:
        return FileKind.LINES if named_lines else FileKind.ONE
    starts = [match.start() for match in islice(_OPENS_A_LINE.finditer(head), _MOST_TRIED)]
    is_closed = (
        head[: end if (end := head.find(b"\n")) >= 0 else None].rstrip().endswith((b"]", b"}"))
    )
    is_one_of_many = is_closed + named_lines + (len(starts) > 1) >= 2
    later = starts[1:] if is_one_of_many else []
    if later and all(_is_only_a_message(head, start, key) for start in later):
        # Messages follow a header or a whole document, so this is one damaged history.
        return FileKind.MESSAGES
    for start in starts:
        if head[start : start + 1] == b"[":
            if next(_are_items_rows(head, start + 1, key), False):
                return FileKind.ITEMS
            return FileKind.LINES if is_one_of_many else FileKind.ONE
        members = first_bytes(head, start)
        if _is_row(head, start, members, key):
            is_bundle = not BUNDLE_KEYS.keys().isdisjoint(members)
            has_lines = is_one_of_many or is_bundle or layout_of(Scanner((head,))) == "lines"
            return FileKind.LINES if has_lines else FileKind.ONE
        if is_message(members):
            return FileKind.MESSAGES
    return FileKind.ONE


def split_rows(
    chunks: Iterable[bytes],
    kind: FileKind,
    named_lines: bool,
    recover: bool,
    report: Report,
    block_bytes: int = 0,
) -> Iterator[Piece]:
    """The file's lines, or the items of its array. With `block_bytes`, some come as `Block`s."""
    walk = start_walk(Scanner(chunks, DEFAULT_MAX_BYTES), named_lines, recover, report)
    has_lost_its_opening = isinstance(walk, SalvageWalk) and not walk.find_start()
    if has_lost_its_opening or (kind is FileKind.ITEMS and walk.scanner.peek() == b"["):
        if not block_bytes:
            return one_by_one(items_to_the_end(in_blocks(walk)))
        return items_to_the_end(in_blocks(walk, block_bytes))
    return in_blocks(walk, block_bytes).lines(named_lines)


def _are_items_rows(head: bytes, start: int, key: str | None) -> Iterator[bool]:
    """For each of the array's first items, true for a row and false for a message. Skips others."""
    for at, _ in islice(value_spans(head, start), _MOST_TRIED):
        members = first_bytes(head, at) if head.startswith(b"{", at) else {}
        if head.startswith(b"[", at) or _is_row(head, at, members, key):
            yield True
        elif is_message(members):
            yield False


def _is_only_a_message(head: bytes, start: int, key: str | None) -> bool:
    members = first_bytes(head, start)
    return is_message(members) and not _is_row(head, start, members, key)


def _is_row(head: bytes, start: int, members: dict[str, bytes], key: str | None) -> bool:
    """Whether this object holds a conversation, maybe inside another as a batch request does."""
    if key in members or is_conversation(members):
        return True
    if not is_message(members) and (b"{" in members.values() or "input" in members):
        return True
    # A row may have a column such as `type`, which is also a message's key.
    if "parts" in members or "call_id" in members or {"role", "content"} <= members.keys():
        return False
    if b"{" in map(members.get, ROW_OBJECTS) or any(keys <= members.keys() for keys in _ROW_KEYS):
        return True
    pattern = _COLUMN_OF_MESSAGES if is_message(members) else _COLUMN_OF_JSON_TEXT
    found = pattern.finditer(head, start, value_end(head, start)[1])
    names = (column[1].decode(errors="replace") for column in found)
    return "content" not in members and any(name in members for name in names)
