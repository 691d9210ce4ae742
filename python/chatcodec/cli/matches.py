"""Finds the matches of `chatcodec grep` in a file, and reads as few of its messages as it can."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import methodcaller
from typing import NamedTuple

from chatcodec.cli.search import Search
from chatcodec.errors import DecodeError
from chatcodec.files.inputs import Document, Input, errors_from, read_item
from chatcodec.formats.logs.shared.entries import Unread
from chatcodec.formats.logs.shared.log import Transcript, refuse
from chatcodec.formats.table import format_named
from chatcodec.history import MessageList
from chatcodec.message import Message, ToolCall, ToolResult

_BLOCK_BYTES = 1024**2
# How many messages before a result its call is looked for.
_FARTHEST_CALL = 256
_to_json = methodcaller("to_json")


class Match(NamedTuple):
    file: str
    conversation: int
    index: int  # type: ignore[assignment]  # Hides `tuple.index`.
    role: str
    tool: str | None
    line: str


class _Run(NamedTuple):
    """Messages in a row, of which some may match."""

    conversation: int
    first_index: int
    candidates: Iterable[tuple[int, Message]]
    message_at: Callable[[int], Message | None]


class Query(NamedTuple):
    search: Search
    roles: list[str] | None
    tools: list[str] | None
    wants_only_one: bool
    # Whether each match needs its `tool`, which for a result takes a search for its call.
    wants_tools: bool

    def matches(self, source: Input) -> Iterator[Match]:
        found = (it for run in _runs(source, self.search) for it in self._in(run, source.name))
        return islice(found, 1 if self.wants_only_one else None)

    def listed(self, source: Input) -> list[tuple[object, ...]]:
        """Plain tuples are much quicker to pickle."""
        return list(map(tuple, self.matches(source)))

    def _in(self, run: _Run, file: str) -> Iterator[Match]:
        for at, message in run.candidates:
            if self.roles and message.role.lower() not in self.roles:
                continue
            for part, lines in self.search.matches(message):
                tool = part.name if isinstance(part, ToolCall | ToolResult) else None
                if isinstance(part, ToolResult) and not tool and self.wants_tools:
                    tool = _called(run, at, part.id)
                if not self.tools or (tool or "").lower() in self.tools:
                    place = file, run.conversation, run.first_index + at, message.role, tool
                    yield from (Match(*place, line) for line in lines)


def _called(run: _Run, at: int, call_id: str | None) -> str | None:
    """The tool that a result with no name answers."""
    earlier = filter(None, map(run.message_at, islice(reversed(range(at)), _FARTHEST_CALL)))
    return next((it.name for each in earlier for it in each.tool_calls if it.id == call_id), None)


def _runs(source: Input, search: Search) -> Iterator[_Run]:
    if source.is_data_set:
        for row, messages in enumerate(source.conversations()):
            origin = messages.source
            number = row if origin is None or origin.row is None else origin.row
            yield _run_of(messages, search, number)
    elif source.layout != "transcript":
        first = 0
        for messages in source.batches():
            yield _run_of(messages, search, 0, first)
            first += len(messages)
    elif not (source.is_large and source.is_plain_file) or _may_match(source.name, search):
        for item in source.items():
            if isinstance(item, Document) and search.candidates([item.data]):
                with errors_from(source.name):
                    run = _partly_read(item.data, source, search) or _run_of(
                        read_item(item, 0, source.options).messages, search
                    )
                yield run


def _run_of(messages: MessageList, search: Search, conversation: int = 0, first: int = 0) -> _Run:
    places = search.candidates(list(map(_to_json, messages)))
    return _Run(conversation, first, ((at, messages[at]) for at in places), messages.__getitem__)


def _partly_read(data: bytes, source: Input, search: Search) -> _Run | None:
    """`None` after damage, which a whole reading then names, or with `recover` skips."""
    transcript = format_named(source.options.format)
    assert isinstance(transcript, Transcript)
    with suppress(DecodeError):
        unread = None if source.options.recover else transcript.find_messages(data, refuse)
        if unread is not None and unread.json:
            places = search.candidates(unread.json)
            if (read := unread.read(places) if places else MessageList()) is not None:
                return _Run(0, 0, zip(places, read, strict=True), partial(_read_one, unread))
    return None


def _read_one(unread: Unread, at: int) -> Message | None:
    read = unread.read([at])
    return read[0] if read else None


def _may_match(path: str, search: Search) -> bool:
    """A transcript is read whole, so a large one is first searched a few lines at a time."""
    with open(path, "rb") as file:
        blocks = iter(lambda: file.read(_BLOCK_BYTES) + file.readline(), b"")
        return any(search.candidates([block]) for block in blocks)
