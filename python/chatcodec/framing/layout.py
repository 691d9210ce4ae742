"""Tells from its first bytes how a document is laid out."""

import re
from typing import Literal

from chatcodec.framing.scanner import SPACE, Ending, Scanner, end_of, value_spans

Layout = Literal["lines", "array", "object"]

# Top-level keys that only a document has, most decisive first, and keys that only a message has.
CONVERSATION_KEYS = (
    *("messages", "contents", "conversations", "conversation", "history", "chat_history"),
    *("input", "output", "choices", "candidates"),
)
_DOCUMENT_KEYS = frozenset(
    (*CONVERSATION_KEYS, "system", "systemInstruction", "schema_version")
) - {"input", "output"}
_MESSAGE_KEYS = frozenset(("role", "content", "parts", "from", "type", "kind", "lc", "messageType"))

HEAD_BYTES = 1024 * 1024

_ADJACENT_LINES = re.compile(rb'\}\r?\n\{ ?"')
_OPENS_A_LINE = re.compile(rb"\n\s*+\[")
_ANOTHER_LINE = re.compile(rb'[^\n]*[^\s\[{,][ \t\r]*+\n\s*?(?<=\n)\{ ?"')


def layout_of(scanner: Scanner, named_lines: bool = False) -> Layout:
    """The layout of what comes next. `named_lines`: the file's name says JSON Lines."""
    first = scanner.peek()
    if first not in (b"[", b"{"):
        return "lines"
    ending, size = scanner.measure(most=HEAD_BYTES)
    following = scanner.look(256, size).lstrip()[:1] if ending is Ending.WHOLE else None
    if following == first:
        return "lines"
    if first == b"[":
        return "array"
    head = scanner.look(size if following == b"" else HEAD_BYTES)
    members = first_bytes(head)
    if following == b"":
        return "lines" if "role" in members and is_message(members) else "object"
    if is_message(members) or _ANOTHER_LINE.match(head) or _ADJACENT_LINES.search(head):
        return "lines"
    return "lines" if named_lines and not is_conversation(members) else "object"


def is_lone_array(scanner: Scanner) -> bool:
    """Whether one array follows, and not lines of arrays. Far quicker than `layout_of`."""
    if scanner.peek() != b"[":
        return False
    head = scanner.look(HEAD_BYTES + 256)
    return b"\n" not in head or not _OPENS_A_LINE.search(head)


def first_bytes(data: bytes, start: int = 0) -> dict[str, bytes]:
    """The keys of the object at `start`, as far as it goes, and the first byte of each value."""
    members = {}
    spans = value_spans(data, end_of(SPACE, data, start) + 1)
    for key_start, key_end in spans:
        if data[key_start] != ord('"') or (key_end is None and not data.endswith(b'"')):
            break
        at, _ = next(spans, (len(data), None))
        members[data[key_start:key_end][1:-1].decode(errors="replace")] = data[at : at + 1]
    return members


def is_message(members: dict[str, bytes]) -> bool:
    return _DOCUMENT_KEYS.isdisjoint(members) and not _MESSAGE_KEYS.isdisjoint(members)


def is_conversation(members: dict[str, bytes]) -> bool:
    if is_message(members):
        return False
    return b"[" in members.values() or not _DOCUMENT_KEYS.isdisjoint(members)
