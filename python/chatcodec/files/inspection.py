"""What `append` must know about a file before it adds to it: how it ends, and its format."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from chatcodec._twin import twin
from chatcodec.codec.batches import batched, read_pieces
from chatcodec.codec.detection import read_document
from chatcodec.errors import DecodeError, FormatError
from chatcodec.files.compression import MAGIC_BYTES, compression_of
from chatcodec.files.ends import blocks_forward, lines_backward
from chatcodec.files.names import Compression
from chatcodec.files.sources import Source
from chatcodec.framing import Frame, Piece, Scanner
from chatcodec.framing.damage import refuse_other_kinds, stay_silent
from chatcodec.framing.encodings import BOM, wide_encoding
from chatcodec.framing.layout import first_bytes, is_conversation
from chatcodec.framing.strict import StrictWalk, without_torn_end
from chatcodec.message import Message

_SAMPLE_BYTES = 4 * 1024
_LINES = Frame("lines")


class Contents(NamedTuple):
    """`sample` has lines that show the format; `is_ours` says that chatcodec wrote the last."""

    sample: Sequence[Piece] = ()
    is_ours: bool = False
    needs_new_line: bool = False
    torn: Piece | None = None
    compression: Compression | None = None


def inspect(source: Source, size: int) -> Contents:
    """Look at a file that is not empty. Raises if it is not JSON Lines of messages."""
    head = source.read_at(0, min(size, _SAMPLE_BYTES))
    try:
        if compression := compression_of(head[:MAGIC_BYTES]):
            return _inspect_compressed(source)._replace(compression=compression)
        return _inspect_plain(source, size, head)
    except DecodeError as error:
        if not error._advice:
            error._advise(
                "append needs JSON Lines of messages: load the file, with recover=True if it "
                "is damaged, and save it as .jsonl"
            )
        raise


def reads_as_stored(lines: Sequence[Piece]) -> bool:
    return _stored_messages(lines) is not None


def format_of(lines: Sequence[Piece]) -> str:
    return read_document(_LINES.value(lines), "auto").format


def _inspect_plain(source: Source, size: int, head: bytes) -> Contents:
    _refuse_other_layouts(head)
    backward = lines_backward(source, size)
    last, torn = without_torn_end(next(backward))
    end = size if torn is None else torn.offset
    sample = _sample(last, backward)
    if torn is not None and not sample and not source.named_lines:
        raise DecodeError("expected a whole line, found the end of the file", "$", size, 1)
    first_lines = (
        head.removeprefix(BOM).split(b"\n")[:-1] if sample and sample[0].offset > len(head) else ()
    )
    sample = [*(Piece(line, None, 0) for line in first_lines if line.strip()), *sample]
    is_ours = _are_ours(sample)
    telling = sample if is_ours else _telling_lines(source, end, sample)
    return Contents(telling, is_ours, bool(last.data), torn)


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

    _refuse_other_layouts(Scanner(source.decompressed_chunks()).look(_SAMPLE_BYTES))
    sample = _telling_batch(
        StrictWalk(Scanner(watched()), refuse_torn).lines(True), to_the_end=True
    )
    return Contents(sample, _are_ours(sample), last_byte[0] != b"\n")


def _refuse_other_layouts(head: bytes) -> None:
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
    """The last whole line, and those before it that are near."""
    lines = [last] if last.data.strip() else []
    for line in backward:
        if lines and lines[0].offset - line.offset > _SAMPLE_BYTES:
            break
        if line.data.strip():
            lines.append(line)
    return lines[::-1]


def _are_ours(lines: Sequence[Piece]) -> bool:
    messages = _stored_messages(lines)
    return bool(messages and messages[-1].to_json() == lines[-1].data.strip())


def _stored_messages(lines: Sequence[Piece]) -> list[Message] | None:
    try:
        messages: list[Message] = twin.decode(_LINES.document(lines), list, False)[0]
    except DecodeError:
        return None
    return messages if len(messages) == len(lines) else None


def _telling_lines(source: Source, end: int, sample: list[Piece]) -> Sequence[Piece]:
    """Plain text messages look the same in many formats, so then the ends prove nothing."""
    if not reads_as_stored(sample):
        try:
            read_pieces(_LINES, sample, "auto")
            return sample
        except DecodeError:
            pass  # The pass from the start settles it, or names the line.
    lines = StrictWalk(Scanner(blocks_forward(source, end)), stay_silent).lines(True)
    return _telling_batch(lines, to_the_end=False)


def _telling_batch(lines: Iterable[Piece], to_the_end: bool) -> Sequence[Piece]:
    """The first batch that is not in the stored format, or else the last."""
    index = 0
    batches = batched(lines)
    for batch, _ in batches:
        if not reads_as_stored(batch):
            read_pieces(_LINES, batch, "auto", first_index=index)
            if to_the_end:
                deque(batches, maxlen=0)
            break
        index += len(batch)
    return batch
