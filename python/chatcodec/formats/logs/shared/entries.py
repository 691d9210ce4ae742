"""Passes the provider's messages inside a transcript to that provider's reader."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError, FormatError, LimitError, Report
from chatcodec.formats.interface import Format, Json
from chatcodec.formats.logs.shared.columns import NULL, Column
from chatcodec.formats.logs.shared.ids import stable_ids
from chatcodec.formats.shared.building import build_messages
from chatcodec.history import MessageList
from chatcodec.message import Message


@dataclass
class Entries:
    """For each message: the provider's JSON, its first line, and the seed of its id."""

    json: list[bytes]
    lines: list[int]
    names: list[bytes]
    # Keywords for `replace`, by message number: what only the log knows about a message.
    fields: dict[int, Json] = field(default_factory=dict)

    def ids(self, timestamps: Column) -> list[str]:
        times = _array([timestamps[line] or NULL for line in self.lines])
        return stable_ids(times, self.names)

    def read(
        self, ids: list[str], provider: Format, key: str, report: Report
    ) -> Sequence[Message | None]:
        """`key` is the member of a line that holds the provider's message."""
        together = _read(self.json, provider, "".join(ids).encode())
        messages: Sequence[Message | None]
        if isinstance(together, DecodeError) or len(together) != len(ids):
            # Read singly, so that no messages merge and an error can name its line.
            pairs = zip(self.json, self.lines, strict=True)
            messages = [_read_alone(json, provider, f"$[{at}].{key}", report) for json, at in pairs]
        else:
            messages = together
        named = [
            message if message is None or message.id == id else message.replace(id=id)
            for message, id in zip(messages, ids, strict=True)
        ]
        for number, fields in self.fields.items():
            if (message := named[number]) is not None:
                named[number] = message.replace(**fields)
        return named


class Unread(NamedTuple):
    """The provider's JSON of each message of a transcript's current branch."""

    json: list[bytes]
    provider: Format

    def read(self, places: Sequence[int]) -> MessageList | None:
        """Those messages, without what only the log knows of them. `None` if one is invalid."""
        read = _read([self.json[at] for at in places], self.provider)
        return None if isinstance(read, DecodeError) or len(read) != len(places) else read


def _array(items: list[bytes]) -> bytes:
    # The brackets go on the ends first, since a copy of the whole would cost far more.
    if len(items) < 2:
        return b"[%b]" % b"".join(items)
    return b",".join([b"[" + items[0], *items[1:-1], items[-1] + b"]"])


def _read_alone(json: bytes, provider: Format, path: str, report: Report) -> Message | None:
    read = _read([json], provider)
    if not isinstance(read, DecodeError):
        return read.last
    kind = LimitError if isinstance(read, LimitError) else FormatError
    report(kind(read.reason, path), "skipped an invalid message")
    return None


def _read(items: list[bytes], provider: Format, ids: bytes = b"") -> MessageList | DecodeError:
    """Read the items. Rust sets `ids` as it builds the messages, which saves a copy of each."""
    data = _array(items)
    if found := current_backend.read_provider(data, MessageList, provider.name, False, None, ids):
        return found[0]
    try:
        return build_messages(provider.read(current_backend.decode_json(data)).messages)
    except DecodeError as error:
        return error.with_traceback(None)
