"""The lines that go on with a file in another format.

What a writer makes of a message can depend on those before it: a result takes its call's id and
name, and a call gets an id that is not taken. So the new messages are written behind the file's
last ones, and the lines of those are then left off.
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
    ToolMessage,
    ToolResult,
    UserMessage,
)
from chatcodec.message.media_files import StrPath

_FIRST_LINES = 16
# Some servers number each reply's calls afresh, which the last turn with calls gives away.
_LINES_SEARCHED = 256
# An id that was taken or illegal is written as its beginning and a digest.
_RENAMED_ID = re.compile(r"(.+)_[0-9a-f]{9}", re.DOTALL)
# What providers' and frameworks' writers give a call that has no id.
_DIGEST = re.compile("[0-9a-f]{9}")
_GENERATED_ID = re.compile(rf"{_DIGEST.pattern}|call_\d+_\d+")
_SHORTEST_CUT_ID = 30
_INDEX = re.compile(r"\$\[(\d+)\]")


class Continuation:
    """`backward()` gives the file's lines, last first. The writer's losses gather in `losses`."""

    def __init__(
        self, backward: Callable[[], Iterator[Piece]], format: str, file_root: StrPath | None
    ) -> None:
        self.losses: list[LossError] = []
        self._backward, self._format, self._file_root = backward, format, file_root
        self._ids = DECLARATIONS[format].call_ids
        self._added: list[Piece] = []
        self._count = 0

    def lines_for(self, messages: Sequence[Message]) -> bytes:
        if not self._add(messages, all_at_once=True):
            # The writer would merge or move some, into lines that are written already.
            for _, run in groupby(messages, lambda message: message.role):
                self._add(list(run), all_at_once=False)
        return b"".join(line.data + b"\n" for line in self._added)

    def _add(self, messages: Sequence[Message], all_at_once: bool) -> bool:
        earlier = self._context_of(messages)
        messages = self._with_written_ids(messages, earlier)
        contexts: list[Sequence[Message]] = [earlier]
        if not all_at_once:
            contexts += [*_separating_contexts(earlier, messages), []]
        padding = self._id_counter_padding(earlier)
        for context in ([*padding, *context] for context in contexts):
            losses: list[LossError] = []
            before, data = self._write(context, []), self._write([*context, *messages], losses)
            if data.startswith(before):
                self._added += lines_in(data[len(before) :])
                self._add_losses(losses, len(context))
                self._check_order(messages, earlier)
                self._count += len(messages)
                return True
        return False

    def _context_of(self, messages: Sequence[Message]) -> MessageList:
        """As few of the earlier messages as will do."""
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
            except DecodeError:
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
        """An id that the writer makes up must differ from every other in the file."""
        given = [call.id for call in calls if call.id]
        is_one_missing = self._ids.is_required and len(given) < len(calls)
        legal = {id for id in given if legal_id(id, self._ids.limits) == id}
        return self._ids.is_written and (is_one_missing or len(legal) < len(given))

    def _is_an_id_taken(self, calls: Sequence[ToolCall], earlier: MessageList) -> bool:
        """Then its replacement must differ from every other in the file."""
        ids = {call.id for call in calls if call.id}
        seen = (call.id for message in earlier for call in message.tool_calls if call.id)
        for written in seen:
            if written in ids or _stem(written) in ids:
                return not self._ids.may_recur
        return False

    def _id_counter_padding(self, earlier: MessageList) -> list[Message]:
        """A turn that takes the writer's count of calls without ids to where the file has it."""
        count = sum(bool(_DIGEST.fullmatch(c.id or "")) for m in earlier for c in m.tool_calls)
        if not count or not self._ids.may_recur:
            return []
        results = ToolMessage([ToolResult(None, value="-")] * count)
        return [AssistantMessage([ToolCall(None, "f")] * count), results, UserMessage("-")]

    def _check_order(self, messages: Sequence[Message], earlier: MessageList) -> None:
        """Where ids are not written, a result answers the first call that waits."""
        answers = takewhile(lambda message: message.is_tool, messages)
        results = [result for message in answers for result in message.tool_results]
        turn = list(takewhile(lambda message: not message.is_user, reversed(earlier)))[::-1]
        pairs = zip(results, _unanswered(MessageList(turn)), strict=False)
        is_in_order = all(result.name in (None, call.name) for result, call in pairs)
        if not is_in_order and not self._ids.is_written:
            reason = f"{self._format} has no place for a result that is out of its call's order"
            self.losses.append(LossError(reason, f"$[{self._count}]"))

    def _is_enough(self, earlier: MessageList, messages: Sequence[Message]) -> bool:
        """Whether they hold the whole of the last turn with calls, and each call now answered."""
        roles = [role for role, _ in groupby(message.is_assistant for message in earlier)]
        if len(roles) < 3 and any(message.is_tool_call for message in earlier):
            return False
        both = MessageList([*earlier, *self._with_written_ids(messages, earlier)])
        problems = (problem for problem in both.check() if problem.index >= len(earlier))
        return all(problem.kind != "orphaned_result" for problem in problems)

    def _with_written_ids(
        self, messages: Sequence[Message], earlier: MessageList
    ) -> Sequence[Message]:
        """The messages, with each result naming its call by the id that the file has for it."""
        waiting = [call.id for call in _unanswered(earlier) if call.id]
        if not any(_stem(written) or _GENERATED_ID.fullmatch(written) for written in waiting):
            return messages
        own: set[str | None] = set()
        renamed = []
        for message in messages:
            own.update(call.id for call in message.tool_calls)
            parts = [
                self._with_written_id(part, waiting)
                if isinstance(part, ToolResult) and part.id not in own
                else part
                for part in message.parts
            ]
            renamed.append(message.replace(parts=parts))
        return renamed

    def _with_written_id(self, result: ToolResult, waiting: list[str]) -> ToolResult:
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
        """The new messages' losses, at their places in the caller's list."""
        for loss in losses:
            if match := _INDEX.match(loss.path or ""):
                if (index := int(match[1]) - context_size) < 0:
                    continue
                loss.path = f"$[{self._count + index}]{match.string[match.end() :]}"
            self.losses.append(loss)


def _separating_contexts(
    earlier: MessageList, messages: Sequence[Message]
) -> Iterator[list[Message]]:
    """Contexts whose last line the messages cannot join."""
    if messages[0].is_tool:
        yield [AssistantMessage(_unanswered(earlier))]
    yield [*earlier, Message("user" if messages[0].is_assistant else "assistant", "-")]


def _unanswered(messages: MessageList) -> list[ToolCall]:
    """The calls that wait for a result. Of those with one id or none, the last do."""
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
    match = _RENAMED_ID.fullmatch(written)
    return match and match[1]


def _is_renaming_of(written: str, given: str) -> bool:
    """An illegal character is written as `_`, and a long id is cut."""
    stem = _stem(written) or ""
    is_as_long = len(stem) == len(given) or _SHORTEST_CUT_ID <= len(stem) < len(given)
    return is_as_long and all(one in (other, "_") for one, other in zip(stem, given, strict=False))
