"""What in a history would get a request refused."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from chatcodec.history.pairing import pair_up
from chatcodec.message import Message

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
    pairing = pair_up(messages)
    problems: list[Problem] = []
    used_ids: set[str | None] = set()
    for index, message in enumerate(messages):
        for pair in pairing.calls.get(index, ()):
            call = pair.call
            if call.id and call.id in used_ids:
                problems.append(Problem(index, call.id, "repeated_id"))
            used_ids.add(call.id)
            if not call.is_valid:
                problems.append(Problem(index, call.id, "invalid_arguments"))
            if pair.result is None:
                problems.append(Problem(index, call.id, "unanswered_call"))
        answered = pairing.results.get(index, ())
        if any(match is None or match.is_misplaced for match in answered):
            for result, match in zip(message.tool_results, answered, strict=True):
                if match is None:
                    problems.append(Problem(index, result.id, "orphaned_result"))
                elif match.is_misplaced:
                    problems.append(Problem(index, result.id, "misplaced_result"))
    return problems
