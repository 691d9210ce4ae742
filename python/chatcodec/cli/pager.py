"""Sends output that is longer than the screen through the user's pager."""

import io
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TextIO, cast


@contextmanager
def paged() -> Iterator[TextIO]:
    """Standard output. `PAGER` names the program, and turns paging off if it is empty."""
    is_interactive = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    # With no keyboard, as in a script that was given a terminal, `less` would wait for good.
    default = "less" if sys.stdin.isatty() else ""
    command = shlex.split(os.environ.get("PAGER", default)) if is_interactive else []
    if not command or not shutil.which(command[0]):
        yield sys.stdout
        return
    pager = _Pager(command)
    try:
        yield cast(TextIO, pager)
    except _Quit:
        pass
    finally:
        pager.finish()


class _Quit(Exception):
    """The user left the pager before the end."""


class _Pager(io.TextIOBase):
    """Holds text back until it fills the screen, and only then starts the program."""

    def __init__(self, command: list[str]) -> None:
        self._command, self._held = command, io.StringIO()
        self._rows_left = shutil.get_terminal_size().lines
        self._process: subprocess.Popen[str] | None = None

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return sys.stdout.encoding

    def isatty(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if self._process is None:
            self._held.write(text)
            self._rows_left -= text.count("\n")
            if self._rows_left > 0:
                return len(text)
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                encoding=self.encoding,
                errors="backslashreplace",
                # As git does: show colours, and leave the text on the screen.
                env={"LESS": "FRX"} | dict(os.environ),
            )
            text = self._held.getvalue()
        try:
            return cast(IO[str], self._process.stdin).write(text)
        except BrokenPipeError:
            raise _Quit from None

    def finish(self) -> None:
        if self._process is None:
            sys.stdout.write(self._held.getvalue())
            return
        with suppress(BrokenPipeError):
            cast(IO[str], self._process.stdin).close()
        while self._process.returncode is None:
            # Ctrl-C is the pager's own key, and leaving now would leave it the terminal.
            with suppress(KeyboardInterrupt):
                self._process.wait()
