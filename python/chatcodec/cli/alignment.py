"""Aligns two sequences for a diff, in time that grows only with their length.

The best alignment takes quadratic time. This one is the best where, among the items that both sides
have, few must be inserted or deleted; elsewhere it is a good one.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias

Pair: TypeAlias = tuple[int, int]
# A linked list of runs of equal items, last first: the start on each side, the length, the rest.
_Trail: TypeAlias = "tuple[int, int, int, _Trail] | None"

_MOST_EDITS = 48


def alignment(old: Sequence[int], new: Sequence[int]) -> list[Pair]:
    """The positions of equal items, rising on both sides."""
    shorter, start, end = min(len(old), len(new)), 0, 0
    while start < shorter and old[start] == new[start]:
        start += 1
    while start + end < shorter and old[-1 - end] == new[-1 - end]:
        end += 1
    shared = set(old[start : len(old) - end]).intersection(new[start : len(new) - end])
    lefts, rights = (
        [at for at in range(start, len(side) - end) if side[at] in shared] for side in (old, new)
    )
    middle = _aligned([old[at] for at in lefts], [new[at] for at in rights])
    return [
        *((at, at) for at in range(start)),
        *((lefts[left], rights[right]) for left, right in middle),
        *((len(old) - back, len(new) - back) for back in range(end, 0, -1)),
    ]


def _aligned(old: list[int], new: list[int]) -> list[Pair]:
    end = len(old), len(new)
    pairs, reached = _furthest(old, new, (0, 0), end)
    if reached == end:
        return pairs
    pairs, at = [], (0, 0)
    for anchor in (*_anchors(old, new), end):
        while at[0] < anchor[0] and at[1] < anchor[1]:
            found, at = _furthest(old, new, at, anchor)
            pairs += found
        pairs.append(anchor)
        at = anchor[0] + 1, anchor[1] + 1
    return pairs[:-1]


def _anchors(old: list[int], new: list[int]) -> list[Pair]:
    """The longest rising chain of the items that each side has once."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: at for at, item in enumerate(new) if in_old[item] == in_new[item] == 1}
    ends: list[int] = []
    trails: list[_Trail] = [None]
    for left, item in enumerate(old):
        if (right := places.get(item)) is not None:
            length = bisect_left(ends, right)
            ends[length : length + 1] = [right]
            trails[length + 1 : length + 2] = [(left, right, 1, trails[length])]
    return list(_backward(trails[-1]))[::-1]


def _furthest(old: list[int], new: list[int], start: Pair, end: Pair) -> tuple[list[Pair], Pair]:
    """Myers' search, stopped after `_MOST_EDITS`: the pairs of the path that got furthest."""
    fronts: list[tuple[int, int, _Trail]] = [(*start, None)]
    for _ in range(_MOST_EDITS):
        steps: dict[int, tuple[int, int, _Trail]] = {}
        for left, right, trail in fronts:
            first = left, right
            while left < end[0] and right < end[1] and old[left] == new[right]:
                left, right = left + 1, right + 1
            if left > first[0]:
                trail = (*first, left - first[0], trail)
            if (left, right) == end:
                return list(_backward(trail))[::-1], end
            for x, y in ((left + 1, right), (left, right + 1)):
                if x <= end[0] and y <= end[1] and x > steps.get(x - y, (-1,))[0]:
                    steps[x - y] = x, y, trail
        fronts = list(steps.values())
    left, right, trail = max(fronts, key=lambda front: front[0] + front[1])
    return list(_backward(trail))[::-1], (left, right)


def _backward(trail: _Trail) -> Iterator[Pair]:
    while trail is not None:
        left, right, length, trail = trail
        yield from ((left + at, right + at) for at in reversed(range(length)))
