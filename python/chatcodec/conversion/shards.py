"""Cuts inputs into shards of conversations, and converts one. A worker runs this module."""

from collections.abc import Iterator
from typing import NamedTuple

from chatcodec.codec.dumps import dumps
from chatcodec.conversion.inputs import (
    Document,
    Input,
    Item,
    ReadOptions,
    Rows,
    can_skip,
    errors_from,
    read_item,
)
from chatcodec.conversion.outputs import Encoder, Tally, WriteOptions
from chatcodec.errors import DecodeError, EncodeError, LossError
from chatcodec.formats.shared.weights import WEIGHT_IN_JSON
from chatcodec.framing import Piece
from chatcodec.vocabulary import STORED

# What a conversation takes as objects, beyond its bytes.
_ITEM_OVERHEAD = 200


class Shard(NamedTuple):
    """Conversations that follow each other in one input."""

    name: str
    first_index: int  # Within the input.
    first_number: int  # Within the output.
    items: list[Item]
    reading: ReadOptions
    writing: WriteOptions
    keeps_empty: bool = True


def shards_of(
    source: Input, first_number: int, writing: WriteOptions, most_bytes: int
) -> Iterator[Shard]:
    reading = source.options
    items: list[Item] = []
    index = size = 0
    for item in source.items():
        if isinstance(item, Document) and _may_warn(source, item):
            # A warning in another process would reach nobody, so this one reads it.
            with errors_from(source.name):
                item = Document(dumps(read_item(item, 0, reading).messages), False)
            reading = ReadOptions(STORED)
        items.append(item)
        size += size_of(item)
        if size >= most_bytes:
            yield Shard(source.name, index, first_number + index, items, reading, writing)
            index, items, size = index + len(items), [], 0
    if items:
        yield Shard(source.name, index, first_number + index, items, reading, writing)


def size_of(item: Item) -> int:
    if isinstance(item, Rows):
        return sum(
            len(row.stored or b"") + len(row.metadata or "") + _ITEM_OVERHEAD for row in item.rows
        )
    return len(item.data) + _ITEM_OVERHEAD


def convert_shard(shard: Shard) -> tuple[Tally, bytes]:
    tally = Tally()
    encoder = Encoder(shard.writing, tally)
    with errors_from(shard.name):
        for offset, item in enumerate(shard.items):
            index, earlier_losses = shard.first_index + offset, len(tally.losses)
            try:
                conversation = read_item(item, index, shard.reading).messages
            except DecodeError as error:
                if not can_skip(item, error, shard.reading):
                    raise
                error.__context__ = None
                tally.skipped.append(error.with_traceback(None))
                continue
            if not (conversation or shard.keeps_empty):
                continue
            try:
                has_weights = isinstance(item, Rows) or WEIGHT_IN_JSON in item.data
                encoder.add(shard.first_number + offset, conversation, has_weights)
            except EncodeError as error:
                raise _locate(error, item, index) from None
            if isinstance(item, Rows) and isinstance(item.rows[0].conversation, str):
                tally.losses.append(
                    LossError("the output has no place for a conversation's name", "$")
                )
            for loss in tally.losses[earlier_losses:]:
                _locate(loss, item, index)
    return tally, encoder.payload()


def _may_warn(source: Input, document: Document) -> bool:
    may_be_torn = source.layout in ("lines", "transcript") and not document.data.endswith(b"\n")
    return source.options.recover or may_be_torn


def _locate(error: EncodeError, item: Item, index: int) -> EncodeError:
    if isinstance(item, Piece):
        error.line = item.line
    return error if isinstance(item, Document) else error._under(f"$[{index}]")
