"""Reads the command line, runs a command, and turns every failure into one line and a status."""

import argparse
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

from chatcodec import __version__
from chatcodec.cli.errors import BAD_INPUT, EXPECTED_ERRORS, complain, describe, show_warning
from chatcodec.errors import RecoveryWarning

# What a shell reports for a program that these signals ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141
_TERMINATED = 143

_COMMANDS = {
    "convert": "rewrite a history or a data set in another format",
    "check": "find damage, and tool calls that do not pair up",
    "show": "print a readable transcript",
    "grep": "search the text of messages, calls and results",
    "stats": "count messages, tools, tokens and cost",
    "diff": "show what differs between two files, ignoring ids",
    "bench": "time loading and saving beside other JSON libraries",
}
_EXAMPLES = """\
examples:
  chatcodec show chat.json --last 10
  chatcodec convert sharegpt.json -o train.jsonl --to openai-chat
  chatcodec check train.jsonl
  chatcodec grep -i timeout ~/.claude/projects

Files may be in any format, compressed, in folders, or - for standard input."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message}; see '{self.prog} --help'")
        sys.exit(BAD_INPUT)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    _replace_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        argv = sys.argv[1:] if argv is None else argv
        arguments = _parser(argv).parse_args(argv)
        with warnings.catch_warnings(), _handling(signal.SIGTERM, _terminate):
            warnings.simplefilter("always", RecoveryWarning)
            warnings.showwarning = show_warning
            status: int = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        _drop_output()
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except EXPECTED_ERRORS as error:
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        complain(describe(error))
    return BAD_INPUT


def _parser(argv: Container[str] = _COMMANDS) -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser(
        prog="chatcodec",
        description="Convert, check and read LLM conversations.",
        epilog=_EXAMPLES,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"chatcodec {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        if name not in argv:
            # Importing every command would take longer than many runs do.
            commands.add_parser(name, help=summary)
            continue
        module = import_module(f"chatcodec.cli.{name}")
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=module.EXAMPLES,
            formatter_class=layout,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _replace_closed_streams() -> None:
    """A daemon or a scheduler may start the command without them."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115


@contextmanager
def _handling(number: signal.Signals, handler: Any) -> Iterator[None]:
    """Set a signal's handler for a while, if this thread may."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


def _terminate(*signal_and_frame: object) -> NoReturn:
    """Unwind, so that a job that is stopped leaves no half-written file."""
    sys.exit(_TERMINATED)


def _drop_output() -> None:
    """Python would try again to flush it on the way out, and complain."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
