"""Errors and warnings as single lines on standard error."""

import re
import sys

from chatcodec.cli.terminal import Terminal
from chatcodec.errors import ChatCodecError
from chatcodec.files.inputs import current_input

FOUND_SOMETHING = 1
BAD_INPUT = 2

EXPECTED_ERRORS = (ChatCodecError, OSError, ValueError, ImportError, MemoryError)

# The options that replace Python arguments in an error's advice.
_OPTIONS = {
    "recover=True": "--recover",
    "format=": "--from",
    "key=": "--key",
    "file_root": "--file-root",
}
_OPTION = re.compile("|".join(_OPTIONS))


def in_options(text: str) -> str:
    return _OPTION.sub(lambda found: _OPTIONS[found[0]], text)


def describe(error: BaseException) -> str:
    """The file, the cause and the place."""
    filename = getattr(error, "filename", None)
    return f"{filename}: {_cause_of(error)}" if filename else _cause_of(error)


def _cause_of(error: BaseException) -> str:
    return getattr(error, "strerror", None) or in_options(str(error)) or type(error).__name__


def complain(text: str) -> None:
    Terminal(sys.stderr).line(("chatcodec: ", "bold red"), text)


def show_skipped(name: str, error: Exception) -> None:
    Terminal(sys.stderr).line(("chatcodec: skipped ", "bold yellow"), f"{name}: {_cause_of(error)}")


def show_warning(message: Warning | str, *origin: object, **details: object) -> None:
    name = current_input.get()
    text = f"{name}: {message}" if name else str(message)
    Terminal(sys.stderr).line(("chatcodec: warning: ", "bold yellow"), text)
