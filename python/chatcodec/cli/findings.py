"""Finds all of a file's damage and pairing problems, each with its place."""

import json
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from chatcodec.cli.locations import Locations
from chatcodec.codec.data_sets import Record
from chatcodec.conversion.steps.checks import Refusal, refusals
from chatcodec.errors import DecodeError, FormatError, LimitError, RecoveryWarning
from chatcodec.files.folders import size_on_disk
from chatcodec.files.inputs import (
    Document,
    Input,
    Item,
    ReadOptions,
    errors_from,
    open_input,
    read_item,
)
from chatcodec.files.names import File, is_path
from chatcodec.files.sources import checked_stream
from chatcodec.framing import Piece
from chatcodec.history import MessageList
from chatcodec.vocabulary import MAX_MESSAGE_BYTES

_REASONS = {
    "unanswered_call": "the call{} has no result",
    "orphaned_result": "the result{} answers no call",
    "misplaced_result": "the result{} does not follow its call",
    "repeated_id": "the call{} has the id of an earlier one",
    "invalid_arguments": "the arguments of the call{} are not a JSON object",
}


class Finding(NamedTuple):
    """`line` and `path` are in the file. `index` counts the messages as they are loaded."""

    line: int | None
    path: str
    kind: str
    reason: str
    conversation: int | None = None
    index: int | None = None  # type: ignore[assignment]  # Hides `tuple.index`.
    call_id: str | None = None


class Inspection:
    """Reads strictly, which names damage best, and then again with recovery to find the rest."""

    def __init__(self, file: File, name: str, options: ReadOptions, target: str | None) -> None:
        """`target` is the format in which the conversations are to be trained on, if any."""
        self._target = target
        self._file, self._name, self._options = file, name, options
        self.conversations = self.messages = 0
        self._next_index = 0
        self._checked_up_to = -1
        self._first_error: DecodeError | None = None
        self._is_table = False

    def findings(self) -> Iterator[Finding]:
        """Raises if there is nothing in the file that could be a conversation."""
        self._refuse_oversized_messages()
        with _collecting_damage() as damage:
            held: list[Finding] = []
            for finding in self._both_passes(damage):
                held.append(finding)
                if self.conversations:
                    yield from held
                    held.clear()
        if not self.conversations and isinstance(self._first_error, FormatError):
            with errors_from(self._name):
                raise self._first_error
        yield from held

    def _refuse_oversized_messages(self) -> None:
        """Stream through a large history first, since the passes below hold all of it at once."""
        try:
            with _collecting_damage(), self._open(recover=False) as source:
                size = size_on_disk(self._file) if source.is_plain_file else None
                may_be_over = source.is_large and (size is None or size > MAX_MESSAGE_BYTES)
                if may_be_over and not source.is_data_set and source.layout in ("array", "lines"):
                    deque(source.batches(), maxlen=0)
        except DecodeError as error:
            if _is_oversized(error):
                raise

    def _both_passes(self, damage: list[DecodeError]) -> Iterator[Finding]:
        try:
            yield from self._read(damage, None)
        except DecodeError as error:
            if self._is_table or isinstance(error, FormatError) or _is_oversized(error):
                raise
            damage.clear()
            try:
                yield from self._read(damage, error)
            except DecodeError:
                raise error from None

    def _open(self, recover: bool) -> AbstractContextManager[Input]:
        if not is_path(self._file):
            checked_stream(self._file, "seek").seek(0)
        return open_input(self._file, self._options._replace(recover=recover), self._name)

    def _read(self, damage: list[DecodeError], stopped_by: DecodeError | None) -> Iterator[Finding]:
        with self._open(recover=stopped_by is not None) as source:
            self._is_table = source.layout in ("parquet", "records")
            for item in source.items():
                if isinstance(item, Document):
                    yield from self._history(item, source.options, damage, stopped_by)
                    return
                if isinstance(item, Piece):
                    if item.offset <= self._checked_up_to:
                        damage.clear()
                        continue
                    self._checked_up_to = item.offset
                yield from self._between_items(damage, stopped_by)
                stopped_by = None
                yield from self._conversation(item, source.options)
            yield from self._between_items(damage, stopped_by)

    def _history(
        self,
        item: Document,
        options: ReadOptions,
        damage: list[DecodeError],
        stopped_by: DecodeError | None,
    ) -> Iterator[Finding]:
        with errors_from(self._name):
            reading = read_item(item, 0, options)
        if stopped_by and stopped_by.offset == 0 and item.data and not reading.messages:
            raise stopped_by  # It is no JSON from its first byte, so this is not damage.
        errors = _merged(stopped_by, damage)
        locations = Locations(item.data, item.named_lines, options, reading)
        found = [_damage(error, error.path or locations.path_at(error.offset)) for error in errors]
        found += self._pairing(reading.messages, locations, None, 1)
        yield from sorted(found, key=lambda finding: finding.line or 0)

    def _between_items(
        self, damage: list[DecodeError], stopped_by: DecodeError | None
    ) -> Iterator[Finding]:
        for error in _merged(stopped_by, damage):
            yield _damage(error, error.path or f"$[{self._next_index}]")
        damage.clear()

    def _conversation(self, item: Item, options: ReadOptions) -> Iterator[Finding]:
        index, self._next_index = self._next_index, self._next_index + 1
        try:
            reading = read_item(item, index, options)
        except DecodeError as error:
            if error._kind == "unread":
                with errors_from(self._name):
                    raise
            if error._kind == "no_conversation":
                self.conversations += 1
                yield Finding(error.line, error.path or "$", error._kind, error.reason, index)
                return
            self._first_error = self._first_error or error
            yield _damage(error, error.path or "$")._replace(conversation=index)
            return
        if isinstance(item, Piece):
            locations = Locations(item.data, False, options, reading)
            yield from self._pairing(reading.messages, locations, index, item.line)
        else:
            yield from self._pairing(
                reading.messages, None, index, item.line if isinstance(item, Record) else None
            )

    def _pairing(
        self,
        messages: MessageList,
        locations: Locations | None,
        conversation: int | None,
        first_line: int | None,
    ) -> Iterator[Finding]:
        self.conversations += 1
        self.messages += len(messages)
        root = "$" if conversation is None else f"$[{conversation}]"
        problems = [
            Refusal(at, kind, _REASONS[kind].format(f" {json.dumps(id)}" if id else ""), id)
            for at, id, kind in messages.check()
        ]
        problems += refusals(messages, self._target) if self._target else ()
        for at, kind, reason, call_id in problems:
            place: tuple[int, str] | None = 1, "$"
            if at is not None:
                place = locations.of_message(at, call_id) if locations else (1, f"$[{at}]")
            if place is None:
                line = None if conversation is None else first_line
                yield Finding(
                    line, root, kind, f"{reason} (message {at})", conversation, at, call_id
                )
            else:
                line, path = first_line and first_line + place[0] - 1, root + place[1][1:]
                yield Finding(line, path, kind, reason, conversation, at, call_id)


def _is_oversized(error: DecodeError) -> bool:
    return isinstance(error, LimitError) and "larger than" in error.reason


def _damage(error: DecodeError, path: str) -> Finding:
    return Finding(error.line, path, "damage", error.reason)


def _merged(stopped_by: DecodeError | None, damage: list[DecodeError]) -> list[DecodeError]:
    """The errors, with the strict reader's in place of recovery's vaguer report of the same one."""
    if stopped_by is None:
        return list(damage)
    offset = stopped_by.offset or 0
    same = min(damage, key=lambda error: abs((error.offset or 0) - offset), default=None)
    return [stopped_by, *(error for error in damage if error is not same)]


@contextmanager
def _collecting_damage() -> Iterator[list[DecodeError]]:
    damage: list[DecodeError] = []

    def collect(message: Warning | str, *origin: object, **details: object) -> None:
        if isinstance(message, RecoveryWarning) and isinstance(message.__cause__, DecodeError):
            damage.append(message.__cause__)

    with warnings.catch_warnings():
        warnings.simplefilter("always", RecoveryWarning)
        warnings.showwarning = collect
        yield damage
