"""Links a transcript's lines to their parents, and finds the current branch."""

from bisect import bisect_left

from chatcodec.errors import FormatError, Report, format_path
from chatcodec.formats.logs.claude_code.lines import ASSISTANT, Lines
from chatcodec.formats.logs.shared.columns import TRUE
from chatcodec.formats.logs.shared.trees import closing_a_cycle, leaves_among, path_to

_MENDED = "went on from the message before it"


class Tree:
    """`messages` are the numbers of the lines that hold one."""

    def __init__(self, lines: Lines, messages: list[int], report: Report) -> None:
        self._lines, self._report = lines, report
        # Early versions logged a subagent's conversation among the lines of the main one.
        self._main = [line for line in messages if lines.is_sidechain[line] != TRUE] or messages
        self._side = [line for line in messages if lines.is_sidechain[line] == TRUE]
        self._orphans: set[int] = set()
        self.parents: list[int | None] = []
        self._link(set(messages))

    def current_branch(self) -> list[int]:
        """The lines down to the newest message, bookkeeping included."""
        times = self._lines.timestamp
        leaves = leaves_among(self._main, self.parents)
        newest = max(leaves, key=lambda line: (times[line] or b"", line), default=None)
        path = path_to(newest, self.parents)
        for line in sorted(self._orphans.intersection(path)) if self._orphans else ():
            self._fault("expected a line's uuid, found one that no line has", line)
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
        for line in [line for line, parent in enumerate(parents) if parent is None]:
            if not lines.uuid[line] and line not in messages:
                continue
            if lines.logical_parent[line] or lines.subtype[line] == b'"compact_boundary"':
                # The logical parent may be in another file, or logged only behind the summary.
                logical = line_of.get(lines.logical_parent[line], line)
                parents[line] = logical if logical < line else self._before(line)
            elif lines.parent[line] in line_of:
                parents[line], looks_ahead = line_of[lines.parent[line]], True
            elif lines.parent[line]:
                # A summary, or a message with nothing before it, may go on from another file.
                parents[line] = self._before(line)
                if parents[line] is not None and lines.is_summary[line] != TRUE:
                    self._orphans.add(line)
            elif not has_links or self._cannot_open(line):
                parents[line] = self._before(line)
        while looks_ahead and (closing := closing_a_cycle(parents)):
            for line in closing:
                self._fault("expected an earlier line's uuid, found a cycle of parents", line)
                parents[line] = self._before(line)

    def _cannot_open(self, line: int) -> bool:
        lines = self._lines
        is_reply = lines.type[line] == ASSISTANT or lines.answers[line] is not None
        return is_reply or lines.is_summary[line] == TRUE or not lines.uuid[line]

    def _before(self, line: int) -> int | None:
        """The message before this line, in the same agent's conversation."""
        peers = self._side if self._lines.is_sidechain[line] == TRUE else self._main
        return peers[count - 1] if (count := bisect_left(peers, line)) else None

    def _fault(self, reason: str, line: int) -> None:
        self._report(FormatError(reason, format_path((line, "parentUuid"))), _MENDED)
