"""Goes through a command's files and folders, and names each file of a folder that it skips."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from chatcodec.cli.errors import show_skipped
from chatcodec.cli.options import input_files
from chatcodec.errors import DecodeError
from chatcodec.files.folders import Listed, files_among, histories_among, refuse_other_files
from chatcodec.files.inputs import Input, ReadOptions, open_input
from chatcodec.files.names import name_of
from chatcodec.files.origins import is_companion


class Files:
    def __init__(self, names: Sequence[str], options: ReadOptions) -> None:
        self.skipped: list[str] = []
        self._options = options
        self.listed = files_among(input_files(names), self.skip)

    @property
    def has_folder(self) -> bool:
        return len(self.listed) != 1 or self.listed[0].is_found

    def skip(self, name: str, error: Exception) -> None:
        if not is_companion(name):
            self.skipped.append(name)
            show_skipped(name, error)

    def histories(self) -> Iterator[Listed]:
        """The files, without those of a folder that are no histories. A damaged one stays."""
        return histories_among(self.listed, self._options, self.skip)

    def inputs(self) -> Iterator[Input]:
        """Each of the `histories`, open until the next is asked for."""
        for file, _ in self.histories():
            with open_input(file, self._options) as source:
                yield source

    @contextmanager
    def skipping(self, listed: Listed) -> Iterator[None]:
        """Skip the rest of a folder's file if the block fails to read it."""
        try:
            yield
        except (DecodeError, OSError) as error:
            # An error with no file's name is one of writing the output.
            if not listed.is_found or not (isinstance(error, DecodeError) or error.filename):
                raise
            self.skip(name_of(listed.file), error)

    @contextmanager
    def opened(self, listed: Listed) -> Iterator[Input]:
        with open_input(listed.file, self._options) as source:
            if listed.is_found:
                refuse_other_files(source)
            yield source


@contextmanager
def infrequent_gc() -> Iterator[None]:
    """Collect garbage rarely. A file's objects are all freed together, so it only costs time."""
    previous = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*previous)
