"""Chooses the messages that fit a token limit, keeping a stable prefix for the prompt cache.

Rust counterpart: `history/fitting.rs`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

from chatcodec._backend import current_backend
from chatcodec.errors import WindowError
from chatcodec.history.sending import SYSTEM_ROLES, for_model
from chatcodec.history.shortening import has_results, shortened
from chatcodec.history.summaries import with_summary_in_place
from chatcodec.history.tokens import Counter, estimate, estimates, tool_as_message
from chatcodec.history.trimming import checked_limit, earliest_needed
from chatcodec.message import Message
from chatcodec.message.dicts import dict_codec

# Flags of a message: a system message or instructions; a summary; the user's; the start of a reply.
_INSTRUCTIONS, _SUMMARY, _QUESTION, _STEP = 1, 2, 4, 8
# The history may be cut before this message without separating a call from its result.
_CUT = 16
_PINNED = _INSTRUCTIONS | _SUMMARY


class Window:
    """Which messages of a history fit a limit, and how far their results must be shortened."""

    def __init__(
        self, max_tokens: float, tools: Iterable[object], count_tokens: Counter | None, low: float
    ) -> None:
        self._max_tokens, share = checked_limit(max_tokens, "max_tokens"), checked_limit(low, "low")
        if share > 1:
            raise ValueError("low must be from 0 to 1")
        self._counter = count_tokens
        definitions = dict_codec().tool_texts(tools) if tools else ()
        self._tool_tokens = sum(self._counted(list(map(tool_as_message, definitions))))
        self._limit = self._max_tokens - self._tool_tokens
        self._low = share * self._limit

    def fit(self, messages: list[Message]) -> list[Message]:
        if self._counter is None and current_backend.fits_whole(messages, self._limit):
            return messages
        sent, flags, _ = _from_the_summary(messages)
        tokens = self._counted(sent)
        kept, allowed = self._choose(sent, flags, tokens)
        window = [sent[index] for index in kept]
        return self._shortened(window, [tokens[i] for i in kept], [allowed[i] for i in kept])

    def overflow(self, messages: list[Message]) -> list[Message]:
        """What `fit` leaves out, after the summary that a new one will replace."""
        if self._counter is None and current_backend.fits_whole(messages, self._limit):
            return []
        sent, flags, question = _from_the_summary(messages)
        kept = set(self._choose(sent, flags, self._counted(sent))[0])
        left_out = [i for i in range(len(sent)) if i not in kept]
        summary = next((i for i, flag in enumerate(flags) if flag & _SUMMARY), None)
        if summary is None:
            return [sent[index] for index in left_out]
        newer = [sent[index] for index in left_out if index > summary]
        # A question that stayed when the last summary was made has not been summarized yet.
        is_asked = question is None or any(sent[index] is question for index in kept)
        return [*([] if is_asked else [question]), sent[summary], *newer] if newer else []  # type: ignore[list-item]

    def _counted(self, messages: list[Message]) -> list[int]:
        return estimates(messages) if self._counter is None else list(map(self._counter, messages))

    def _choose(
        self, sent: list[Message], flags: list[int], tokens: list[int]
    ) -> tuple[list[int], Sequence[float]]:
        """The indexes to keep, and the tokens that each message may take."""
        if sum(tokens) <= self._limit:
            return list(range(len(sent))), tokens
        allowed = self._allowances(sent, flags, tokens)
        cut, question = _last_cut(flags, allowed, self._limit, self._low)
        earlier = [i for i in range(cut) if flags[i] & _PINNED or i == question]
        return [*earlier, *range(cut, len(sent))], allowed

    def _allowances(self, sent: list[Message], flags: list[int], tokens: list[int]) -> list[float]:
        """Each message's tokens, or fewer for the results of a step that is too large by itself.

        A step is judged as when it was the newest, so its results stay the same on later turns.
        They leave room for those turns, as a cut does.
        """
        allowed: list[float] = list(tokens)
        pinned = question = size = start = 0
        for end, flag in enumerate([*flags, _STEP | _CUT]):
            if flag & _CUT and flag & (_STEP | _QUESTION):
                if pinned + question + size > self._limit:
                    steps = (i for i in range(start, end) if not flags[i] & _PINNED)
                    results = [i for i in steps if has_results(sent[i])]
                    whole = pinned + question + size - sum(tokens[i] for i in results)
                    room = max(self._low - whole, (self._limit - whole) / 2)
                    most = _fair_share([tokens[i] for i in results], room)
                    for index in results:
                        allowed[index] = min(tokens[index], most)
                start, size = end, 0
            if end == len(flags):
                break
            if flag & _PINNED:
                pinned += tokens[end]
            elif flag & _QUESTION and flag & _CUT:
                question = tokens[end]
            else:
                size += tokens[end]
        return allowed

    def _shortened(
        self, window: list[Message], tokens: list[int], allowed: list[float]
    ) -> list[Message]:
        count, originals = self._counter or estimate, list(window)
        sizes = list(tokens)

        def shorten(index: int, most: float) -> None:
            if sizes[index] > most:
                window[index] = shortened(originals[index], most, count)
                sizes[index] = count(window[index])

        for index in range(len(window)) if tokens != allowed else ():
            shorten(index, allowed[index])
        if sum(sizes) <= self._limit:
            return window
        # Even the notices can be too long for a tiny share. So try the newest step by itself.
        flags = current_backend.outline(window) or outline(window)
        _pin_the_summarys_pairs(flags)
        cut, question = _last_cut(flags, sizes, 0, 0)
        kept = [i for i in range(len(window)) if i >= cut or flags[i] & _PINNED or i == question]
        results = [i for i in kept if has_results(window[i])]
        whole = sum(sizes[i] for i in kept) - sum(sizes[i] for i in results)
        most = _fair_share([sizes[i] for i in results], self._limit - whole)
        for index in results:
            shorten(index, most)
        if (needed := sum(sizes[i] for i in kept)) <= self._limit:
            return [window[index] for index in kept]
        instructions = sum(sizes[i] for i in kept if flags[i] & _PINNED)
        asked = sum(sizes[i] for i in kept if flags[i] & _QUESTION and not flags[i] & _PINNED)
        shares = {
            "the system prompt and summary": instructions,
            "the tools": self._tool_tokens,
            "the question": asked,
            "the newest step": needed - instructions - asked,
        }
        raise WindowError(
            f"what must be sent takes {needed + self._tool_tokens:,.0f} tokens, and the limit is "
            f"{self._max_tokens:,.0f}: "
            + ", ".join(f"{size:,.0f} for {what}" for what, size in shares.items() if size)
        )


def _fair_share(sizes: Sequence[float], room: float) -> float:
    """The most that any one may take, if all are to fit in `room` and the small ones stay whole."""
    for taken, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - taken)):
            return max(share, 0)
        room -= size
    return max(sizes, default=0)


def _from_the_summary(messages: list[Message]) -> tuple[list[Message], list[int], Message | None]:
    """The messages to send if all fit, their flags, and a question from before the summary."""
    sent = current_backend.for_model(messages) or for_model(messages)
    flags = current_backend.outline(sent) or outline(sent)
    if _SUMMARY in {flag & _SUMMARY for flag in set(flags)} and (
        moved := with_summary_in_place(messages)
    ):
        sent = current_backend.for_model(moved) or for_model(moved)
        flags = current_backend.outline(sent) or outline(sent)
        at = max(index for index, flag in enumerate(flags) if flag & _SUMMARY)
        if not flags[at] & _CUT:
            # It would stand between a call and its result, so that step is sent after it.
            sent.insert(max(i for i in range(at) if flags[i] & _CUT), sent.pop(at))
            flags = current_backend.outline(sent) or outline(sent)
    _pin_the_summarys_pairs(flags)
    wanted, question = _from_the_opening(flags)
    asked = None if question is None else sent[question]
    if wanted is None:
        return sent, flags, asked
    return [sent[index] for index in wanted], [flags[index] for index in wanted], asked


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


def _from_the_opening(flags: Sequence[int]) -> tuple[list[int] | None, int | None]:
    """The indexes to keep when starting at the last summary, and the question that it left open.

    `None` keeps all. With no summary, only results that open the history go: their calls are not
    in it.
    """
    questions = [index for index, flag in enumerate(flags) if flag & _QUESTION]
    summaries = [index for index, flag in enumerate(flags) if flag & _SUMMARY]
    open_question = None
    if summaries:
        start = summary = summaries[-1]
        if asked := bisect_left(questions, summary):
            last = next((i for i in reversed(range(summary)) if not flags[i] & _PINNED), summary)
            if flags[last] & _QUESTION or not flags[last] & _CUT:
                open_question = questions[asked - 1]
    else:
        start = next((i for i, flag in enumerate(flags) if flag & (_QUESTION | _STEP)), 0)
    while start and not flags[start] & _CUT:
        start -= 1
    # It stays until the user asks another.
    stays = open_question if questions and questions[-1] == open_question else None
    earlier = [i for i in range(start) if flags[i] & _INSTRUCTIONS or i == stays]
    wanted = None if len(earlier) == start else [*earlier, *range(start, len(flags))]
    return wanted, open_question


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
