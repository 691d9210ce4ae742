"""An input of any kind: one history or a data set, as JSON or a table, from a path or a pipe."""

import os
import re
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import chain
from typing import IO, NamedTuple, TypeVar

from chatcodec.codec.data_sets import (
    BLOCK_BYTES,
    SKIPPED,
    Record,
    is_skipped,
    read_conversation,
    with_blocks_read,
    with_bundles_split,
)
from chatcodec.codec.loads import read_bytes
from chatcodec.codec.logs import transcript_format
from chatcodec.codec.read import Reading
from chatcodec.codec.windows import read_in_windows
from chatcodec.declarations import LOGS
from chatcodec.errors import ChatCodecError, DecodeError
from chatcodec.files.locking import locked_size
from chatcodec.files.names import File, is_path, name_of, names_lines
from chatcodec.files.origins import format_for, path_of, with_origin
from chatcodec.files.parquet import DataSetTable, StoredTable, open_parquet
from chatcodec.files.records import records_in
from chatcodec.files.sources import Source, checked_stream, joined
from chatcodec.files.tables import StoredRow, conversation_of
from chatcodec.framing import Piece, Scanner, layout_of, split
from chatcodec.framing.damage import DamageLog, warn, with_advice
from chatcodec.framing.data_sets import file_kind, split_rows
from chatcodec.framing.encodings import BOM
from chatcodec.history import MessageList
from chatcodec.history.origin import Origin
from chatcodec.message import Message
from chatcodec.vocabulary import DEFAULT_MAX_BYTES, PARQUET_MAGIC, STORED

_T = TypeVar("_T")

_HEAD_BYTES = 8 * 1024**2
_RUN_BYTES = 1024**2
_RUN_MESSAGES = 1000
_OPENING = re.compile(rb"%b|(?:%b)?\s*+(?:[\[{]|\Z)" % (PARQUET_MAGIC, BOM))
_MESSAGE_KEY = re.compile(rb'\{\s*+"(?:role|from)"\s*+:\s*+"(?:user|human|system|assistant)"')

# The input that is being read, for whoever shows a warning about it.
current_input: ContextVar[str | None] = ContextVar("current_input", default=None)


class ReadOptions(NamedTuple):
    format: str = "auto"
    key: str | None = None
    recover: bool = False


class Document(NamedTuple):
    """All of a file that holds one history."""

    data: bytes
    named_lines: bool
    # Set if the file was read already, and `data` is what it had, in the stored format.
    origin: Origin | None = None


class Rows(NamedTuple):
    """One conversation's rows in a Parquet file."""

    rows: list[StoredRow]


# A conversation that has been found but not read, which is cheap to hand to another process.
Item = Piece | Record | Document | Rows


def read_item(
    item: Item | Reading, index: int, options: ReadOptions, path: str | None = None
) -> Reading:
    """The `index`th conversation of its input, which is at `path`."""
    reading = _read_item(item, index, options)
    if isinstance(item, Document) and item.origin is not None:
        reading.messages._source = item.origin
    else:
        with_origin(reading, path, None if isinstance(item, Document) else index)
    return reading


def _read_item(item: Item | Reading, index: int, options: ReadOptions) -> Reading:
    if isinstance(item, Rows):
        return Reading(conversation_of(item.rows), STORED)
    if isinstance(item, Document):
        return read_bytes(item.data, *options, item.named_lines)
    try:
        return read_conversation(item, index, options.format, options.key)
    except DecodeError as error:
        raise (error if options.recover else with_advice(error)) from None


def can_skip(item: Item | Reading, error: DecodeError, options: ReadOptions) -> bool:
    """Whether reading goes on after this item, which it can only for one row of many."""
    return not isinstance(item, Document) and is_skipped(error, options.recover)


@contextmanager
def errors_from(name: str) -> Iterator[None]:
    """Give errors from the block the `filename` of the input that they are about."""
    token = current_input.set(name)
    try:
        yield
    except ChatCodecError as error:
        if "filename" not in vars(error):
            vars(error)["filename"] = name
            error.add_note(f"in {name}")
        raise
    finally:
        current_input.reset(token)


def named_errors(name: str, values: Iterator[_T]) -> Iterator[_T]:
    """The values, each made as if within `errors_from`."""
    while True:
        # Entering `errors_from` for each value would cost as much as reading a short one.
        token = current_input.set(name)
        try:
            value = next(values)
        except StopIteration:
            return
        except ChatCodecError:
            with errors_from(name):
                raise
        finally:
            current_input.reset(token)
        yield value


@contextmanager
def open_input(file: File, options: ReadOptions, name: str | None = None) -> Iterator["Input"]:
    name = name or name_of(file) or "<stream>"
    with ExitStack() as stack:
        size = None
        if is_path(file):
            stream: IO[bytes] = stack.enter_context(open(file, "rb", buffering=0))
            status = os.fstat(stream.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size:
                size = locked_size(stream.fileno())
        else:
            stream = checked_stream(file, "read")
        with errors_from(name):
            opened = Input(name, path_of(file), stream, size, names_lines(file), options, stack)
        yield opened


class Input:
    """An open input. It can be read once, by `items`, `conversations`, `readings` or `batches`."""

    def __init__(
        self,
        name: str,
        path: str | None,
        stream: IO[bytes],
        size: int | None,
        named_lines: bool,
        options: ReadOptions,
        cleanup: ExitStack,
    ) -> None:
        options = options._replace(format=format_for(path, options.format))
        self.name, self.path, self.named_lines, self.options = name, path, named_lines, options
        self._stream, self._size, self._taken = stream, size, 0
        source = Source(stream, named_lines, options.recover, None, size)
        # Whether a piece's offset is its place in the file on disk.
        self.is_plain_file = size is not None and source.plain_size() is not None
        # A short file is read in one go, and its head is then all of it, with no copy made.
        is_short = self.is_plain_file and (size or 0) < _HEAD_BYTES
        rest = iter([source.read()]) if is_short else source.chunks()
        held = _first_chunks(rest)
        head = b"".join(held)
        self._chunks = self._counted(chain((held.popleft() for _ in range(len(held))), rest))
        self._parquet: StoredTable | DataSetTable | None = None
        self._records: Iterator[Record] | None = None
        self.is_large = len(head) >= _HEAD_BYTES
        self.has_messages_in_view = bool(_MESSAGE_KEY.search(head, 0, 4096))
        self.may_be_history = bool(_OPENING.match(head))
        if head.startswith(PARQUET_MAGIC):
            in_place = stream if self.is_plain_file else None
            table = self._parquet = open_parquet(in_place, self._chunks, cleanup)
            self.layout = "parquet"
            self.is_data_set = not (isinstance(table, StoredTable) and table.holds_one_history())
        elif transcript := transcript_format(head, options.format, options.key):
            self.options = options._replace(format=transcript)
            self.layout, self.is_data_set = "transcript", False
        elif records := records_in(head, self._chunks, path, self.is_plain_file, options.key):
            self._records, self.layout = records, "records"
            self.is_data_set = self.may_be_history = True
        else:
            self._kind = file_kind(head, named_lines, options.key)
            self.layout = layout_of(Scanner((head,)), named_lines)
            self.is_data_set = self._kind.is_data_set

    @property
    def bytes_done(self) -> int:
        """How far into the file, as it is on disk, reading has come."""
        if self._parquet is not None:
            return round((self._size or 0) * self._parquet.share_done)
        if self._size is None or self.is_plain_file:
            return self._taken
        return self._stream.tell()

    def items(self, block_bytes: int = 0) -> Iterator[Item]:
        """Each conversation, not yet read. With `block_bytes`, many may come in one `Block`."""
        return self._named(self._items(block_bytes))

    def conversations(self) -> Iterator[MessageList]:
        return (reading.messages for reading in self.readings())

    def readings(self) -> Iterator[Reading]:
        format, key, _ = self.options
        for index, item in enumerate(with_blocks_read(self.items(BLOCK_BYTES), format, key)):
            with nullcontext() if isinstance(item, Reading) else errors_from(self.name):
                try:
                    reading = read_item(item, index, self.options, self.path)
                except DecodeError as error:
                    if not can_skip(item, error, self.options):
                        raise
                    warn(error, SKIPPED)
                    continue
            yield reading

    def batches(self) -> Iterator[MessageList]:
        """One history in runs of messages, the first with its metadata. There is always one."""
        if isinstance(self._parquet, StoredTable):
            return self._named(
                map(conversation_of, _runs(self._parquet.rows(), lambda row: row.stored))
            )
        # An object's other keys can change what its list means, so it is read whole.
        if (
            not self.is_large
            or self.layout in ("object", "transcript")
            or self.options.format in LOGS
        ):
            return self.conversations()
        return self._named(map(MessageList, _runs(self._messages(), Message.to_json)))

    def _items(self, block_bytes: int) -> Iterator[Item]:
        if isinstance(self._parquet, StoredTable):
            yield from map(Rows, self._parquet.conversations())
        elif self._parquet is not None:
            yield from self._parquet.records(self.options.key, self.options.recover)
        elif self._records is not None:
            yield from self._records
        elif self.is_data_set:
            recover = self.options.recover
            pieces = split_rows(
                self._chunks, self._kind, self.named_lines, recover, DamageLog(), block_bytes
            )
            yield from with_bundles_split(pieces)
        else:
            yield Document(joined(self._chunks, DEFAULT_MAX_BYTES), self.named_lines)

    def _messages(self) -> Iterator[Message]:
        format, key, recover = self.options
        frame, pieces = split(self._chunks, named_lines=self.named_lines, key=key, recover=recover)
        yield from read_in_windows(frame, pieces, format, key, recover)

    def _named(self, values: Iterator[_T]) -> Iterator[_T]:
        try:
            yield from named_errors(self.name, values)
        except DecodeError as error:
            is_json = self._parquet is None and self._records is None
            raise (with_advice(error) if is_json and not self.options.recover else error) from None

    def _counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._taken += len(chunk)
            yield chunk


def _first_chunks(chunks: Iterator[bytes]) -> deque[bytes]:
    held: deque[bytes] = deque()
    size = 0
    while size < _HEAD_BYTES and (chunk := next(chunks, None)) is not None:
        held.append(chunk)
        size += len(chunk)
    return held


def _runs(values: Iterator[_T], stored: Callable[[_T], bytes | None]) -> Iterator[list[_T]]:
    run: list[_T] = []
    size = 0
    for value in values:
        if size >= _RUN_BYTES or len(run) == _RUN_MESSAGES:
            yield run
            run, size = [], 0
        run.append(value)
        size += len(stored(value) or b"")
    yield run
