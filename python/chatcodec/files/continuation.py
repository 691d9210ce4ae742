"""Writes the lines that `append` adds to a JSON Lines file in a format other than the stored one.

A writer's output for a message can depend on earlier messages: a result takes its call's id and
name, and a call needs an id that is not taken. So the file's last messages are read back as
context. The context is written once alone and once followed by the new messages, and the difference
is what gets appended.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby, islice, takewhile

from chatcodec.codec.batches import read_pieces
from chatcodec.codec.render import dump_lines
from chatcodec.declarations import DECLARATIONS
from chatcodec.errors import DecodeError, LossError
from chatcodec.files.line_formats import LINES, lines_in
from chatcodec.formats.providers.shared.call_ids import legal_id
from chatcodec.framing import Piece
from chatcodec.history import MessageList
from chatcodec.message import (
    AssistantMessage,
    Message,
    ToolCall,
    ToolResult,
)
from chatcodec.message.media_files import StrPath

_FIRST_LINES = 16
# How far back to look for calls. Some servers reuse ids in every reply, and any earlier turn with
# calls reveals that.
_LINES_SEARCHED = 256
# A writer renames a taken or illegal id to its start, `_` and a digest: `a.b` to `a_b_1f0c9e2d4`.
_RENAMED_ID = re.compile(r"(.+)_[0-9a-f]{9}", re.DOTALL)
# The ids that writers generate for a call without one: a digest, or `call_<digest>_<number>`.
_GENERATED_ID = re.compile(r"[0-9a-f]{9}|call_[0-9a-f]+_\d+")
# A long id is cut before its digest is added, but no format cuts it shorter than this.
_SHORTEST_CUT_ID = 30
_INDEX = re.compile(r"\$\[(\d+)\]")


class Continuation:
    """The lines for one append. `backward()` gives the file's lines, last first.

    After `lines_for`, `losses` has what the format could not hold.
    """

    def __init__(
        self, backward: Callable[[], Iterator[Piece]], format: str, file_root: StrPath | None
    ) -> None:
        self.losses: list[LossError] = []
        self._backward, self._format, self._file_root = backward, format, file_root
        self._ids = DECLARATIONS[format].call_ids
        self._added: list[Piece] = []
        self._count = 0  # How many of the caller's messages have been added.

    def lines_for(self, messages: Sequence[Message]) -> bytes:
        if not self._add(messages, all_at_once=True):
            # The writer changed existing lines. Try again, one run of a role at a time.
            for _, run in groupby(messages, lambda message: message.role):
                self._add(list(run), all_at_once=False)
        return b"".join(line.data + b"\n" for line in self._added)

    def _add(self, messages: Sequence[Message], all_at_once: bool) -> bool:
        """Add the messages' lines. False if writing them changes the context's own lines."""
        earlier = self._context_of(messages)
        messages = self._with_written_ids(messages, earlier)
        contexts: list[Sequence[Message]] = [earlier]
        if not all_at_once:
            contexts += [*_separating_contexts(earlier, messages), []]
        for context in contexts:
            old: list[LossError] = []
            losses: list[LossError] = []
            before, data = self._write(context, old), self._write([*context, *messages], losses)
            if data.startswith(before):
                self._added += lines_in(data[len(before) :])
                known = set(map(str, old))
                self._add_losses([it for it in losses if str(it) not in known], len(context))
                self._check_order(messages, earlier)
                self._count += len(messages)
                return True
        return False

    def _context_of(self, messages: Sequence[Message]) -> MessageList:
        """Read back as few earlier messages as the new ones need. Each try doubles the lines."""
        if not any(m.is_tool_call or m.is_tool_return or m.is_instructions for m in messages):
            return MessageList()
        calls = [call for message in messages for call in message.tool_calls]
        needs_whole_file = self._needs_new_ids(calls)
        lines, taken = chain(reversed(self._added), self._backward()), list[Piece]()
        while True:
            wanted = None if needs_whole_file else max(len(taken), _FIRST_LINES)
            taken += (more := list(islice(lines, wanted)))
            is_all = wanted is None or len(more) < wanted
            try:
                earlier = read_pieces(LINES, taken[::-1], self._format).messages
            except DecodeError:  # The lines may start in the middle of a message.
                if is_all:
                    raise
                continue
            if is_all:
                return earlier
            needs_whole_file = self._is_an_id_taken(calls, earlier)
            has_seen_ids = len(taken) >= _LINES_SEARCHED or any(m.is_tool_call for m in earlier)
            is_in_doubt = needs_whole_file or (
                calls and not has_seen_ids and not self._ids.may_recur
            )
            if not is_in_doubt and self._is_enough(earlier, messages):
                return earlier

    def _needs_new_ids(self, calls: Sequence[ToolCall]) -> bool:
        """Whether the writer must generate an id, which must differ from all in the file."""
        given = [call.id for call in calls if call.id]
        is_one_missing = self._ids.is_required and len(given) < len(calls)
        legal = {id for id in given if legal_id(id, self._ids.limits) == id}
        return self._ids.is_written and (is_one_missing or len(legal) < len(given))

    def _is_an_id_taken(self, calls: Sequence[ToolCall], earlier: MessageList) -> bool:
        """Whether a new call must be renamed because an earlier one has, or had, its id."""
        ids = {call.id for call in calls if call.id}
        seen = (call.id for message in earlier for call in message.tool_calls if call.id)
        for written in seen:
            if written in ids or _stem(written) in ids:
                return not self._ids.may_recur
        return False

    def _check_order(self, messages: Sequence[Message], earlier: MessageList) -> None:
        """Report results that are out of order, in a format that pairs them by position."""
        answers = takewhile(lambda message: message.is_tool, messages)
        results = [result for message in answers for result in message.tool_results]
        turn = list(takewhile(lambda message: not message.is_user, reversed(earlier)))[::-1]
        pairs = zip(results, _unanswered(MessageList(turn)), strict=False)
        is_in_order = all(result.name in (None, call.name) for result, call in pairs)
        if not is_in_order and not self._ids.is_written:
            reason = f"{self._format} has no place for a result that is out of its call's order"
            self.losses.append(LossError(reason, f"$[{self._count}]"))

    def _is_enough(self, earlier: MessageList, messages: Sequence[Message]) -> bool:
        """Whether `earlier` has its last turn with calls whole, and every new result's call."""
        roles = [role for role, _ in groupby(message.is_assistant for message in earlier)]
        # With fewer changes of speaker, the turn may have begun before the lines that were read.
        if len(roles) < 3 and any(message.is_tool_call for message in earlier):
            return False
        both = MessageList([*earlier, *self._with_written_ids(messages, earlier)])
        problems = (problem for problem in both.check() if problem.index >= len(earlier))
        return all(problem.kind != "orphaned_result" for problem in problems)

    def _with_written_ids(
        self, messages: Sequence[Message], earlier: MessageList
    ) -> Sequence[Message]:
        """The messages, with each result's id changed to the one that the file has for its call."""
        waiting = [call.id for call in _unanswered(earlier) if call.id]
        if not any(_stem(written) or _GENERATED_ID.fullmatch(written) for written in waiting):
            return messages
        new_call_ids: set[str | None] = set()
        renamed = []
        for message in messages:
            new_call_ids.update(call.id for call in message.tool_calls)
            parts = [
                self._with_written_id(part, waiting)
                if isinstance(part, ToolResult) and part.id not in new_call_ids
                else part
                for part in message.parts
            ]
            renamed.append(message.replace(parts=parts))
        return renamed

    def _with_written_id(self, result: ToolResult, waiting: list[str]) -> ToolResult:
        """Match a `waiting` id, and use it up: the same one, a renamed one, or a generated one."""
        if not result.id:
            return result
        legal = legal_id(result.id, self._ids.limits)
        found = [written for written in waiting if written in (result.id, legal)]
        found = found or [written for written in waiting if _is_renaming_of(written, result.id)]
        found = found or list(filter(_GENERATED_ID.fullmatch, waiting))
        if not found:
            return result
        waiting.remove(found[0])
        return ToolResult(
            found[0],
            result.name,
            result.value,
            content=result.content,
            is_error=result.is_error,
            extensions=result.extensions,
        )

    def _write(self, messages: Sequence[Message], losses: list[LossError]) -> bytes:
        return dump_lines(
            list(messages), self._format, on_loss=losses.append, file_root=self._file_root
        )

    def _add_losses(self, losses: list[LossError], context_size: int) -> None:
        """Keep the losses of the new messages, with indexes in the caller's list."""
        for loss in losses:
            if match := _INDEX.match(loss.path or ""):
                if (index := int(match[1]) - context_size) < 0:
                    continue
                loss.path = f"$[{self._count + index}]{match.string[match.end() :]}"
            self.losses.append(loss)


def _separating_contexts(
    earlier: MessageList, messages: Sequence[Message]
) -> Iterator[list[Message]]:
    """Other contexts to try, whose last line the writer will not merge with the messages."""
    if messages[0].is_tool:
        yield [AssistantMessage(_unanswered(earlier))]
    yield [*earlier, Message("user" if messages[0].is_assistant else "assistant", "-")]


def _unanswered(messages: MessageList) -> list[ToolCall]:
    """The calls that have no result yet. Among calls with one id, or none, those are the last."""
    waiting: list[ToolCall] = []
    problems = (problem for problem in messages.check() if problem.kind == "unanswered_call")
    for index, of_message in groupby(problems, lambda problem: problem.index):
        ids, calls = [problem.call_id for problem in of_message], []
        for call in reversed(messages[index].tool_calls):
            if call.id in ids:
                ids.remove(call.id)
                calls.append(call)
        waiting += reversed(calls)
    return waiting


def _stem(written: str) -> str | None:
    """A renamed id without its digest. `None` for any other id."""
    match = _RENAMED_ID.fullmatch(written)
    return match and match[1]


def _is_renaming_of(written: str, given: str) -> bool:
    """Whether `written` is `given` renamed: `_` for illegal characters, maybe cut, and a digest."""
    stem = _stem(written) or ""
    is_as_long = len(stem) == len(given) or _SHORTEST_CUT_ID <= len(stem) < len(given)
    return is_as_long and all(one in (other, "_") for one, other in zip(stem, given, strict=False))
