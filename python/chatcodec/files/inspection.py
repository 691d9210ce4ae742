"""What `append` must know about a file before it adds to it: how it ends, and its format."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

from chatcodec.codec.batches import read_pieces
from chatcodec.codec.logs import transcript_format
from chatcodec.errors import DecodeError, FormatError
from chatcodec.files.compression import MAGIC_BYTES, compression_of
from chatcodec.files.ends import SAMPLE_BYTES, first_lines, lines_backward, lines_forward
from chatcodec.files.line_formats import (
    LINES,
    are_ours,
    decisive_batch,
    is_ambiguous,
    reads_as_stored,
)
from chatcodec.files.names import Compression
from chatcodec.files.sources import Source
from chatcodec.formats.table import writer_named
from chatcodec.framing import Piece, Scanner
from chatcodec.framing.damage import refuse_other_kinds
from chatcodec.framing.encodings import BOM, wide_encoding
from chatcodec.framing.layout import first_bytes, is_conversation
from chatcodec.framing.strict import StrictWalk, without_torn_end


class Contents(NamedTuple):
    """What `inspect` found. `forward()` and `backward()` give all the whole lines.

    `sample` has lines from both ends. `is_ours` says that chatcodec wrote the last in its own
    format.
    """

    sample: Sequence[Piece] = ()
    is_ours: bool = False
    needs_new_line: bool = False
    torn: Piece | None = None
    compression: Compression | None = None
    forward: Callable[[], Iterator[Piece]] = ().__iter__
    backward: Callable[[], Iterator[Piece]] = ().__iter__

    def decisive_lines(self) -> Sequence[Piece]:
        """Lines that decide the format: the sample, or a batch found by reading from the start."""
        if self.is_ours or self.compression:
            return self.sample
        if not reads_as_stored(self.sample):
            # After an error, the pass from the start settles it or names the line.
            with suppress(DecodeError):
                if not is_ambiguous(read_pieces(LINES, self.sample, "auto"), self.sample):
                    return self.sample
        with _advising():
            return decisive_batch(self.forward())


def inspect(source: Source, size: int) -> Contents:
    """Look at a file that is not empty. Raises if it is not JSON Lines of messages."""
    head = source.read_at(0, min(size, SAMPLE_BYTES))
    with _advising():
        if compression := compression_of(head[:MAGIC_BYTES]):
            return _inspect_compressed(source)._replace(compression=compression)
        return _inspect_plain(source, size, head)


@contextmanager
def _advising() -> Iterator[None]:
    try:
        yield
    except DecodeError as error:
        if not error._advice:
            error._advise(
                "append needs JSON Lines of messages: load the file, with recover=True if it "
                "is damaged, and save it as .jsonl"
            )
        raise


def _inspect_plain(source: Source, size: int, head: bytes) -> Contents:
    _refuse_other_layouts(head)
    backward = lines_backward(source, size)
    last, torn = without_torn_end(next(backward))
    end = size if torn is None else torn.offset
    sample = _sample(last, backward)
    if torn is not None and not sample and not source.named_lines:
        raise DecodeError("expected a whole line, found the end of the file", "$", size, 1)
    sample = [*first_lines(head, sample[0].offset if sample else 0), *sample]
    return Contents(
        sample,
        are_ours(sample),
        bool(last.data),
        torn,
        forward=lambda: lines_forward(source, end),
        backward=lambda: (line for line in lines_backward(source, end) if line.data.strip()),
    )


def _inspect_compressed(source: Source) -> Contents:
    """Only a pass over all of it can tell that a compressed file is whole."""
    last_byte = deque([b"\n"], maxlen=1)

    def watched() -> Iterator[bytes]:
        for chunk in source.chunks():
            last_byte.extend((chunk[-1:],) if chunk else ())
            yield chunk

    def refuse_torn(cause: DecodeError, action: str) -> None:
        reason = "expected a whole last line in a compressed file, found a torn one"
        raise DecodeError(reason, None, cause.offset, cause.line)

    def forward() -> Iterator[Piece]:
        return StrictWalk(Scanner(watched()), refuse_torn).lines(True)

    _refuse_other_layouts(Scanner(source.decompressed_chunks()).look(SAMPLE_BYTES))
    sample = decisive_batch(lines := forward())
    deque(lines, maxlen=0)
    held = cache(lambda: list(forward()))
    return Contents(
        sample,
        are_ours(sample),
        last_byte[0] != b"\n",
        forward=forward,
        backward=lambda: reversed(held()),
    )


def _refuse_other_layouts(head: bytes) -> None:
    if transcript := transcript_format(head, "auto"):
        writer_named(transcript)
    found = None
    text = head.removeprefix(BOM).lstrip()
    if encoding := wide_encoding(head):
        found = f"{encoding[:6].upper()} text"
    elif text.startswith(b"["):
        found = "an array"
    elif text.startswith(b"{") and is_conversation(first_bytes(text)):
        found = "an object that holds a conversation"
    elif text.partition(b"\n")[0].rstrip() == b"{" and b"\n" in text:
        found = "indented JSON"
    if found:
        raise FormatError(f"expected JSON Lines of messages in UTF-8, found {found}", "$", 0, 1)
    refuse_other_kinds(head)


def _sample(last: Piece, backward: Iterator[Piece]) -> list[Piece]:
    """The last whole line, and the lines within `SAMPLE_BYTES` before it."""
    lines = [last] if last.data.strip() else []
    for line in backward:
        if lines and lines[0].offset - line.offset > SAMPLE_BYTES:
            break
        if line.data.strip():
            lines.append(line)
    return lines[::-1]
