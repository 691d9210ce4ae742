"""Links a transcript's lines to their parents, and finds the current branch."""

from bisect import bisect_left
from itertools import pairwise

from chatcodec.errors import FormatError, Report, format_path
from chatcodec.formats.logs.claude_code.lines import ASSISTANT, Lines
from chatcodec.formats.logs.shared.columns import TRUE
from chatcodec.formats.logs.shared.trees import closing_a_cycle, leaves_among, top_down

_MENDED = "went on from the message before it"


class Tree:
    """`messages` are the numbers of the lines that hold one."""

    def __init__(self, lines: Lines, messages: list[int], report: Report) -> None:
        self._lines, self._report = lines, report
        # Early versions logged a subagent's conversation among the lines of the main one.
        self._main = [line for line in messages if lines.is_sidechain[line] != TRUE] or messages
        self._side = [line for line in messages if lines.is_sidechain[line] == TRUE]
        self._sessions = _sessions_of(lines, self._main)
        self.parents: list[int | None] = []
        self._link(set(messages))

    def current_branch(self) -> list[int]:
        """The lines down to the newest message of each session in turn, bookkeeping included."""
        times, sessions, parents = self._lines.timestamp, self._sessions, self.parents
        if sessions:
            parents = [
                parent if parent is not None and sessions[parent] == session else None
                for parent, session in zip(parents, sessions, strict=True)
            ]
        leaves: dict[object, list[int]] = (
            {sessions[at]: [] for at in self._main} if sessions else {}
        )
        for leaf in leaves_among(self._main, parents):
            leaves.setdefault(sessions[leaf] if sessions else None, []).append(leaf)
        path: list[int] = []
        taken: set[int] = set()
        for own in leaves.values():
            line: int | None = max(own, key=lambda leaf: (times[leaf] or b"", leaf))
            upwards = []
            while line is not None and line not in taken:
                upwards.append(line)
                line = self.parents[line]
            path += reversed(upwards)
            taken.update(upwards if sessions else ())
        return path

    def _link(self, messages: set[int]) -> None:
        lines, parents = self._lines, self.parents
        # When a uuid is logged again, later lines refer to the newer copy.
        line_of: dict[bytes | None, int] = {}
        for line, (uuid, parent) in enumerate(zip(lines.uuid, lines.parent, strict=True)):
            parents.append(line_of.get(parent))
            if uuid:
                line_of[uuid] = line
        has_links, looks_ahead = any(lines.parent), False
        boundaries = []
        for line in [line for line, parent in enumerate(parents) if parent is None]:
            if not lines.uuid[line] and line not in messages:
                continue
            if lines.logical_parent[line] or lines.subtype[line] == b'"compact_boundary"':
                # The logical parent may be in another file, or logged only behind the summary.
                logical = line_of.get(lines.logical_parent[line], line)
                parents[line] = logical if logical < line else self._before(line)
                boundaries.append(line)
            elif lines.parent[line] in line_of:
                parents[line], looks_ahead = line_of[lines.parent[line]], True
            elif lines.parent[line] or not has_links or self._cannot_open(line):
                # Claude Code names parents that it never logged, or logged in another file.
                parents[line] = self._before(line)
        if len(boundaries) > 1:
            self._link_past_copies(boundaries, messages)
        if looks_ahead and self._break_cycles() and closing_a_cycle(parents):
            # The new links made new cycles. Links that only point back can make none.
            rooted = set(top_down(parents))
            for line, above in enumerate(parents):
                if line not in rooted and above is not None and above >= line:
                    parents[line] = self._before(line)

    def _break_cycles(self) -> bool:
        closing = closing_a_cycle(self.parents)
        for line in closing:
            reason = "expected an earlier line's uuid, found a cycle of parents"
            self._report(FormatError(reason, format_path((line, "parentUuid"))), _MENDED)
            self.parents[line] = self._before(line)
        return bool(closing)

    def _link_past_copies(self, boundaries: list[int], messages: set[int]) -> None:
        """A later compaction may log the oldest lines again and follow them, past newer turns."""
        uuids, parents = self._lines.uuid, self.parents
        first = {uuids[line]: line for line in reversed(self._main)}
        originals = [line for line in self._main if first[uuids[line]] == line]
        for previous, boundary in pairwise(boundaries):
            line, above = boundary, parents[boundary]
            while above is not None and previous < above < line and above not in messages:
                line, above = above, parents[above]
            if above is None or not first.get(uuids[above], above) < previous < above:
                continue
            if (newest := originals[bisect_left(originals, boundary) - 1]) > previous:
                parents[boundary] = newest

    def _cannot_open(self, line: int) -> bool:
        lines = self._lines
        is_reply = lines.type[line] == ASSISTANT or lines.answers[line] is not None
        return is_reply or lines.is_summary[line] == TRUE or not lines.uuid[line]

    def _before(self, line: int) -> int | None:
        """The message before this line, in the same agent's conversation."""
        peers = self._side if self._lines.is_sidechain[line] == TRUE else self._main
        if not (count := bisect_left(peers, line)):
            return None
        before, sessions = peers[count - 1], self._sessions
        return before if not sessions or sessions[before] == sessions[line] else None


def _sessions_of(lines: Lines, main: list[int]) -> list[object]:
    """Each line's session, or nothing if there is only one. Concatenated files have several."""
    # A subagent's own file has its parent's session id.
    has_agents = bool(main) and lines.is_sidechain[main[0]] == TRUE
    if len({*lines.session, None}) <= 2 and (not has_agents or len({*lines.agent, None}) <= 2):
        return []
    sessions: list[object] = []
    session = agent = None
    for own_session, own_agent in zip(lines.session, lines.agent, strict=True):
        session, agent = own_session or session, own_agent or agent
        sessions.append((session, agent if has_agents else None))
    return sessions
