"""What a conversion writes: conversations become payloads, which are joined into one file."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from chatcodec.codec.render import dump_lines
from chatcodec.codec.write import write
from chatcodec.conversion.columns import Batcher, table_schema
from chatcodec.conversion.other_columns import carry_columns, carry_weights, loss_of
from chatcodec.conversion.parquet import ParquetWriter, imported, pack, unpack
from chatcodec.conversion.steps.pipeline import Steps
from chatcodec.conversion.template_rows import COLUMNS, TemplateBatcher
from chatcodec.declarations import LOGS, PROVIDERS
from chatcodec.errors import DecodeError, LossError
from chatcodec.files.names import File, is_path
from chatcodec.files.sinks import Write, open_sink, replacing, write_all
from chatcodec.files.sources import checked_stream
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import listed_tools
from chatcodec.formats.table import writer_named
from chatcodec.formats.tool_definitions import translate_tool_definitions
from chatcodec.history import MessageList
from chatcodec.vocabulary import BRANCHES, STORED

Layout = Literal["json", "lines", "parquet"]
# What a shard becomes: pieces of the output's bytes, or record batches.
Payload = list[Any]
Transform = Callable[[MessageList], Iterable[Any] | None]

_SEPARATOR = b",\n"
_BRANCHES_IN_JSON = f'"{BRANCHES}"'.encode()
# Up to this many pieces are large enough to be written one by one.
_FEW_PARTS = 16
_GZIP = 16 + zlib.MAX_WBITS


class WriteOptions(NamedTuple):
    to: str
    layout: Layout
    # gzip is slow and its members can be joined, so whoever makes a payload compresses it.
    gzip: bool
    repair: bool
    file_root: str | None
    # Whether the user chose the column to read, and so knows that others are not read.
    has_key: bool = False
    # If not, only the first loss for each reason needs its place.
    lists_all_losses: bool = True
    transform: Transform | Steps | None = None


@dataclass
class Tally:
    """What happened to some conversations."""

    conversations: int = 0
    messages: int = 0
    repaired: int = 0
    with_branches: int = 0
    dropped: int = 0
    losses: list[LossError] = field(default_factory=list)
    # How many more there were for each reason in `losses`.
    unlisted_losses: Counter[str] = field(default_factory=Counter)
    skipped: list[DecodeError] = field(default_factory=list)
    keys_left_out: Counter[str] = field(default_factory=Counter)


class Encoder:
    """Makes one payload out of a data set's conversations."""

    def __init__(self, options: WriteOptions, tally: Tally) -> None:
        self._options, self._tally = options, tally
        is_table = options.layout == "parquet"
        self._batcher = Batcher(table_schema()) if is_table and options.to == STORED else None
        self._rows = TemplateBatcher() if is_table and options.to != STORED else None
        self._parts: Payload = []
        # What follows each conversation's JSON.
        self.ending = None if is_table else b"\n" if options.layout == "lines" else _SEPARATOR

    def add(self, number: int, conversation: MessageList, may_have_weights: bool) -> None:
        options, tally = self._options, self._tally
        conversation = prepared(conversation, options, tally, may_have_weights)
        if self._batcher is not None:
            self._parts += self._batcher.add(number, conversation)
        elif self._rows is not None:
            self._rows.add(_template_row(conversation, options, tally))
        else:
            self._parts += document(conversation, options, tally), self.ending

    def add_written(self, written: Any) -> None:
        """Add what Rust made of some rows: their JSON, or a capsule of Arrow's columns."""
        self._flush()
        self._parts.append(written if self.ending else imported(written, self._options.to))

    def payload(self) -> Payload:
        self._flush()
        options, parts = self._options, self._parts
        if options.layout == "parquet" or not parts:
            return parts
        if options.layout == "lines" and not options.gzip and len(parts) <= _FEW_PARTS:
            return parts
        parts[-1] = parts[-1].removesuffix(_SEPARATOR)
        return [maybe_gzip(b"".join(parts), options)]

    def _flush(self) -> None:
        if batcher := self._batcher or self._rows:
            self._parts += batcher.flush()


def packed(payload: Payload, options: WriteOptions) -> bytes:
    """A payload as bytes, for its way from a worker to the writer."""
    return pack(payload, options.to) if options.layout == "parquet" else b"".join(payload)


def unpacked(data: bytes, options: WriteOptions) -> Payload:
    return list(unpack(data)) if options.layout == "parquet" else [data] if data else []


def transformed(
    conversation: MessageList, options: WriteOptions, tally: Tally
) -> tuple[MessageList | None, bool]:
    """What the transform makes of the conversation, and whether that goes to the second file."""
    transform, is_held_out = options.transform, False
    if transform is None:
        return conversation, False
    if isinstance(transform, Steps):
        lose = tally.losses.append
        kept, is_held_out = transform.apply(conversation, options.to, options.file_root, lose)
    elif (given := transform(conversation)) is None or isinstance(given, MessageList):
        # Writing changes the metadata, and the function may keep what it returned.
        kept = None if given is None else given.copy()
    elif isinstance(given, list | tuple):
        kept = MessageList(given, conversation.metadata)
    else:
        raise TypeError(f"transform must return messages or None, not {type(given).__name__}")
    tally.dropped += kept is None
    return kept, is_held_out


def prepared(
    conversation: MessageList, options: WriteOptions, tally: Tally, may_have_weights: bool = True
) -> MessageList:
    """The conversation as it is to be written, counted in the tally."""
    if options.repair:
        repaired = conversation.repair()
        tally.repaired += repaired != conversation
        conversation = repaired
    if may_have_weights and options.to in PROVIDERS:
        carry_weights(conversation, options.to, tally.losses.append)
    held = getattr(conversation, "_metadata", None)
    if held and options.to == STORED:
        if not isinstance(held, bytes) or _BRANCHES_IN_JSON in held:
            tally.with_branches += any(
                get_as(conversation.metadata, log, dict).get(BRANCHES) for log in LOGS
            )
    elif held:
        conversation.metadata = translate_tool_definitions(
            conversation.metadata, options.to, tally.losses.append
        )
        for key, value in carry_columns(conversation, options.to):
            _leave_out(key, value, conversation, options, tally)
    tally.conversations += 1
    tally.messages += len(conversation)
    return conversation


def _leave_out(
    key: str, value: Any, conversation: MessageList, options: WriteOptions, tally: Tally
) -> None:
    tally.keys_left_out[key] += 1
    if loss := loss_of(key, value, conversation, options.to, options.has_key):
        tally.losses.append(loss)


def document(conversation: MessageList, options: WriteOptions, tally: Tally) -> bytes:
    """As `dumps`, but silent on other formats' parameters, which `prepared` has dealt with."""
    to, lose = options.to, tally.losses.append
    has_metadata = to != STORED and getattr(conversation, "_metadata", None)
    parameters = get_as(conversation.metadata, to, dict) if has_metadata else None
    data: bytes = write(
        conversation, to, "bytes", lose, options.file_root, None, parameters or None
    )
    return data


def _template_row(conversation: MessageList, options: WriteOptions, tally: Tally) -> Json:
    """The columns are fixed before any row is seen, so media stays in its message."""
    output = Output(options.to, options.file_root, is_whole=False)
    output.parameters = get_as(conversation.metadata, options.to, dict)
    format = writer_named(options.to)
    row: Json = format.document(format.write(conversation, output), output.parameters, output)
    tally.losses += output.losses
    for key, value in output.parameters.items():
        if key not in COLUMNS:
            _leave_out(key, value, conversation, options, tally)
    return row | {"tools": listed_tools(row.get("tools"))}


def message_lines(conversation: MessageList, options: WriteOptions, tally: Tally) -> bytes:
    lose = tally.losses.append
    return dump_lines(conversation, options.to, on_loss=lose, file_root=options.file_root)


def maybe_gzip(data: bytes, options: WriteOptions) -> bytes:
    return zlib.compress(data, wbits=_GZIP) if options.gzip else data


@contextmanager
def open_bytes(output: File, options: WriteOptions) -> Iterator[Write]:
    """A writer of bytes from `maybe_gzip`. A path is replaced only if the block succeeds."""
    if options.gzip and is_path(output):
        with replacing(output) as stream:
            yield lambda data: write_all(stream, data)
    else:
        with open_sink(output) as write:
            yield write


@contextmanager
def open_parquet(output: File, one_history: bool, format: str = STORED) -> Iterator[ParquetWriter]:
    with ExitStack() as stack:
        if is_path(output):
            stream = stack.enter_context(replacing(output))
        else:
            stream = checked_stream(output, "write")
        yield stack.enter_context(ParquetWriter(stream, one_history, format))


@contextmanager
def open_data_set(output: File, options: WriteOptions) -> Iterator[Callable[[Payload], None]]:
    """Takes the payloads in order."""
    if options.layout == "parquet":
        with open_parquet(output, False, options.to) as writer:

            def write_batches(payload: Payload) -> None:
                for batch in payload:
                    writer.write(batch)

            yield write_batches
        return
    is_array, is_empty = options.layout == "json", True
    with open_bytes(output, options) as write:

        def write_payload(payload: Payload) -> None:
            nonlocal is_empty
            if payload:
                if is_array:
                    write(maybe_gzip(b"[\n" if is_empty else _SEPARATOR, options))
                for data in payload:
                    write(data)
                is_empty = False

        yield write_payload
        if is_array:
            write(maybe_gzip(b"[]\n" if is_empty else b"\n]\n", options))
        elif is_empty:
            write(maybe_gzip(b"", options))
