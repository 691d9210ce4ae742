"""`chatcodec diff`."""

import sys
from argparse import ArgumentParser, Namespace
from itertools import zip_longest

from chatcodec.cli.differences import Difference, differences
from chatcodec.cli.errors import FOUND_SOMETHING
from chatcodec.cli.options import add_reading_options, input_files, reading_options
from chatcodec.cli.terminal import Terminal, counted
from chatcodec.files.inputs import open_input
from chatcodec.history import MessageList

EXAMPLES = """\
examples:
  chatcodec diff before.json after.json
  chatcodec diff train.jsonl train.parquet

The files may be in different formats. The exit status is 1 if anything differs."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a history or a data set")
    parser.add_argument("b", metavar="B", help="the one to compare it with")
    add_reading_options(parser)


def run(arguments: Namespace) -> int:
    terminal, options = Terminal(sys.stdout), reading_options(arguments)
    file_a, file_b = input_files([arguments.a, arguments.b])
    count = 0
    with open_input(file_a, options) as a, open_input(file_b, options) as b:
        for index, (old, new) in enumerate(zip_longest(a.conversations(), b.conversations())):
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


def _between(old: MessageList | None, new: MessageList | None) -> list[Difference]:
    if old is not None and new is not None:
        return list(differences(old, new))
    side = "A" if new is None else "B"
    return [Difference(f"only in {side}, with {counted(len(old or new or ()), 'message')}", [])]
