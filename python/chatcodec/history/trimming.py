"""Cuts a history down to its newest messages. Rust counterpart: `history/trimming.rs`."""

from collections.abc import Sequence
from math import inf

from chatcodec._backend import current_backend
from chatcodec.history.pairing import pair_up
from chatcodec.history.sending import SYSTEM_ROLES, repeated_instructions
from chatcodec.history.tokens import Counter, estimate
from chatcodec.message import Message


def trim(
    messages: list[Message],
    max_messages: int | None,
    max_tokens: float | None,
    count_tokens: Counter | None,
) -> list[Message]:
    """The system messages, and the longest tail that also fits and has each result's call."""
    messages_left = checked_limit(max_messages, "max_messages")
    tokens_left = checked_limit(max_tokens, "max_tokens")
    count = (lambda _: 0) if max_tokens is None else count_tokens or estimate
    start = None
    if max_tokens is None or count_tokens is None:
        start = current_backend.oldest_fitting(messages, messages_left, tokens_left)
    if start is None:
        start = oldest_fitting(messages, messages_left, tokens_left, count)
    kept = current_backend.tail_from(messages, start)
    return tail_from(messages, start) if kept is None else kept


def oldest_fitting(
    messages: Sequence[Message],
    messages_left: float,
    tokens_left: float,
    count: Counter,
) -> int:
    """The start of the longest tail that fits together with the system messages."""
    repeats = repeated_instructions(messages)
    for index, message in enumerate(messages):
        if message.role in SYSTEM_ROLES and index not in repeats:
            messages_left -= 1
            tokens_left -= count(message)
    for index in reversed(range(len(messages))):
        if messages[index].role not in SYSTEM_ROLES:
            messages_left -= 1
            tokens_left -= count(messages[index])
            if messages_left < 0 or tokens_left < 0:
                return index + 1
    return 0


def tail_from(messages: Sequence[Message], start: int) -> list[Message]:
    """The system messages, and the longest tail from `start` on that has each result's call."""
    needs = earliest_needed(messages)
    cut = needed = len(messages)
    for index in reversed(range(start, len(messages))):
        needed = min(needed, needs.get(index, index))
        if needed == index:
            cut = index
    kept = [m for index, m in enumerate(messages) if index >= cut or m.role in SYSTEM_ROLES]
    repeats = repeated_instructions(kept)
    return [message for index, message in enumerate(kept) if index not in repeats]


def earliest_needed(messages: Sequence[Message]) -> dict[int, int]:
    """For the index of each message that needs an earlier one, the index of that."""
    needs: dict[int, int] = {}
    for turn in pair_up(messages).turns:
        first_call = turn.pairs[0].call.index
        # Providers refuse a call that comes without the thinking that led to it.
        thinking = (
            index
            for index in range(turn.start, first_call)
            if messages[index].reasoning_content is not None
        )
        start = next(thinking, first_call)
        for pair in turn.pairs:
            last = max(link.index for link in (pair.call, *pair.results))
            needs[last] = min(start, needs.get(last, start))
    return needs


def checked_limit(value: float | None, name: str) -> float:
    if value is None:
        return inf
    # A budget is often a share of a window, such as `0.8 * 8192`.
    if isinstance(value, bool) or not (isinstance(value, float) or hasattr(value, "__index__")):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not value >= 0:
        raise ValueError(f"{name} must be zero or more")
    return float(value) if value < 2**63 else inf
