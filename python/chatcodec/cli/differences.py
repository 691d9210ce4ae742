"""What differs between two conversations, by the rules of message equality."""

import json
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from os.path import commonprefix
from typing import Any, NamedTuple

from chatcodec.cli.alignment import alignment
from chatcodec.errors import Path, format_path
from chatcodec.history import MessageList
from chatcodec.message import Message

_ABSENT: Any = object()
_LEAD = 30
_LONGEST_SHOWN = 160


class Change(NamedTuple):
    """A value's place, and excerpts of its JSON on each side. `None` where it is absent."""

    path: str
    old: str | None
    new: str | None


class Difference(NamedTuple):
    heading: str
    changes: list[Change]


def differences(old: MessageList, new: MessageList) -> Iterator[Difference]:
    if changes := list(_changes(old.metadata, new.metadata, ())):
        yield Difference("metadata changed", changes)
    for old_span, new_span in _unequal_spans(old, new):
        for left, right in _paired(old, old_span, new, new_span):
            before = _ABSENT if left is None else _without_id(old[left])
            after = _ABSENT if right is None else _without_id(new[right])
            if right is None:
                heading = f"message {left} ({before['role']}) only in A"
            elif left is None:
                heading = f"message {right} ({after['role']}) only in B"
            else:
                moved = "" if left == right else f", {right} in B,"
                heading = f"message {left} ({before['role']}){moved} changed"
            if changes := list(_changes(before, after, ())):
                yield Difference(heading, changes)


def _unequal_spans(old: Sequence[Message], new: Sequence[Message]) -> Iterator[tuple[range, range]]:
    numbers: dict[Message, int] = {}
    sides = ([numbers.setdefault(message, len(numbers)) for message in side] for side in (old, new))
    left = right = 0
    for left_end, right_end in (*alignment(*sides), (len(old), len(new))):
        if left < left_end or right < right_end:
            yield range(left, left_end), range(right, right_end)
        left, right = left_end + 1, right_end + 1


def _paired(
    old: Sequence[Message], old_span: range, new: Sequence[Message], new_span: range
) -> Iterator[tuple[int | None, int | None]]:
    """Messages face each other in order. The longer side skips those of another role."""
    left, right = old_span.start, new_span.start
    while left < old_span.stop or right < new_span.stop:
        old_left, new_left = old_span.stop - left, new_span.stop - right
        if old_left == new_left or (old_left and new_left and old[left].role == new[right].role):
            yield left, right
            left, right = left + 1, right + 1
        elif old_left > new_left:
            yield left, None
            left += 1
        else:
            yield None, right
            right += 1


def _without_id(message: Message) -> dict[str, Any]:
    return {key: value for key, value in message.to_dict().items() if key != "id"}


def _changes(old: Any, new: Any, path: Path) -> Iterator[Change]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changes(old.get(key, _ABSENT), new.get(key, _ABSENT), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        for index, pair in enumerate(zip_longest(old, new, fillvalue=_ABSENT)):
            yield from _changes(pair[0], pair[1], (*path, index))
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        before, after = (
            "" if side is _ABSENT else json.dumps(side, ensure_ascii=False) for side in (old, new)
        )
        # A long value is shown from just before the place where the two sides part.
        long = max(len(before), len(after)) > _LONGEST_SHOWN
        start = max(len(commonprefix([before, after])) - _LEAD, 0) if long else 0  # noqa: RUF071
        yield Change(format_path(path), _excerpt(before, start), _excerpt(after, start))


def _excerpt(text: str, start: int) -> str | None:
    end = start + _LONGEST_SHOWN
    return f"{'...' * (start > 0)}{text[start:end]}{'...' * (end < len(text))}" or None
