"""Finds what would make a provider refuse a history. Rust counterpart: `history/problems.rs`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from chatcodec.history.pairing import pair_up
from chatcodec.message import Message, ToolCall

Kind: TypeAlias = Literal[
    "unanswered_call", "orphaned_result", "misplaced_result", "repeated_id", "invalid_arguments"
]


class Problem(NamedTuple):
    """A fault of the call or result `call_id`, in the message at `index`."""

    index: int  # type: ignore[assignment]  # Hides `tuple.index`.
    call_id: str | None
    kind: Kind


def check(messages: Sequence[Message]) -> list[Problem]:
    """The problems, in the order of their messages."""
    problems: list[Problem] = []
    used_ids: set[str | None] = set()
    for index, links in pair_up(messages).links.items():
        for call in (link for link in links if link.is_call):
            if call.id and call.id in used_ids:
                problems.append(Problem(index, call.id, "repeated_id"))
            used_ids.add(call.id)
            if isinstance(call.part, ToolCall) and not call.part.is_valid:
                problems.append(Problem(index, call.id, "invalid_arguments"))
            if call.pair and call.pair.is_unanswered:
                problems.append(Problem(index, call.id, "unanswered_call"))
        for result in links:
            if result.pair is None:
                problems.append(Problem(index, result.id, "orphaned_result"))
            elif result.is_misplaced:
                problems.append(Problem(index, result.id, "misplaced_result"))
    return problems
