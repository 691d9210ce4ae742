"""JSON helpers that every layer needs. They do not depend on the backend."""

import re
from collections.abc import Iterable
from typing import Any


def text_to_utf8(text: str) -> bytes:
    """JSON text as bytes. A lone surrogate, which UTF-8 cannot hold, becomes its JSON escape."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        # After a backslash, the surrogate is an invalid escape and must stay invalid.
        text = re.sub(r"(\\\\)|\\[\ud800-\udfff]", lambda match: match[1] or "\\?", text)
    return text.encode("utf-8", "backslashreplace")


def depth_of(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(depth_of, value), default=0) if isinstance(value, list) else 0


def value_at(value: Any, path: Iterable[str]) -> Any:
    """The value at a path of keys in nested dicts, or `None`."""
    for key in path:
        value = value.get(key) if type(value) is dict else None
    return value


def first_text(value: Any, paths: Iterable[str]) -> str | None:
    """The first text that is not empty at one of these dotted paths."""
    found = (value_at(value, path.split(".")) for path in paths)
    return next((text for text in found if text and isinstance(text, str)), None)
