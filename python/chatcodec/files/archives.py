"""Reads the conversations in a ChatGPT export's zip file, without unpacking it."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from chatcodec.errors import DecodeError, FormatError

# A large export has `conversations-000.json` and so on.
_CONVERSATIONS = re.compile(r"(?:.*/)?conversations(?:-(\d{1,9}))?\.json")
_STEP = 256 * 1024
_SPACE = b" \t\r\n"


def exported_conversations(stream: IO[bytes]) -> Iterator[bytes]:
    """The conversations of all the archive's `conversations*.json` files, as one JSON array."""
    try:
        with zipfile.ZipFile(stream) as archive:
            first, *others = _members(archive)
            if not others:
                yield from _content(archive, first)
                return
            opening = b"["
            for member in (first, *others):
                for number, chunk in enumerate(_items(archive, member)):
                    yield chunk if number else opening + chunk
                    opening = b","
            yield b"]" if opening == b"," else b"[]"
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError):
        error = DecodeError("expected a whole zip archive, found damage or its end")
        raise error._of_kind("damaged_container") from None


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    numbered = [
        (member.filename.rpartition("/")[0], int(match[1] or -1), member)
        for member in archive.infolist()
        if (match := _CONVERSATIONS.fullmatch(member.filename))
    ]
    if not numbered:
        error = DecodeError(
            "expected JSON, found a zip archive with no conversations.json", "$", 0, 1
        )
        raise error._advise("unpack it first")
    # The export's own files are the outermost. Any below them is an upload of the same name.
    depth = min(member.filename.count("/") for *_, member in numbered)
    ordered = (member for *_, member in sorted(numbered, key=lambda entry: entry[:2]))
    return [member for member in ordered if member.filename.count("/") == depth]


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    # Python expands the other methods with no bound on a step's output.
    is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & 1 or not is_plain:
        reason = (
            f"expected {member.filename} stored or deflated, found it encrypted or packed otherwise"
        )
        raise FormatError(reason, "$")._advise("unpack it first")
    with archive.open(member) as file:
        while chunk := file.read(_STEP):
            yield chunk


def _items(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """What is between the array's brackets, or nothing if that is blank."""
    held, is_open = b"", False
    for chunk in _content(archive, member):
        if not is_open:
            chunk, is_open = chunk.lstrip(b"\xef\xbb\xbf" + _SPACE), True
            if not chunk.startswith(b"["):
                break
            chunk = chunk[1:].lstrip(_SPACE)
        # The closing bracket may be in the last chunk but one.
        if held and len(chunk) == _STEP:
            yield held
            held = b""
        held += chunk
    else:
        if (held := held.rstrip(_SPACE)).endswith(b"]"):
            yield from filter(None, [held[:-1]])
            return
    raise FormatError(f"expected an array of conversations in {member.filename}", "$")
