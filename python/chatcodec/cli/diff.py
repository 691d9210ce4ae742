"""`chatcodec diff`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Generator
from contextlib import closing
from itertools import zip_longest

from chatcodec.cli.differences import Difference, differences
from chatcodec.cli.errors import FOUND_SOMETHING
from chatcodec.cli.folders import Files
from chatcodec.cli.options import add_reading_options, input_files, reading_options
from chatcodec.cli.terminal import Terminal, counted
from chatcodec.files.inputs import ReadOptions
from chatcodec.history import MessageList

EXAMPLES = """\
examples:
  chatcodec diff before.json after.json
  chatcodec diff train.jsonl train.parquet

The files may be in different formats. The exit status is 1 if anything differs."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a history, a data set or a folder")
    parser.add_argument("b", metavar="B", help="the one to compare it with")
    add_reading_options(parser)


def run(arguments: Namespace) -> int:
    terminal, options = Terminal(sys.stdout), reading_options(arguments)
    input_files([arguments.a, arguments.b])  # Refuses standard input for both.
    a, b = _Side(arguments.a, options), _Side(arguments.b, options)
    count = 0
    with closing(a.conversations()) as olds, closing(b.conversations()) as news:
        for index, (old, new) in enumerate(zip_longest(olds, news)):
            place = f"conversation {index}: " if a.is_data_set or b.is_data_set else ""
            for heading, changes in _between(old, new):
                if not count:
                    terminal.line((f"--- A: {a.name}", "red"))
                    terminal.line((f"+++ B: {b.name}", "green"))
                count += 1
                terminal.line((place + heading, "bold"))
                for path, before, after in changes:
                    if path != "$":
                        terminal.line((f"  {path}", "cyan"))
                    if before is not None:
                        terminal.line((f"  - {before}", "red"))
                    if after is not None:
                        terminal.line((f"  + {after}", "green"))
    return FOUND_SOMETHING if count else 0


class _Side:
    """A file or a folder. Its name and kind are known once reading has begun."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self._files = Files([name], options)
        self.name, self.is_data_set = name, self._files.has_folder

    def conversations(self) -> Generator[MessageList, None, None]:
        for source in self._files.inputs():
            if not self._files.has_folder:
                self.name, self.is_data_set = source.name, source.is_data_set
            # As in `convert`, a folder's logs that have no message are left out.
            keeps_empty = source.is_data_set or not self._files.has_folder
            yield from (each for each in source.conversations() if each or keeps_empty)


def _between(old: MessageList | None, new: MessageList | None) -> list[Difference]:
    if old is not None and new is not None:
        return list(differences(old, new))
    side = "A" if new is None else "B"
    return [Difference(f"only in {side}, with {counted(len(old or new or ()), 'message')}", [])]
