"""The content of a stored media part that holds its own bytes, as data or in a data URL."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from typing import Any

# How many of a document's first bytes are looked at, to tell text from a binary file.
_SNIFFED_BYTES = 384


def inline_base64(part: Mapping[str, Any]) -> str | None:
    """The part's bytes as valid base64, or `None` if it only refers to them."""
    if "data" in part:
        return str(part["data"])
    header, comma, payload = part.get("url", "").partition(",")
    if not (comma and header.startswith("data:")):
        return None
    if header.endswith(";base64"):
        try:
            return as_base64(a2b_base64(payload + "=="))
        except ValueError:
            return None
    from urllib.parse import unquote_to_bytes

    return as_base64(unquote_to_bytes(payload.encode(errors="replace")))


def text_of_document(digits: str) -> str | None:
    """The text in base64, or `None` for a binary file. Bytes that are no UTF-8 become escapes."""
    head = a2b_base64(digits[: _SNIFFED_BYTES // 3 * 4])
    if head.startswith(b"%PDF-") or min(head, default=0x20) < ord("\t"):
        return None
    return a2b_base64(digits).decode(errors="surrogateescape")


def as_base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()
