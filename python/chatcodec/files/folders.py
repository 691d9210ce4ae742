"""Lists the files under a folder, and checks which of them are histories."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from chatcodec.errors import DecodeError, FormatError, RecoveryWarning, printable, warn_caller
from chatcodec.files.inputs import Input, ReadOptions, open_input
from chatcodec.files.names import File, is_path, name_of
from chatcodec.files.origins import is_companion
from chatcodec.files.sinks import TEMPORARY_NAME

# Git's own folder, and the one in which a conversion keeps its finished shards.
_NOT_DATA = re.compile(r"\.git|\..*\.[0-9a-f]{8}\.shards", re.DOTALL)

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
        raise FormatError("expected JSON, Parquet or CSV of conversations, found other data")


def histories_among(listed: Iterable[Listed], options: ReadOptions, skip: Skip) -> Iterator[Listed]:
    """The files that were asked for by name, and those of a folder that are histories."""
    for each in listed:
        try:
            if each.is_found:
                _check_is_history(each.file, options)
        except (DecodeError, OSError) as error:
            if not is_companion(name_of(each.file)):
                skip(name_of(each.file), error)
        else:
            yield each


def warn_skipped(name: str, error: Exception) -> None:
    if isinstance(error, DecodeError) and error._kind != "unread":
        error._advise("")  # No option makes a history of it.
    cause = getattr(error, "strerror", None) or error
    warning = RecoveryWarning(printable(f"skipped {name}, which is no history: {cause}"))
    warn_caller(warning, remember=False)


def _check_is_history(file: File, options: ReadOptions) -> None:
    """Raise unless the file has a conversation in it, even a damaged one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecoveryWarning)
        try:
            with open_input(file, options) as source:
                refuse_other_files(source)
                if source.layout != "transcript":
                    next(source.conversations(), None)
        except DecodeError as error:
            if not _is_faulty_history(file, options, error):
                raise error from None


def _is_faulty_history(file: File, options: ReadOptions, error: DecodeError) -> bool:
    """Whether the error is one for the user to see to, and no sign of another kind of file."""
    if error._kind == "unread":
        return False
    if error._kind == "ambiguous_key":
        return True
    try:
        with open_input(file, options._replace(recover=True)) as source:
            if not source.may_be_history:
                return False
            # Damage may have left no whole message. Recovery then has nothing to read.
            is_damaged = error._kind == "damaged_container" or (
                source.has_messages_in_view and not isinstance(error, FormatError)
            )
            return (is_damaged and not options.recover) or bool(next(source.conversations(), None))
    except DecodeError as second:
        return second._kind == "damaged_container" and not options.recover


def _files_under(folder: str, skip: Skip) -> Iterator[str]:
    def unreadable(error: OSError) -> None:
        if error.filename == folder:
            raise error
        skip(error.filename, error)

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not _NOT_DATA.fullmatch(name))
        for path in (os.path.join(parent, name) for name in sorted([*names, *folders])):
            if not os.path.isdir(path) and TEMPORARY_NAME.fullmatch(os.path.basename(path)):
                skip(path, FormatError("expected a finished file, found an unfinished write"))
            elif os.path.isfile(path):
                yield path
            elif os.path.islink(path) or not os.path.isdir(path):
                skip(
                    path,
                    FormatError("expected a file, found a pipe, a device or a link to no file"),
                )
