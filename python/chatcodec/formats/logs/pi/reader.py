"""A session's entries to its current branch and the others.

Each entry names its parent, bookkeeping too, and the last entry is the end of the current branch.
Version 1 has no ids, and is a plain list. Of concatenated files, each header begins a session.
"""

from collections.abc import Iterable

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
    names = _names(entries, lines)
    # A fork repeats the entries of another session, which may be in this file too.
    originals = _originals(entries, names)
    messages = _messages(entries, names, originals, report)
    parents, sessions = _tree(entries, report)
    paths = (_with_summaries_placed(path_to(leaf, parents), entries, at) for at, leaf in sessions)
    path = list(dict.fromkeys(originals[line] for own in paths for line in own))
    others = sorted(messages.keys() - set(path))
    id_at = {line: messages[at].id for line, at in enumerate(originals) if at in messages}
    above = forks(others, parents, id_at)
    branches = zip(map(messages.get, others), above, strict=True)
    return with_branches(NAME, map(messages.get, path), branches, _about(entries))


def _names(entries: list[Json], lines: list[bytes]) -> list[bytes]:
    """A fork copies entries with their ids, which are short and so need their times too."""
    return [
        current_backend.encode_json([entry["id"], entry.get("timestamp")])
        if entry.get("id")
        else line
        for entry, line in zip(entries, lines, strict=True)
    ]


def _originals(entries: list[Json], names: list[bytes]) -> list[int]:
    """For each line, that of the same entry in an earlier session, or else its own number."""
    first: dict[bytes, int] = {}
    originals, header = [], 0
    for line, (entry, name) in enumerate(zip(entries, names, strict=True)):
        header = line if entry.get("type") == "session" else header
        originals.append(at if (at := first.setdefault(name, line)) < header else line)
    return originals


def _messages(
    entries: list[Json], names: list[bytes], originals: list[int], report: Report
) -> dict[int, Message]:
    """By the number of its line, each entry that the model saw or wrote."""
    times = [entry.get("timestamp") for entry in entries]
    messages: dict[int, Message] = {}
    for line, message_id in enumerate(stable_ids(current_backend.encode_json(times), names)):
        if originals[line] != line:
            continue
        try:
            if (stored := read_entry(Node(entries[line], (line,)))) is not None:
                [messages[line]] = build_messages([stored | {"id": message_id}])
        except DecodeError as error:
            # The checks of the stored format know only the one message, and not its line.
            if not (error.path or "").startswith(path := format_path((line,))):
                error.path = path
            report(error, "skipped an invalid message")
    return messages


def _tree(entries: list[Json], report: Report) -> tuple[Parents, Iterable[tuple[int, int]]]:
    """Each line's parent, and for each session the line of its header and its last line."""
    leaves: dict[int, int] = {}
    parents: list[int | None] = []
    line_of: dict[str, int] = {}
    previous, header = None, 0
    for line, entry in enumerate(entries):
        named, parent = get_as(entry, "parentId", str), previous
        if entry.get("type") == "session":
            previous, parent, header = None, None, line
        elif named in line_of:
            parent = line_of[named]
        elif named and previous is not None:
            reason = "expected an earlier entry's id, found one that no earlier entry has"
            error = FormatError(reason, format_path((line, "parentId")))
            report(error, "went on from the entry before it")
        elif "parentId" in entry:
            parent = None
        parents.append(parent)
        if entry.get("type") != "session":
            previous = leaves[header] = line
            line_of |= {own: line} if (own := get_as(entry, "id", str)) else {}
    return parents, leaves.items()


def _with_summaries_placed(path: list[int], entries: list[Json], header: int) -> list[int]:
    """A compaction is logged after the entries that it keeps, but the model sees it before them."""
    position = {
        get_as(entries[line], "id", str) or line - header: at for at, line in enumerate(path)
    }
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
