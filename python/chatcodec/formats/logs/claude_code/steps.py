"""Groups a transcript's lines into replies, each followed by the results of its calls.

A reply is logged as several lines, and these and its results may be on side branches of the tree.
"""

from collections.abc import Iterable

from chatcodec.formats.logs.claude_code.lines import ASSISTANT, USER, Lines
from chatcodec.formats.logs.shared.trees import Parents

# The lines of one message, and the lines of the results that answer it.
_Step = tuple[list[int], list[int]]


class Steps:
    def __init__(self, lines: Lines, in_order: Iterable[int]) -> None:
        self._lines = lines
        self._steps: list[_Step] = []
        self._reply_of_id: dict[tuple[bytes | None, bytes | None], _Step] = {}
        self._reply_of_call: dict[bytes, _Step] = {}
        self._answered: set[bytes] = set()
        self._gather(in_order)

    def messages(self) -> list[list[int]]:
        """The lines of each message."""
        listed = []
        for own, behind in self._steps:
            listed.append(own)
            for line in behind:
                listed.append([line])
        return listed

    def adopt(self, others: list[int], parents: Parents) -> list[int]:
        """Take over the off-branch lines that belong to these replies. Returns the rest."""
        lines, taken = self._lines, dict[int, _Step]()
        for line in others:
            if lines.type[line] == ASSISTANT and (
                step := self._reply_of_id.get((lines.reply_id[line], lines.request_id[line]))
            ):
                step[0].append(line)
                self._reply_of_call.update(dict.fromkeys(lines.calls[line] or (), step))
                taken[line] = step
        # Of two results for one call, the later one stands.
        for line in reversed(others):
            answers = lines.answers[line] if lines.type[line] == USER else None
            is_new = answers and self._answered.isdisjoint(answers)
            if answers and is_new and (step := self._reply_of_call.get(answers[0])):
                step[1].append(line)
                self._answered.update(answers)
                taken[line] = step
        # Meta lines, such as a skill's text, follow the result that is their parent.
        for line in others:
            parent = parents[line]
            if lines.is_meta[line] and line not in taken and parent is not None and parent in taken:
                (step := taken[parent])[1].append(line)
                taken[line] = step
        for own, behind in {id(step): step for step in taken.values()}.values():
            own.sort()
            behind.sort(key=lambda line: (lines.answers[line] is None, line))
        return [line for line in others if line not in taken]

    def _goes_on(self, step: _Step, line: int) -> bool:
        """Whether a line hangs from the last block of this reply."""
        parent = self._lines.parent[line]
        return parent is not None and parent == self._lines.uuid[step[0][-1]]

    def _gather(self, in_order: Iterable[int]) -> None:
        lines, steps, reply_of_call = self._lines, self._steps, self._reply_of_call
        # Some gateways give every reply one id. If they give no request ids, a prompt ends it.
        requests, reply_of_id = lines.request_id, self._reply_of_id
        open_replies: set[tuple[bytes | None, bytes | None]] = set()
        types, reply_ids, calls, all_answers = (
            lines.type,
            lines.reply_id,
            lines.calls,
            lines.answers,
        )
        for line in in_order:
            if types[line] == ASSISTANT:
                key = reply_id, request = reply_ids[line], requests[line]
                step = reply_of_id.get(key)
                if step and (request or key in open_replies or self._goes_on(step, line)):
                    step[0].append(line)
                else:
                    steps.append(step := ([line], []))
                    if reply_id:
                        reply_of_id[key] = step
                        open_replies.add(key)
                for call in calls[line] or ():
                    reply_of_call[call] = step
            elif (answers := all_answers[line]) and (step := reply_of_call.get(answers[0])):
                step[1].append(line)
                self._answered.update(answers)
            else:
                steps.append(([line], []))
                if types[line] == USER and not (answers or lines.is_meta[line]):
                    open_replies.clear()
