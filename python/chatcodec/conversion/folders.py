"""Lists the files under a folder, and checks which of them are histories."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from chatcodec.conversion.inputs import Input, ReadOptions, open_input
from chatcodec.errors import DecodeError, FormatError, RecoveryWarning
from chatcodec.files.names import File, is_path

# Takes a file's name, and why it is left out.
Skip = Callable[[str, Exception], None]


class Listed(NamedTuple):
    file: File
    # Whether it was found in a folder, and not asked for by name.
    is_found: bool = False


def files_among(inputs: Iterable[File], skip: Skip) -> list[Listed]:
    """The inputs, with each folder's files in its place, in the order of their paths."""
    listed = []
    for given in inputs:
        if is_path(given) and os.path.isdir(given):
            listed += [Listed(path, True) for path in _files_under(os.fsdecode(given), skip)]
        else:
            listed.append(Listed(given))
    return listed


def size_on_disk(file: File) -> int | None:
    """The file's size, or `None` for a stream or a path that cannot be read."""
    with suppress(OSError):
        if is_path(file) and os.path.isfile(file):
            return os.path.getsize(file)
    return None


def refuse_other_files(source: Input) -> None:
    """Raise for what is plainly no history, which is then never read to its end."""
    if not source.may_be_history:
        raise FormatError("expected JSON or Parquet, found other data")


def check_is_history(file: File, options: ReadOptions) -> None:
    """Raise unless the file has a conversation in it, even a damaged one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecoveryWarning)
        with open_input(file, options) as source:
            refuse_other_files(source)
            try:
                if source.layout != "transcript":
                    next(source.conversations(), None)
            except DecodeError as error:
                if not _can_be_recovered(file, options):
                    raise error from None


def _can_be_recovered(file: File, options: ReadOptions) -> bool:
    with suppress(DecodeError), open_input(file, options._replace(recover=True)) as source:
        return bool(next(source.conversations(), None))
    return False


def _files_under(folder: str, skip: Skip) -> Iterator[str]:
    def unreadable(error: OSError) -> None:
        if error.filename == folder:
            raise error
        skip(error.filename, error)

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        # A conversion keeps its finished shards in such a folder.
        folders[:] = sorted(name for name in folders if not name.endswith((".git", ".shards")))
        for path in (os.path.join(parent, name) for name in sorted([*names, *folders])):
            if os.path.isfile(path):
                yield path
            elif os.path.islink(path) or not os.path.isdir(path):
                skip(
                    path,
                    FormatError("expected a file, found a pipe, a device or a link to no file"),
                )
