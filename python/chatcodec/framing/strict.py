"""Walks lines, items and members, and raises at the first damage between them."""

from collections.abc import Iterator
from functools import partial

from chatcodec._syntax import each_item, each_key, unexpected
from chatcodec.errors import DecodeError, Report
from chatcodec.framing.damage import is_cut_off, syntax_error
from chatcodec.framing.layout import first_bytes, is_conversation
from chatcodec.framing.scanner import Block, Ending, Piece, ReadRun, Run, Scanner


def without_torn_end(last_line: Piece) -> tuple[Piece, Piece | None]:
    """Split an unterminated last line into what is whole, and what an interrupted write left."""
    data = last_line.data
    text = data.rstrip(b"\0")
    if data.lstrip()[:1] in (b"{", b"[", b"\0") and is_cut_off(data):
        return last_line._replace(data=b""), last_line
    if text != data and syntax_error(text) is None:
        zeros = Piece(data[len(text) :], last_line.line, last_line.offset + len(text))
        return last_line._replace(data=text), zeros
    return last_line, None


def report_torn(piece: Piece, report: Report) -> None:
    cause = DecodeError("it is incomplete and has no new line", None, piece.offset, piece.line)
    report(cause, f"skipped a torn last line of {len(piece.data)} bytes")


class StrictWalk:
    """Yields pieces without validating them: whoever decodes one finds the damage inside it."""

    def __init__(self, scanner: Scanner, report: Report) -> None:
        self.scanner = scanner
        self.report = report
        # If set, pieces are decoded in bulk as `Run`s, until it first declines.
        self.read_run: ReadRun | None = None
        # If set, pieces come as `Block`s of about this size wherever they can.
        self.block_bytes = 0

    def lines(self, named_lines: bool) -> Iterator[Piece]:
        scanner = self.scanner
        is_first = True
        while scanner.peek():
            if run := self._run(lines=True) or self._block(lines=True):
                yield run
                is_first = False
                continue
            if plain_lines := not self.block_bytes and scanner.take_plain_lines():
                yield from plain_lines
                is_first = False
                continue
            size = scanner.line_size()
            if scanner.look(1, size):
                yield scanner.take(size if self._ends_on_its_line(size) else self._size(size))
                is_first = False
                continue
            line = scanner.take(size)
            whole, torn = without_torn_end(line)
            if is_first and not whole.data and not (named_lines and _starts_a_line(line)):
                whole, torn = line, None
            if whole.data:
                yield whole
            if torn is not None:
                report_torn(torn, self.report)

    def items(self, path: str) -> Iterator[Piece]:
        index = 0
        for _ in each_item(self.scanner, partial(self.scanner.error, path=path)):
            if run := self._run(lines=False):
                yield run
                index += len(run.values)
            elif block := self._block(lines=False):
                yield block
                index += block.length
            else:
                yield self.value(f"{path}[{index}]")
                index += 1

    def members(self) -> Iterator[str]:
        """Stop at each value of the object that starts here. The caller takes the value."""
        error = partial(self.scanner.error, path="$")
        return each_key(self.scanner, error, lambda: self.value("$").decoded("$"))

    def value(self, path: str) -> Piece:
        self.scanner.peek()
        ending, size = self.scanner.measure()
        if ending is Ending.WHOLE:
            return self.scanner.take(size)
        # The decoder words the error. It needs to see what stopped the scan, up to a new line.
        self.scanner.look(size + 4096)
        piece = self.scanner.take(size + 4096)
        error = syntax_error(piece.data) or DecodeError("expected more, found the end of the input")
        raise piece.locate(error, path)

    def end(self) -> Iterator[Piece]:
        """What comes after the document, which must be nothing."""
        if self.scanner.peek():
            raise unexpected(
                self.scanner, "the end of the input", partial(self.scanner.error, path="$")
            )
        return iter(())

    def _run(self, lines: bool) -> Run | None:
        if self.read_run is None:
            return None
        self.scanner.peek()
        if (run := self.scanner.take_run(self.read_run, lines)) is None:
            self.read_run = None
        return run

    def _block(self, lines: bool) -> Block | None:
        if not self.block_bytes:
            return None
        self.scanner.peek()
        return self.scanner.take_block(lines, self.block_bytes)

    def _ends_on_its_line(self, size: int) -> bool:
        return self.scanner.look(1, size - 1) == b"}" or (
            size > 1 and self.scanner.look(2, size - 2) == b"}\r"
        )

    def _size(self, line_size: int) -> int:
        """The size of a value that is indented over several lines, or else of the one line."""
        ending, size = self.scanner.measure()
        if ending is Ending.WHOLE:
            return max(size, line_size)
        if self.scanner.look(line_size).strip() not in (b"{", b"["):
            return line_size
        return len(self.scanner.look(size + 4096))


def _starts_a_line(piece: Piece) -> bool:
    """Whether a file's only line could be a message. A cut-off array or envelope is not torn."""
    return not piece.data.startswith(b"[") and not is_conversation(first_bytes(piece.data))
