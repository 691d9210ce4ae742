"""`chatcodec check`."""

import shutil
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from os.path import isfile

from chatcodec.cli.errors import BAD_INPUT, EXPECTED_ERRORS, FOUND_SOMETHING, complain, describe
from chatcodec.cli.findings import Finding, Inspection
from chatcodec.cli.folders import Files
from chatcodec.cli.options import add_reading_options, reading_options
from chatcodec.cli.terminal import Terminal, counted, print_json
from chatcodec.declarations import TRAINING_FORMATS
from chatcodec.files.names import File, is_path, name_of
from chatcodec.files.sources import checked_stream

EXAMPLES = """\
examples:
  chatcodec check chat.json
  chatcodec check train.jsonl --for openai-chat
  chatcodec check data/*.jsonl.gz --json

The exit status is 1 if there are problems, and 2 if a file cannot be read at all.
'chatcodec convert' mends problems with --recover, --repair and --trainable."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="histories, data sets or folders")
    parser.add_argument(
        "--for",
        dest="target",
        choices=TRAINING_FORMATS,
        metavar="FORMAT",
        help=f"also find what fine-tuning would refuse: {', '.join(TRAINING_FORMATS)}",
    )
    parser.add_argument("--json", action="store_true", help="print the problems as a JSON array")
    add_reading_options(parser, recover=False)


def run(arguments: Namespace) -> int:
    terminal, status = Terminal(sys.stdout), 0
    listed, checked = [], 0
    options = reading_options(arguments)
    files = Files(arguments.files, options)
    for file, _ in files.histories():
        name, count = name_of(file), 0
        checked += 1
        try:
            with _rereadable(file) as path:
                inspection = Inspection(path, name, options, arguments.target)
                for finding in inspection.findings():
                    count += 1
                    if arguments.json:
                        listed.append({"file": name} | finding._asdict())
                    else:
                        _print(terminal, name, finding)
        except BrokenPipeError:
            raise
        except EXPECTED_ERRORS as error:
            complain(describe(error))
            status = BAD_INPUT
            continue
        status = max(status, FOUND_SOMETHING if count else 0)
        if not arguments.json:
            verdict = (counted(count, "problem"), "bold red") if count else ("ok", "bold green")
            conversations = counted(inspection.conversations, "conversation")
            size = f" ({conversations}, {counted(inspection.messages, 'message')})"
            terminal.line(f"{name}: ", verdict, (size, "dim"))
    if not checked:
        raise ValueError("expected at least one history, found none in the folder")
    if arguments.json:
        print_json(listed)
    return status


def _print(terminal: Terminal, name: str, finding: Finding) -> None:
    place = name if finding.line is None else f"{name}:{finding.line}"
    terminal.line(
        (f"{place}: ", "bold"),
        (f"{finding.path}: ", "cyan"),
        (finding.kind, "red"),
        f": {finding.reason}",
    )


@contextmanager
def _rereadable(file: File) -> Iterator[File]:
    """Damage takes a second pass, which a pipe does not allow."""
    if is_path(file) and isfile(file):
        yield file
        return
    with tempfile.TemporaryFile() as copy:
        with (
            open(file, "rb") if is_path(file) else nullcontext(checked_stream(file, "read")) as pipe
        ):
            shutil.copyfileobj(pipe, copy)
        yield copy
