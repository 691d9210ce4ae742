"""What a file's name says about it."""

import os
from typing import IO, Literal, TypeAlias, TypeGuard

from chatcodec.message.media_files import StrPath

File: TypeAlias = StrPath | IO[bytes]
Compression: TypeAlias = Literal["gzip", "zstd"]

_COMPRESSIONS: dict[str, Compression] = {".gz": "gzip", ".zst": "zstd"}


def is_path(file: object) -> TypeGuard[StrPath]:
    return isinstance(file, str | bytes | os.PathLike)


def name_of(file: File) -> str:
    """The path, or an open file's name, or nothing."""
    name = file if is_path(file) else getattr(file, "name", None)
    return os.fsdecode(name) if is_path(name) else ""


def names_lines(file: File) -> bool:
    stem, suffix = os.path.splitext(name_of(file).lower())
    return (stem if suffix in _COMPRESSIONS else stem + suffix).endswith((".jsonl", ".ndjson"))


def named_compression(file: File) -> Compression | None:
    return _COMPRESSIONS.get(os.path.splitext(name_of(file))[1].lower())
