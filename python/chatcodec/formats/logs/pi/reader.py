"""A session's entries to its current branch and the others.

Each entry names its parent, bookkeeping too, and the last entry is the end of the current branch.
Version 1 has no ids, and is a plain list.
"""

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError, FormatError, Report, format_path
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.pi.messages import NAME, read_entry
from chatcodec.formats.logs.shared.branches import with_branches
from chatcodec.formats.logs.shared.columns import decoded, report_stray
from chatcodec.formats.logs.shared.ids import stable_ids
from chatcodec.formats.logs.shared.trees import Parents, forks, path_to
from chatcodec.formats.shared.building import build_messages
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.message import Message


def read_session(data: bytes, report: Report) -> Conversation | None:
    if (columns := current_backend.split_columns(data, ("", "role"))) is None:
        return None
    lines, roles = columns
    report_stray(roles, report)
    entries: list[Json] = list(map(decoded, lines))
    messages = _messages(entries, lines, report)
    parents, leaf = _tree(entries, report)
    path = _with_summaries_placed(path_to(leaf, parents), entries)
    others = sorted(messages.keys() - set(path))
    above = forks(others, parents, {line: message.id for line, message in messages.items()})
    branches = zip(map(messages.get, others), above, strict=True)
    return with_branches(NAME, map(messages.get, path), branches, _about(entries))


def _messages(entries: list[Json], lines: list[bytes], report: Report) -> dict[int, Message]:
    """By the number of its line, each entry that the model saw or wrote."""
    times = [entry.get("timestamp") for entry in entries]
    # A fork copies entries with their ids, which are short and so are told apart by their times.
    names = [
        current_backend.encode_json([entry["id"], time]) if entry.get("id") else line
        for entry, time, line in zip(entries, times, lines, strict=True)
    ]
    messages = {}
    for line, message_id in enumerate(stable_ids(current_backend.encode_json(times), names)):
        try:
            if (stored := read_entry(Node(entries[line], (line,)))) is not None:
                [messages[line]] = build_messages([stored | {"id": message_id}])
        except DecodeError as error:
            # The checks of the stored format know only the one message, and not its line.
            if not (error.path or "").startswith(path := format_path((line,))):
                error.path = path
            report(error, "skipped an invalid message")
    return messages


def _tree(entries: list[Json], report: Report) -> tuple[Parents, int | None]:
    """Each line's parent, and the last line of the tree."""
    parents: list[int | None] = []
    line_of: dict[str, int] = {}
    previous, is_opening = None, True
    for line, entry in enumerate(entries):
        named, parent = get_as(entry, "parentId", str), previous
        if entry.get("type") == "session":
            is_opening = True
        elif named in line_of:
            parent = line_of[named]
        elif named and not is_opening:
            reason = "expected an earlier entry's id, found one that no earlier entry has"
            error = FormatError(reason, format_path((line, "parentId")))
            report(error, "went on from the entry before it")
        elif "parentId" in entry and not is_opening:
            parent = None
        parents.append(parent)
        if entry.get("type") != "session":
            previous, is_opening = line, False
            line_of |= {own: line} if (own := get_as(entry, "id", str)) else {}
    return parents, previous


def _with_summaries_placed(path: list[int], entries: list[Json]) -> list[int]:
    """A compaction is logged after the entries that it keeps, but the model sees it before them."""
    position = {get_as(entries[line], "id", str) or line: at for at, line in enumerate(path)}
    places, earliest = {}, 0
    for at, line in enumerate(path):
        if (entry := entries[line]).get("type") == "compaction":
            kept = get_as(entry, "firstKeptEntryId", str) or get_as(
                entry, "firstKeptEntryIndex", int
            )
            earliest = max(earliest, min(position.get(kept, at), at))
            places[line] = earliest - 0.5
    return [line for at, line in sorted(enumerate(path), key=lambda it: places.get(it[1], it[0]))]


def _about(entries: list[Json]) -> Json:
    """The header's keys, and the session's last name as its title."""
    header = next((entry for entry in entries if entry.get("type") == "session"), {})
    names = [entry.get("name") for entry in entries if entry.get("type") == "session_info"]
    return without_blanks(
        header | {"title": names[-1] if names else header.get("title")}, ("type",)
    )
