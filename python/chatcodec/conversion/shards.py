"""Cuts inputs into shards of conversations, and converts one. A thread or a worker runs this.

Rust converts the rows of a shard in bulk. Each that it declines, and every other kind of
conversation, goes through `_Converter.convert`, which defines the result.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from itertools import accumulate, groupby, pairwise
from threading import Event
from typing import NamedTuple, TypeVar

from chatcodec._backend import current_backend
from chatcodec.codec.data_sets import Record
from chatcodec.codec.dumps import dumps
from chatcodec.codec.parameters import CONTENT_KEYS
from chatcodec.conversion.outputs import Encoder, Payload, Tally, WriteOptions, transformed
from chatcodec.errors import DecodeError, EncodeError, LossError
from chatcodec.files.inputs import (
    Document,
    Input,
    Item,
    ReadOptions,
    Rows,
    can_skip,
    errors_from,
    read_item,
)
from chatcodec.formats.shared.weights import WEIGHT_IN_JSON
from chatcodec.framing import Piece
from chatcodec.framing.scanner import SPAN, Block
from chatcodec.vocabulary import STORED

_Error = TypeVar("_Error", bound=EncodeError)

# What a conversation takes as objects, beyond its bytes.
_ITEM_OVERHEAD = 200
_CONTENT_KEYS = " ".join(CONTENT_KEYS)


class Shard(NamedTuple):
    """Conversations that follow each other in one input."""

    name: str
    first_index: int  # Within the input.
    first_number: int  # Within the output.
    items: list[Item]
    reading: ReadOptions
    writing: WriteOptions
    keeps_empty: bool = True
    # The input's path, if it has one.
    path: str | None = None


def shards_of(
    source: Input, first_number: int, writing: WriteOptions, most_bytes: int
) -> Iterator[Shard]:
    reading = source.options
    items: list[Item] = []
    index = size = 0
    for item in source.items(block_bytes=most_bytes):
        if isinstance(item, Document) and _may_warn(source, item):
            # A warning in another process would reach nobody, so this one reads it.
            with errors_from(source.name):
                messages = read_item(item, 0, reading, source.path).messages
            item = Document(dumps(messages), False, messages.source)
            reading = ReadOptions(STORED)
        items.append(item)
        size += size_of(item)
        if size >= most_bytes:
            yield Shard(
                source.name, index, first_number + index, items, reading, writing, path=source.path
            )
            index, items, size = index + sum(map(count_of, items)), [], 0
    if items:
        yield Shard(
            source.name, index, first_number + index, items, reading, writing, path=source.path
        )


def count_of(item: Item) -> int:
    """How many conversations the item holds."""
    return item.length if isinstance(item, Block) else 1


def size_of(item: Item) -> int:
    if isinstance(item, Rows):
        return sum(
            len(row.stored or b"") + len(row.metadata or "") + _ITEM_OVERHEAD for row in item.rows
        )
    return len(item.data) + _ITEM_OVERHEAD * count_of(item)


def convert_shard(shard: Shard, stop: Event | None = None) -> tuple[Tally, Payload, Payload]:
    """The payloads of the output and of a split's second file. Gives up once `stop` is set."""
    converter = _Converter(shard, stop)
    with errors_from(shard.name):
        for kind, group in groupby(shard.items, type):
            if kind in (Piece, Record):
                rows = list(group)
                converter.convert_rows(*_joined(rows), rows.__getitem__)
                continue
            for item in group:
                if isinstance(item, Block):
                    converter.convert_rows(item.data, item.spans, item.piece)
                else:
                    converter.convert(item)
    return converter.tally, converter.encoder.payload(), converter.held_out.payload()


class _Converter:
    """Converts a shard's conversations, in their order."""

    def __init__(self, shard: Shard, stop: Event | None) -> None:
        self.tally = Tally()
        self.encoder = Encoder(shard.writing, self.tally)
        self.held_out = Encoder(shard.writing, self.tally)
        self._shard, self._stop = shard, stop
        self._done = 0

    def convert(self, item: Item) -> None:
        if self._stop is not None and self._stop.is_set():
            raise CancelledError
        shard, tally, offset = self._shard, self.tally, self._done
        index, earlier_losses = shard.first_index + offset, len(tally.losses)
        self._done += 1
        try:
            conversation = read_item(item, index, shard.reading, shard.path).messages
        except DecodeError as error:
            if not can_skip(item, error, shard.reading):
                raise
            error.__context__ = None
            tally.skipped.append(error.with_traceback(None))
            return
        if not (conversation or shard.keeps_empty):
            return
        try:
            kept, is_held_out = transformed(conversation, shard.writing, tally)
            is_as_read = kept is conversation and not isinstance(item, Rows)
            has_weights = not is_as_read or WEIGHT_IN_JSON in getattr(item, "data", b"")
            if kept is not None:
                encoder = self.held_out if is_held_out else self.encoder
                encoder.add(shard.first_number + offset, kept, has_weights)
        except EncodeError as error:
            raise _locate(error, item, index) from None
        if isinstance(item, Rows) and isinstance(item.rows[0].conversation, str):
            tally.losses.append(LossError("the output has no place for a conversation's name", "$"))
        for loss in tally.losses[earlier_losses:]:
            _locate(loss, item, index)

    def convert_rows(self, data: bytes, spans: bytes, row_at: Callable[[int], Item]) -> None:
        shard, tally, first = self._shard, self.tally, self._done
        writing = shard.writing

        def convert_up_to(end: int) -> None:
            for at in range(self._done - first, end):
                self.convert(row_at(at))

        runs = []
        if shard.reading.key is None and writing.transform is None:
            runs = current_backend.convert_rows(
                data,
                spans,
                shard.reading.format,
                writing.to,
                self.encoder.ending,
                shard.first_number + first,
                writing.repair,
                writing.lists_all_losses,
                _CONTENT_KEYS,
            )
        for start, end, written, (messages, repaired, losses, unlisted, keys) in runs:
            convert_up_to(start)
            self._done = first + end
            self.encoder.add_written(written)
            tally.conversations += end - start
            tally.messages += messages
            tally.repaired += repaired
            for at, reason, path in losses:
                index = shard.first_index + first + at
                tally.losses.append(_locate(LossError(reason, path), row_at(at), index))
            tally.unlisted_losses.update(unlisted)
            tally.keys_left_out.update(keys)
        convert_up_to(len(spans) // SPAN.size)


def _joined(items: list[Item]) -> tuple[bytes, bytes]:
    """Rows that came one by one, as a block's data and spans. Those for Python alone are empty."""
    rows = [
        item.data if isinstance(item, Piece) or (isinstance(item, Record) and not item.key) else b""
        for item in items
    ]
    bounds = pairwise(accumulate(map(len, rows), initial=0))
    return b"".join(rows), b"".join([SPAN.pack(start, end, 0) for start, end in bounds])


def _may_warn(source: Input, document: Document) -> bool:
    may_be_torn = source.layout in ("lines", "transcript") and not document.data.endswith(b"\n")
    return source.options.recover or may_be_torn


def _locate(error: _Error, item: Item, index: int) -> _Error:
    if isinstance(item, Piece):
        error.line = item.line
    return error if isinstance(item, Document) else error._under(f"$[{index}]")
