"""An input of any kind: one history or a data set, as JSON or Parquet, from a path or a pipe."""

import io
import os
import re
import stat
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import IO, NamedTuple, TypeVar

from chatcodec.codec.data_sets import read_conversation, split_conversations
from chatcodec.codec.loads import loads_as, too_large
from chatcodec.codec.windows import read_in_windows
from chatcodec.conversion.columns import StoredRow, conversation_of
from chatcodec.conversion.parquet import MAGIC, ParquetReader
from chatcodec.errors import ChatCodecError, DecodeError
from chatcodec.files.locking import settled_size
from chatcodec.files.names import File, is_path, name_of, names_lines
from chatcodec.files.sources import Source, checked_stream
from chatcodec.framing import Piece, Scanner, layout_of, split
from chatcodec.framing.damage import DamageLog, advised, warn
from chatcodec.framing.encodings import BOM
from chatcodec.framing.layout import first_bytes, is_conversation, is_message
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.vocabulary import DEFAULT_MAX_BYTES

_T = TypeVar("_T")

_HEAD_BYTES = 8 * 1024**2
_RUN_BYTES = 1024**2
_RUN_MESSAGES = 1000
_LINES_TRIED = 8
_OPENS_A_LINE = re.compile(rb"^[\[{]", re.MULTILINE)
_NEXT_BYTE = re.compile(rb"\s*+(.?)")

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


class Rows(NamedTuple):
    """One conversation's rows in a Parquet file."""

    rows: list[StoredRow]


# A conversation that has been found but not read, which is cheap to hand to another process.
Item = Piece | Document | Rows


def read_item(item: Item, index: int, options: ReadOptions) -> MessageList:
    """The `index`th conversation of its input."""
    if isinstance(item, Rows):
        return conversation_of(item.rows)
    if isinstance(item, Document):
        return loads_as(Message, item.data, *options, len(item.data), item.named_lines)
    try:
        return read_conversation(item, index, options.format, options.key)
    except DecodeError as error:
        raise (error if options.recover else advised(error)) from None


@contextmanager
def naming(name: str) -> Iterator[None]:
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


@contextmanager
def open_input(file: File, options: ReadOptions, name: str | None = None) -> Iterator["Input"]:
    name = name or name_of(file) or "<stream>"
    with ExitStack() as stack:
        size = None
        if is_path(file):
            stream: IO[bytes] = stack.enter_context(open(file, "rb", buffering=0))
            status = os.fstat(stream.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size:
                size = settled_size(stream.fileno())
        else:
            stream = checked_stream(file, "read")
        with naming(name):
            opened = Input(name, stream, size, names_lines(file), options, stack)
        yield opened


class Input:
    """An open input, which can be read once, in one of these ways."""

    def __init__(
        self,
        name: str,
        stream: IO[bytes],
        size: int | None,
        named_lines: bool,
        options: ReadOptions,
        cleanup: ExitStack,
    ) -> None:
        self.name, self.named_lines, self.options = name, named_lines, options
        self._stream, self._size, self._taken = stream, size, 0
        source = Source(stream, named_lines, options.recover, None, size)
        # Whether a piece's offset is its place in the file on disk.
        self.is_plain_file = size is not None and source.plain_size() is not None
        rest = source.chunks()
        held = _first_chunks(rest)
        head = b"".join(held)
        self._chunks = self._counted(chain((held.popleft() for _ in range(len(held))), rest))
        self._parquet: ParquetReader | None = None
        self.is_large = len(head) >= _HEAD_BYTES
        if head.startswith(MAGIC):
            if not self.is_plain_file:
                # Parquet is read from its end.
                stream = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                stream.writelines(self._chunks)
            self._parquet = ParquetReader(stream)
            self.layout = "parquet"
            self.is_data_set = not self._parquet.holds_one_history()
        else:
            self.layout = layout_of(Scanner((head,)), named_lines)
            self.is_data_set = _holds_data_set(head, named_lines, options.key)

    @property
    def bytes_done(self) -> int:
        """How far into the file, as it is on disk, reading has come."""
        if self._parquet is not None:
            return round((self._size or 0) * self._parquet.share_done)
        if self._size is None or self.is_plain_file:
            return self._taken
        return self._stream.tell()

    def items(self) -> Iterator[Item]:
        """Each conversation, not yet read."""
        return self._named(self._items())

    def conversations(self) -> Iterator[MessageList]:
        for index, item in enumerate(self.items()):
            with naming(self.name):
                try:
                    conversation = read_item(item, index, self.options)
                except DecodeError as error:
                    if not self.options.recover or isinstance(item, Document):
                        raise
                    warn(error, "skipped an invalid conversation")
                    continue
            yield conversation

    def batches(self) -> Iterator[MessageList]:
        """One history in runs of messages, the first with its metadata. There is always one."""
        if self._parquet is not None:
            return self._named(
                map(conversation_of, _runs(self._parquet.rows(), lambda row: row.stored))
            )
        # An object's other keys can change what its list means, so it is read whole.
        if not self.is_large or self.layout == "object":
            return self.conversations()
        return self._named(map(MessageList, _runs(self._messages(), Message.to_json)))

    def _items(self) -> Iterator[Item]:
        if self._parquet is not None:
            yield from map(Rows, self._parquet.conversations())
        elif self.is_data_set:
            recover = self.options.recover
            yield from split_conversations(self._chunks, self.named_lines, DamageLog(), recover)[1]
        else:
            document = io.BytesIO()
            for chunk in self._chunks:
                if document.tell() + len(chunk) > DEFAULT_MAX_BYTES:
                    raise too_large(DEFAULT_MAX_BYTES)
                document.write(chunk)
            yield Document(document.getvalue(), self.named_lines)

    def _messages(self) -> Iterator[Message]:
        format, key, recover = self.options
        frame, pieces = split(self._chunks, named_lines=self.named_lines, key=key, recover=recover)
        yield from read_in_windows(frame, pieces, format, key, recover)

    def _named(self, values: Iterator[_T]) -> Iterator[_T]:
        while True:
            with naming(self.name):
                try:
                    value = next(values)
                except StopIteration:
                    return
                except DecodeError as error:
                    can_recover = not self.options.recover and self._parquet is None
                    raise (advised(error) if can_recover else error) from None
            yield value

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


def _holds_data_set(head: bytes, named_lines: bool, key: str | None) -> bool:
    """Whether the lines or items are conversations. Where the first is damaged, the next tells."""
    head = head.removeprefix(BOM).strip()
    if not head:
        return named_lines
    starts = [match.start() for match in islice(_OPENS_A_LINE.finditer(head), _LINES_TRIED)]
    first_line = head.partition(b"\n")[0].rstrip()
    is_one_of_many = first_line.endswith((b"]", b"}")) and (named_lines or len(starts) > 1)
    is_one_of_many = is_one_of_many or (named_lines and len(starts) > 1)
    later = [first_bytes(head, at) for at in starts[1:]] if is_one_of_many else []
    if later and all(is_message(members) and key not in members for members in later):
        # Messages behind a header, or appended to a whole document: one history, if damaged.
        return False
    for start in starts:
        if head[start : start + 1] == b"[":
            return _lists_conversations(head, start + 1, key) or is_one_of_many
        members = first_bytes(head, start)
        if _is_row(members, key):
            return is_one_of_many or layout_of(Scanner((head,))) == "lines"
        if is_message(members):
            return False
    return False


def _lists_conversations(head: bytes, start: int, key: str | None) -> bool:
    first = _NEXT_BYTE.match(head, start)
    if first is None or first[1] != b"{":
        return first is not None and first[1] == b"["
    return _is_row(first_bytes(head, first.start(1)), key)


def _is_row(members: dict[str, bytes], key: str | None) -> bool:
    """Whether this object holds a conversation, maybe inside another as a batch request does."""
    if key in members or is_conversation(members):
        return True
    return not is_message(members) and (b"{" in members.values() or "input" in members)
