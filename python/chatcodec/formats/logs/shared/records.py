"""Turns a log's decoded records into its history: gives ids, checks messages, parts branches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError, FormatError, Path, Report, format_path
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.shared.branches import with_branches
from chatcodec.formats.logs.shared.ids import stable_ids
from chatcodec.formats.logs.shared.trees import closing_a_cycle, path_to, top_down
from chatcodec.formats.shared.building import build_messages
from chatcodec.formats.shared.nodes import Node
from chatcodec.message import Message

_SKIPPED = "skipped an invalid message"


@dataclass(eq=False)
class Record:
    """A line or an item of a log, and the stored messages that it holds."""

    path: Path
    # The seed of its messages' ids. It must differ from that of any other log's record.
    name: str
    time: object
    messages: list[Json] = field(default_factory=list)
    is_current: bool = True
    # For a record on another branch: the one above it, which must come earlier.
    parent: "Record | None" = None

    def read(self, value: object, reader: Callable[[Node], list[Json]], report: Report) -> "Record":
        """Take the messages that `reader` finds in the value, or none if it is invalid."""
        try:
            self.messages = reader(Node(value, self.path, "a message"))
        except FormatError as error:
            report(error, _SKIPPED)
        return self


def digest(*values: object) -> str:
    """A name for a record that has no id of its own."""
    return blake2b(current_backend.encode_json(list(values)), digest_size=12).hexdigest()


def conversation_of(
    format: str, records: Sequence[Record], parameters: Json, report: Report
) -> Conversation:
    owners = [record for record in records for _ in record.messages]
    times = current_backend.encode_json([record.time for record in owners])
    ids = stable_ids(times, [name for record in records for name in _seeds(record)])
    stored = [message for record in records for message in record.messages]
    stored = [message | {"id": id} for message, id in zip(stored, ids, strict=True)]
    messages = iter(_built(stored, owners, report))
    current: list[Message] = []
    others: list[tuple[Message | None, str | None]] = []
    last_id: dict[Record | None, str | None] = {}
    for record in records:
        above = last_id.get(record.parent)
        for _, message in zip(record.messages, messages, strict=False):
            if message is None:
                continue
            if record.is_current:
                current.append(message)
            else:
                others.append((message, above))
            above = message.id
        last_id[record] = above
    return with_branches(format, current, others, parameters)


def as_tree(
    records: Sequence[Record], parents: Sequence[str], leaf: str, key: str, report: Report
) -> list[Record]:
    """Link records by the names of their parents, which are under `key`, and order them.

    The current branch ends at the record named `leaf`, or else at the last that has no child.
    """
    number = {record.name: at for at, record in enumerate(records)}
    links = [number.get(parent) for parent in parents]

    def mend(at: int, found: str, parent: int | None) -> None:
        reason = f"expected an earlier message's id, found {found}"
        report(FormatError(reason, format_path((*records[at].path, key))), "linked it anew")
        links[at] = parent

    for at, parent in enumerate(parents):
        if at and parent and links[at] is None:
            mend(at, "one that no message has", at - 1)
    for at in closing_a_cycle(links):
        mend(at, "a cycle of parents", None)
    last = max(set(range(len(records))).difference(links), default=None)
    on_path = set(path_to(number.get(leaf, last), links))
    for at, (record, link) in enumerate(zip(records, links, strict=True)):
        record.is_current, record.parent = at in on_path, None if link is None else records[link]
    return [records[at] for at in top_down(links)]


def _seeds(record: Record) -> Iterator[bytes]:
    """A result is named for its call, since those of parallel calls arrive in any order."""
    count = 0
    for message in record.messages:
        if message["role"] == "tool" and (own := message["content"][0].get("id")):
            yield f"{record.name}/{own}".encode(errors="replace")
        else:
            yield f"{record.name}#{count}".encode(errors="replace")
            count += 1


def _built(stored: list[Json], owners: list[Record], report: Report) -> Sequence[Message | None]:
    try:
        return build_messages(stored)
    except DecodeError:
        return [_built_alone(*pair, report) for pair in zip(stored, owners, strict=True)]


def _built_alone(stored: Json, owner: Record, report: Report) -> Message | None:
    try:
        return build_messages([stored])[0]
    except DecodeError as error:
        error.path = format_path(owner.path)
        report(error, _SKIPPED)
        return None
