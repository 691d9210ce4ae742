import json
from functools import cache

import pytest


@pytest.fixture(scope="session")
def recorded(shared):
    """`recorded(format)` gives the recorded exchanges with that provider. Do not change them."""

    @cache
    def cases(format):
        path = shared / "samples" / "providers" / f"{format}.jsonl"
        return [json.loads(line) for line in path.read_bytes().splitlines()]

    return cases
