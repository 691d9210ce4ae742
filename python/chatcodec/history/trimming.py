"""Cuts a history down to its newest messages."""

from collections.abc import Callable, Sequence
from math import inf

from chatcodec.history.pairing import pair_up
from chatcodec.message import Media, Message, Part, Text, Thinking, ToolResult

# `developer` is OpenAI's newer name for the system role.
_ALWAYS_KEPT = ("system", "developer")
_BYTES_PER_TOKEN = 4
_TOKENS_PER_MESSAGE = 4
_TOKENS_PER_MEDIA = 1000


def trim(
    messages: Sequence[Message],
    max_messages: int | None,
    max_tokens: float | None,
    count_tokens: Callable[[Message], int] | None,
) -> list[Message]:
    """The system messages, and the longest tail that fits beside them and parts no pair."""
    messages_left = _limit(max_messages, "max_messages")
    tokens_left = _limit(max_tokens, "max_tokens")
    count = (lambda _: 0) if max_tokens is None else count_tokens or estimate_tokens
    needs = _earliest_needed(messages)
    for message in messages:
        if message.role in _ALWAYS_KEPT:
            messages_left -= 1
            tokens_left -= count(message)

    cut = needed = len(messages)
    for index in reversed(range(len(messages))):
        if messages[index].role not in _ALWAYS_KEPT:
            messages_left -= 1
            tokens_left -= count(messages[index])
            if messages_left < 0 or tokens_left < 0:
                break
        needed = min(needed, needs.get(index, index))
        if needed == index:
            cut = index
    return [m for index, m in enumerate(messages) if index >= cut or m.role in _ALWAYS_KEPT]


def estimate_tokens(message: Message) -> int:
    """A rough count, for when no tokenizer is given."""
    return _TOKENS_PER_MESSAGE + sum(map(_estimate_part, message.parts))


def _estimate_part(part: Part) -> int:
    if isinstance(part, Media):
        return _TOKENS_PER_MEDIA
    if isinstance(part, ToolResult):
        size = len(part._value or b"")
        return -(-size // _BYTES_PER_TOKEN) + sum(map(_estimate_part, part.content or ()))
    if isinstance(part, Text | Thinking):
        size = len(part.text.encode("utf-8", "replace"))
    else:
        size = len(part._compared())
    return -(-size // _BYTES_PER_TOKEN)


def _earliest_needed(messages: Sequence[Message]) -> dict[int, int]:
    """For the index of each message that needs an earlier one, the index of that."""
    needs: dict[int, int] = {}
    for turn in pair_up(messages).turns:
        first_call = turn.pairs[0].call_index
        # Providers refuse a call that comes without the thinking that led to it.
        thinking = (
            index
            for index in range(turn.start, first_call)
            if messages[index].reasoning_content is not None
        )
        start = next(thinking, first_call)
        for pair in turn.pairs:
            last = pair.call_index if pair.result_index is None else pair.result_index
            needs[last] = min(start, needs.get(last, start))
    return needs


def _limit(value: float | None, name: str) -> float:
    if value is None:
        return inf
    # A budget is often a share of a window, such as `0.8 * 8192`.
    if isinstance(value, bool) or not (isinstance(value, float) or hasattr(value, "__index__")):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not value >= 0:
        raise ValueError(f"{name} must be zero or more")
    return value
