"""`chatcodec show`."""

import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterable
from itertools import chain

from chatcodec.cli.options import add_reading_options, at_least, input_files, reading_options
from chatcodec.cli.terminal import Terminal, counted
from chatcodec.cli.transcript import show_message
from chatcodec.files import tail
from chatcodec.files.inputs import errors_from, open_input
from chatcodec.message import Message

EXAMPLES = """\
examples:
  chatcodec show chat.json
  chatcodec show agent.jsonl --last 10
  FORCE_COLOR=1 chatcodec show train.jsonl.gz | less -R"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a history or a data set")
    parser.add_argument(
        "-n",
        "--last",
        type=at_least(0),
        metavar="N",
        help="only each conversation's last N messages",
    )
    add_reading_options(parser)


def run(arguments: Namespace) -> int:
    terminal, last = Terminal(sys.stdout), arguments.last
    [file] = input_files([arguments.file])
    with open_input(file, reading_options(arguments)) as source:
        is_long_log = source.is_large and source.is_plain_file and source.layout == "lines"
        if source.is_data_set:
            for index, conversation in enumerate(source.conversations()):
                size = counted(len(conversation), "message")
                terminal.line((f"=== conversation {index} ({size}) ===", "bold"))
                terminal.line()
                _show(terminal, enumerate(conversation), last)
        elif last is not None and is_long_log:
            # Only the end is read, so these are counted from it.
            with errors_from(source.name):
                newest = tail(file, last, format=arguments.format, recover=arguments.recover)
            _show(terminal, enumerate(newest, -len(newest)), None)
        else:
            _show(terminal, enumerate(chain.from_iterable(source.batches())), last)
    return 0


def _show(terminal: Terminal, messages: Iterable[tuple[int, Message]], last: int | None) -> None:
    for index, message in messages if last is None else deque(messages, min(last, sys.maxsize)):
        show_message(terminal, index, message)
        terminal.line()
