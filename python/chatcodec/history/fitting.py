"""Chooses the messages that fit a token limit, keeping a stable prefix for the prompt cache.

Rust counterpart: `history/fitting.rs`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import index as whole_number

from chatcodec._backend import current_backend
from chatcodec.history.sending import SYSTEM_ROLES, for_model
from chatcodec.history.trimming import checked_limit, earliest_needed, estimate_tokens
from chatcodec.message import Message, ToolResult
from chatcodec.message.values import checked_text, wrong_type

# Flags of a message: a system message or instructions; a summary; the user's; the start of a reply.
_INSTRUCTIONS, _SUMMARY, _QUESTION, _STEP = 1, 2, 4, 8
# The history may be cut before this message without separating a call from its result.
_CUT = 16
_PINNED = _INSTRUCTIONS | _SUMMARY


def fit(
    messages: list[Message],
    max_tokens: float,
    count_tokens: Callable[[Message], int] | None,
    low: float,
) -> list[Message]:
    limit, share = checked_limit(max_tokens, "max_tokens"), checked_limit(low, "low")
    if share > 1:
        raise ValueError("low must be from 0 to 1")
    if count_tokens is None and current_backend.fits_whole(messages, limit):
        return messages
    sent = current_backend.for_model(messages) or for_model(messages)
    flags = current_backend.outline(sent) or outline(sent)
    _pin_the_summarys_pairs(flags)
    if (wanted := _from_the_opening(flags)) is not None:
        sent, flags = [sent[index] for index in wanted], [flags[index] for index in wanted]
    tokens = None if count_tokens else current_backend.estimates(sent)
    if tokens is None:
        tokens = list(map(count_tokens or estimate_tokens, sent))
    cut, question = _last_cut(flags, tokens, limit, share * limit)
    return [sent[i] for i in range(cut) if flags[i] & _PINNED or i == question] + sent[cut:]


def outline(messages: Sequence[Message]) -> list[int]:
    """The flags of each message."""
    flags = []
    for index, message in enumerate(messages):
        role = message.role
        if message.is_compaction:
            flags.append(_SUMMARY)
        elif role in SYSTEM_ROLES or (role == "user" and message.is_instructions):
            flags.append(_INSTRUCTIONS)
        elif role == "user":
            flags.append(_QUESTION)
        else:
            goes_on = index > 0 and role == messages[index - 1].role == "assistant"
            flags.append(0 if goes_on or role == "tool" else _STEP)
    needs, needed = earliest_needed(messages), len(messages)
    for index in reversed(range(len(messages))):
        needed = min(needed, needs.get(index, index))
        if needed == index:
            flags[index] |= _CUT
    return flags


def _pin_the_summarys_pairs(flags: list[int]) -> None:
    """The last summary always stays, and so do the calls and results that are tied to it."""
    summaries = [index for index, flag in enumerate(flags) if flag & _SUMMARY]
    if summaries:
        start = next(i for i in reversed(range(summaries[-1] + 1)) if flags[i] & _CUT)
        end = next((i for i in range(start + 1, len(flags)) if flags[i] & _CUT), len(flags))
        flags[start:end] = [flag | _INSTRUCTIONS for flag in flags[start:end]]


def _from_the_opening(flags: Sequence[int]) -> list[int] | None:
    """The indexes to keep when starting at the last summary. `None` for all.

    With no summary, only results that open the history go: their calls are not in it.
    """
    questions = [index for index, flag in enumerate(flags) if flag & _QUESTION]
    summaries = [index for index, flag in enumerate(flags) if flag & _SUMMARY]
    open_question = None
    if summaries:
        start = summary = summaries[-1]
        if questions and questions[-1] < summary:
            # A question before the summary stays, unless a reply had answered it by then.
            last = next((i for i in reversed(range(summary)) if not flags[i] & _PINNED), summary)
            is_open = flags[last] & _QUESTION or not flags[last] & _CUT
            open_question = questions[-1] if is_open else None
    else:
        start = next((i for i, flag in enumerate(flags) if flag & (_QUESTION | _STEP)), 0)
    while start and not flags[start] & _CUT:
        start -= 1
    earlier = [i for i in range(start) if flags[i] & _INSTRUCTIONS or i == open_question]
    return None if len(earlier) == start else [*earlier, *range(start, len(flags))]


def _last_cut(
    flags: Sequence[int], tokens: Sequence[float], limit: float, low: float
) -> tuple[int, int | None]:
    """Where the tail starts, and the question that is kept from before it, if one is.

    The history is replayed, with a cut each time that a message takes it over the limit. So no cut
    depends on a later message, and a longer history makes all the cuts that a shorter one made.
    """
    total = [0, *accumulate(tokens)]
    if total[-1] <= limit:
        return 0, None
    # What a cut at each index saves.
    saved = [0, *accumulate(0 if f & _PINNED else n for f, n in zip(flags, tokens, strict=True))]
    questions = [index for index, flag in enumerate(flags) if flag & _QUESTION]
    openings = [index for index in questions if flags[index] & _CUT]
    steps = [index for index, flag in enumerate(flags) if flag == _STEP | _CUT]

    def best(places: list[int], first: int, end: int, kept: float) -> int | None:
        """The first place from `first` to `end` that leaves no more than `low`, else the last."""
        start, stop = bisect_left(places, first), bisect_left(places, end)
        enough = bisect_left(places, bisect_left(saved, total[end] + kept - low), start, stop)
        return places[min(enough, stop - 1)] if start < stop else None

    cut, end, question = 0, 0, None
    while True:
        room = limit + saved[cut] - (0 if question is None else tokens[question])
        if (end := bisect_right(total, room, end + 1)) >= len(total):
            return cut, question
        if (opening := best(openings, cut, end, 0)) is not None:
            cut, question = opening, None
            if total[end] - saved[cut] <= limit:
                continue
        # One turn is too long: its question stays, and its oldest steps go.
        asked = questions[count - 1] if (count := bisect_left(questions, end)) else None
        first, kept = (cut, 0) if asked is None else (max(cut, asked + 1), tokens[asked])
        if (step := best(steps, first, end, kept)) is not None:
            cut, question = step, asked


def clear_results(messages: Sequence[Message], keep: int, step: int, notice: str) -> list[Message]:
    keep, step, notice = whole_number(keep), whole_number(step), checked_text(notice, "$.notice")
    if keep < 0 or step < 1:
        raise ValueError("keep must be zero or more, and step one or more")
    for index, message in enumerate(messages):
        if not isinstance(message, Message):
            raise wrong_type("a Message", message, f"$[{index}]")
    counts = [len(message.tool_results) for message in messages]
    # The model has not read the results that follow its last reply.
    replied = next((i for i in range(len(messages), 0, -1) if messages[i - 1].is_assistant), 0)
    left = max(sum(counts) - max(keep, sum(counts[replied:])), 0) // step * step
    cleared = list(messages)
    for index, count in enumerate(counts):
        if left and count:
            parts = list(messages[index].parts)
            for position, part in enumerate(parts):
                if left and isinstance(part, ToolResult):
                    parts[position], left = part.replace(value=None, content=notice), left - 1
            cleared[index] = messages[index].replace(parts=parts)
    return cleared
