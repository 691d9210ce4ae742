"""Reads the first and last lines of a file, at a cost that does not depend on its size."""

from collections.abc import Iterator

from chatcodec.errors import LimitError
from chatcodec.files.sources import Source
from chatcodec.framing import MAX_PIECE_BYTES, Piece, Scanner, layout_of
from chatcodec.framing.damage import ignore_damage
from chatcodec.framing.encodings import BOM
from chatcodec.framing.strict import StrictWalk

SAMPLE_BYTES = 4 * 1024

_FIRST_BLOCK = 8 * 1024
_LARGEST_BLOCK = 1024 * 1024


def blocks_forward(source: Source, size: int) -> Iterator[bytes]:
    offset, block = 0, _FIRST_BLOCK
    while offset < size:
        yield source.read_at(offset, min(block, size - offset))
        offset, block = offset + block, min(2 * block, _LARGEST_BLOCK)


def lines_forward(source: Source, size: int) -> Iterator[Piece]:
    return StrictWalk(Scanner(blocks_forward(source, size)), ignore_damage).lines(True)


def first_lines(head: bytes, end: int) -> list[Piece]:
    """The whole lines of a file's first bytes, before the offset `end`."""
    lines = head[:end].removeprefix(BOM).split(b"\n")[:-1]
    return [Piece(line, None, 0) for line in lines if line.strip()]


def starts_as_lines(source: Source, size: int) -> bool:
    scanner = Scanner(blocks_forward(source, size))
    return (
        scanner.peek() in (b"{", b"", b"\0") and layout_of(scanner, source.named_lines) == "lines"
    )


def lines_backward(source: Source, size: int) -> Iterator[Piece]:
    """Each line, last first. It starts with what follows the last new line, even if empty."""
    parts: list[bytes] = []
    end, block, held = size, _FIRST_BLOCK, 0
    while end > 0:
        start = max(end - block, 0)
        data = source.read_at(start, end - start)
        stop = len(data)
        while (found := data.rfind(b"\n", 0, stop)) >= 0:
            yield Piece(b"".join((data[found + 1 : stop], *parts[::-1])), None, start + found + 1)
            parts, stop, held = [], found, 0
        parts.append(data[:stop])
        if (held := held + stop) > MAX_PIECE_BYTES:
            reason = f"a line is larger than {MAX_PIECE_BYTES // 2**20} MiB"
            raise LimitError(reason, None, start)
        end, block = start, min(2 * block, _LARGEST_BLOCK)
    first = b"".join(parts[::-1])
    skipped = len(BOM) if first.startswith(BOM) else 0
    yield Piece(first[skipped:], 1, skipped)
