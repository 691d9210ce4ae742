"""The base of the logs' formats."""

from collections.abc import Callable, Iterator
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import RECOVER, DecodeError, FormatError, Report
from chatcodec.formats.detection import Signature, confidence_in
from chatcodec.formats.interface import Conversation, Format, Json
from chatcodec.formats.logs.shared.columns import decoded
from chatcodec.formats.logs.shared.entries import Unread
from chatcodec.formats.shared.nodes import Node, mismatch, split_envelope
from chatcodec.history import MessageList

# Runs a query with its parameters, and gives each row by the names of its columns.
Select = Callable[..., Iterator[Json]]


def refuse(cause: DecodeError, action: str) -> None:
    """The `Report` that raises, for reading without recovery."""
    raise cause._advise(RECOVER)


class Log(Format):
    def read(self, value: Any, report: Report = refuse) -> Conversation:
        """Damage goes to `report`. If that returns, the damage is mended or skipped."""
        raise NotImplementedError

    def add_companion(self, messages: MessageList, companion: Any) -> None:
        """Add what the program keeps in a second file. See `Files.companions`."""
        raise NotImplementedError

    def read_database(self, select: Select) -> Iterator[Json]:
        """Each conversation in the declared tables, as `read` takes it."""
        raise NotImplementedError


class Transcript(Log):
    """JSON Lines that wrap a provider's messages."""

    def read_lines(self, data: bytes, report: Report) -> Conversation | None:
        """`None` unless each line is a JSON object. Error paths count only non-blank lines."""
        raise NotImplementedError

    def find_messages(self, data: bytes, report: Report) -> Unread | None:
        """For a caller that wants few of the messages. `None` if they must all be read."""
        return None

    def read(self, value: Any, report: Report = refuse) -> Conversation:
        lines, _, parameters = split_envelope(value, "messages")
        objects = [_as_object(line, index, report) for index, line in enumerate(lines)]
        found = self.read_lines(b"\n".join(map(current_backend.encode_json, objects)), report)
        assert found is not None
        if not found.messages and objects and not confidence_in(self.name, Signature(objects)):
            raise FormatError(f"expected the lines of a {self.name} transcript, found none", "$")
        found.parameters = parameters | found.parameters
        return found


class DecodedTranscript(Transcript):
    """A transcript whose reader takes its lines as Python objects."""

    def read_objects(self, lines: list[Json], report: Report) -> Conversation:
        raise NotImplementedError

    def read_lines(self, data: bytes, report: Report) -> Conversation | None:
        if (columns := current_backend.split_columns(data, ("",))) is None:
            return None
        return self.read_objects(list(map(decoded, columns[0])), report)


def sole_conversation(value: Any) -> Node:
    """A conversation of an export, which may stand alone in the export's array."""
    is_listed = isinstance(value, list) and len(value) == 1
    return Node(value[0], (0,)) if is_listed else Node(value, (), "a conversation")


def _as_object(line: object, index: int, report: Report) -> Json:
    if isinstance(line, dict):
        return line
    report(mismatch("an object", line, (index,)), "skipped an invalid line")
    return {}
