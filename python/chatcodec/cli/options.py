"""The arguments that several commands share."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence

from chatcodec.declarations import FORMATS
from chatcodec.files.inputs import ReadOptions
from chatcodec.files.names import File


def add_reading_options(parser: ArgumentParser, recover: bool = True) -> None:
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--from",
        dest="format",
        choices=("auto", *FORMATS),
        default="auto",
        metavar="FORMAT",
        help="the input's format, if it is not to be detected",
    )
    group.add_argument("--key", help="the key that holds the messages in an application's state")
    parser.set_defaults(recover=False)
    if recover:
        group.add_argument(
            "--recover", action="store_true", help="skip damage, with a warning for each place"
        )


def reading_options(arguments: Namespace) -> ReadOptions:
    return ReadOptions(arguments.format, arguments.key, arguments.recover)


def input_files(names: Sequence[str]) -> list[File]:
    if names.count("-") > 1:
        raise ValueError("standard input can be read only once")
    return [sys.stdin.buffer if name == "-" else name for name in names]


def at_least(smallest: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < smallest:
            raise ArgumentTypeError(f"expected a whole number from {smallest} up")
        return int(text)

    return whole_number
