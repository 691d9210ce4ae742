"""Text for people: styled by `rich` on a terminal that has it, and otherwise plain.

Everything passes through `printable`, so nothing from a file can steer the terminal.
"""

import codecs
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import IO, Any, TextIO, cast

from chatcodec.errors import printable

# Text, or text and its style.
Span = str | tuple[str, str]

_BEYOND_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_BAR_WIDTH = 24
_NARROWEST = 20
# That of a progress bar that is being shown. What it prints goes above the bar, and not over it.
_bar_consoles: list[Any] = []


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_json(value: object) -> None:
    # All ASCII, so that it is safe on a terminal and the same in every locale.
    print(json.dumps(value, indent=2).replace("\x7f", "\\u007f"))


def json_output() -> IO[bytes]:
    """Standard output, for JSON in UTF-8."""
    return (
        cast(IO[bytes], _EscapedJson(sys.stdout.buffer))
        if sys.stdout.isatty()
        else sys.stdout.buffer
    )


class _EscapedJson(io.RawIOBase):
    """JSON need not escape all that a terminal acts on. With these escapes it means the same."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._decoder = stream, codecs.getincrementaldecoder("utf-8")()

    def write(self, data: Any) -> int:
        text = _BEYOND_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", self._decoder.decode(data))
        self._stream.write(text.encode())
        return len(data)


class Terminal:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._console: Any = None
        if stream is sys.stderr and _bar_consoles:
            self._console = _bar_consoles[-1]
        elif (stream.isatty() or os.environ.get("FORCE_COLOR")) and find_spec("rich"):
            from rich.console import Console

            self._console = Console(file=stream)

    @property
    def is_styled(self) -> bool:
        return self._console is not None

    def line(self, *spans: Span) -> None:
        if self._console is None:
            self._stream.write(printable("".join(map(_text_of, spans))) + "\n")
        else:
            self._console.print(_styled(spans), soft_wrap=True)

    def block(self, text: str, style: str = "", margin: str = "  ") -> None:
        """Lines behind a margin, so that none can pass for a heading. Wrapped on a terminal."""
        for line in text.replace("\r\n", "\n").split("\n"):
            if self._console is None or not line:
                self.line((margin + line if line else margin.rstrip(), style))
                continue
            width = max(self._console.width - len(margin), _NARROWEST)
            for piece in _styled([line]).wrap(self._console, width, tab_size=4):
                self.line((margin + piece.plain.rstrip(), style))

    def table(
        self, heading: Sequence[str], rows: Sequence[Sequence[str]], bars: Sequence[float] = ()
    ) -> None:
        """Names on the left, figures on the right, and a bar for each row if there are sizes."""
        cells = [[printable(cell) for cell in row] for row in (heading, *rows)]
        widths = [max(map(self._width, column)) for column in zip(*cells, strict=True)]
        longest_bar = _BAR_WIDTH
        if self._console is not None:
            longest_bar = max(
                min(longest_bar, self._console.width - sum(widths) - 2 * len(widths)), 4
            )
        largest = max(bars, default=0)
        self.line((self._aligned(cells[0], widths), "bold"))
        for index, row in enumerate(cells[1:]):
            spans: list[Span] = [self._aligned(row, widths)]
            if largest and bars[index]:
                length = max(round(longest_bar * bars[index] / largest), 1)
                spans += ["  ", (self._bar_cell() * length, "cyan")]
            self.line(*spans)

    def _aligned(self, row: list[str], widths: list[int]) -> str:
        gaps = [" " * (width - self._width(cell)) for cell, width in zip(row, widths, strict=True)]
        figures = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        return "  ".join([row[0] + gaps[0], *figures]).rstrip()

    def _width(self, text: str) -> int:
        return len(text) if self._console is None else int(_styled([text]).cell_len)

    def _bar_cell(self) -> str:
        return "#" if self._console is None or self._console.options.ascii_only else "■"


@contextmanager
def progress_bar(label: str, hidden: bool) -> Iterator[Callable[[int, int | None], None] | None]:
    """Takes the bytes done and their total. `None` unless standard error is a terminal."""
    if hidden or not sys.stderr.isatty():
        yield None
    elif find_spec("rich"):
        from rich import progress
        from rich.console import Console

        columns = (
            progress.TextColumn(label),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.DownloadColumn(),
            progress.TimeRemainingColumn(),
        )
        console = Console(stderr=True)
        with progress.Progress(
            *columns, console=console, transient=True, redirect_stdout=False
        ) as bar:
            task = bar.add_task(label, total=None)
            _bar_consoles.append(console)
            try:
                yield lambda done, total: bar.update(task, completed=done, total=total)
            finally:
                _bar_consoles.pop()
    else:

        def draw(done: int, total: int | None) -> None:
            share = min(done / total, 1) if total else 0
            bar = f"[{'#' * round(share * _BAR_WIDTH):{_BAR_WIDTH}}] {share:4.0%} " if total else ""
            print(f"\r{label} {bar}{done / 1e6:,.1f} MB", end="", file=sys.stderr, flush=True)

        try:
            yield draw
        finally:
            print("\r" + " " * (len(label) + _BAR_WIDTH + 24), end="\r", file=sys.stderr)


def _text_of(span: Span) -> str:
    return span if isinstance(span, str) else span[0]


def _styled(spans: Sequence[Span]) -> Any:
    from rich.text import Text

    pairs = ((span, "") if isinstance(span, str) else span for span in spans)
    return Text.assemble(*((printable(text), style) for text, style in pairs))
