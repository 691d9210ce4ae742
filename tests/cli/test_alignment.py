from difflib import SequenceMatcher
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcodec.cli.alignment import alignment

SHAPES = {
    "every other changed": lambda n: (range(n), [i if i % 2 else -i - 1 for i in range(n)], n // 2),
    "the same between": lambda n: (
        [i if i % 2 else 0 for i in range(n)],
        [-i if i % 2 else 0 for i in range(n)],
        n // 2,
    ),
    "neighbours swapped": lambda n: (range(n), [i ^ 1 for i in range(n)], n // 2),
    "reversed": lambda n: (range(n), range(n, 0, -1), 1),
    "a block moved": lambda n: (range(n), [*range(100, n), *range(100)], n - 100),
    "repeats thinned": lambda n: (
        [i % 5 for i in range(n)],
        [i % 5 for i in range(n) if i % 4],
        n - n // 4,
    ),
}


def checked(old, new):
    pairs = alignment(old, new)
    assert all(old[left] == new[right] for left, right in pairs)
    assert all(a < c and b < d for (a, b), (c, d) in pairwise(pairs))
    return pairs


@given(st.lists(st.integers(0, 4), max_size=20), st.lists(st.integers(0, 4), max_size=20))
def test_few_edits_are_aligned_at_least_as_well_as_by_difflib(old, new):
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    assert len(checked(old, new)) >= sum(block.size for block in blocks)


class Counted(int):
    uses = 0

    def __eq__(self, other):
        Counted.uses += 1
        return int(self) == int(other)

    def __hash__(self):
        Counted.uses += 1
        return int(self)


@pytest.mark.parametrize("shape", SHAPES)
def test_many_edits_take_work_in_proportion(shape):
    work = []
    for size in (1000, 10_000):
        old, new, best = SHAPES[shape](size)
        Counted.uses = 0
        assert len(checked([*map(Counted, old)], [*map(Counted, new)])) >= 0.95 * best
        work.append(Counted.uses)
    assert work[1] < 13 * work[0]
