"""Usage as logs give it: for one reply, or only as a session's totals."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.replies import with_cost
from chatcodec.formats.shared.nodes import Node


class Counts(NamedTuple):
    """Tokens. The input includes what was cached, and the output includes reasoning."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0

    def stored(self, cost: object = None) -> Json | None:
        """Programs write zeros for a reply that failed, and for a price that they do not know."""
        if not any(self) and not cost:
            return None
        return with_cost(self._asdict(), Node({"cost": cost or None}))


def spread(total: Counts, outputs: Sequence[int]) -> list[Counts]:
    """Divide totals evenly among replies that are known to have made at least `outputs`.

    On one reply the totals would be priced as one very long prompt, and fall on one day.
    """
    even = [1] * len(outputs)
    unlogged = _shares(max(total.output_tokens - sum(outputs), 0), even)
    made = [own + more for own, more in zip(outputs, unlogged, strict=True)]
    inputs = _shares(total.input_tokens, even)
    read = _shares(total.cache_read_tokens, inputs)
    uncached = [max(given - cached, 0) for given, cached in zip(inputs, read, strict=True)]
    written = _shares(total.cache_write_tokens, uncached)
    return list(map(Counts, inputs, made, read, written, _shares(total.reasoning_tokens, made)))


def _shares(total: int, weights: Sequence[int]) -> list[int]:
    """Whole numbers in proportion to the weights, which add up to `total`."""
    weights = weights if any(weights) else [1] * len(weights)
    whole = sum(weights)
    ends = (total * end // whole for end in accumulate(weights, initial=0))
    return [end - start for start, end in pairwise(ends)]
