"""Walks JSON arrays and objects, and words the errors for unexpected input.

The Python backend runs it over a whole document, and `framing/` over a stream.
"""

import re
from collections.abc import Callable, Iterator
from typing import Protocol, TypeAlias

from chatcodec.errors import DecodeError

# Makes an error at the cursor, given the reason.
ErrorHere: TypeAlias = Callable[[str], DecodeError]

_FOUND = {
    b"NaN": "NaN",
    b"Infinity": "infinity",
    b"-Infinity": "infinity",
    b"//": "a comment",
    b"/*": "a comment",
    b"#": "a comment",
    b"'": "a single quote, as in a Python repr",
    b"None": "None, as in a Python repr",
    b"True": "True, as in a Python repr",
    b"False": "False, as in a Python repr",
    b'"': "a string",
    b"{": "an object",
    b"[": "an array",
    b"}": "'}'",
    b"]": "']'",
    b",": "','",
    b":": "':'",
    b"\0": "a NUL byte",
    b"```": "a Markdown code fence",
}


class Cursor(Protocol):
    def peek(self) -> bytes:
        """Skip white space and return the next byte, or nothing at the end."""

    def look(self, size: int) -> bytes:
        """The next `size` bytes, or as many as there are."""

    def skip(self, size: int) -> None: ...


def each_item(cursor: Cursor, error: ErrorHere, closer: bytes = b"]") -> Iterator[None]:
    """Stop at each item of the array that starts at the cursor. The caller reads the item."""
    cursor.skip(1)
    if cursor.peek() != closer:
        yield
        while (following := cursor.peek()) != closer:
            if following != b",":
                raise unexpected(cursor, f"',' or '{closer.decode()}'", error)
            cursor.skip(1)
            if cursor.peek() == closer:
                raise error("expected another item, found a trailing comma")
            yield
    cursor.skip(1)


def each_key(cursor: Cursor, error: ErrorHere, read_string: Callable[[], str]) -> Iterator[str]:
    """Stop at each value of the object that starts at the cursor. The caller reads the value."""
    for _ in each_item(cursor, error, b"}"):
        if cursor.peek() != b'"':
            raise unexpected(cursor, "a key", error)
        key = read_string()
        if cursor.peek() != b":":
            raise unexpected(cursor, "':'", error)
        cursor.skip(1)
        yield key


def unexpected(cursor: Cursor, wanted: str, error: ErrorHere) -> DecodeError:
    """The error for what comes next, which it describes without quoting it."""
    ahead = cursor.look(16)
    other = "a number" if re.match(rb"-?[0-9]", ahead) else "other text"
    known = (words for start, words in _FOUND.items() if ahead.startswith(start))
    found = next(known, other) if ahead else "the end of the input"
    is_not_finite = found in ("NaN", "infinity")
    return error(f"expected {wanted}, found {found}")._of_kind(
        "not_finite" if is_not_finite else None
    )
