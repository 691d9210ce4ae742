import json
import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.database import ReadOnlyDatabase

from tests.kept_examples import KeptExamples

SHARED = Path(os.environ.get("CHATCODEC_SHARED", Path(__file__).resolve().parents[2] / "shared"))

settings.register_profile("base", deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("seeded", settings.get_profile("base"), derandomize=True)
# Hypothesis refuses `derandomize` and `database` in one call, but heeds both if one is inherited.
settings.register_profile(
    "quick",
    settings.get_profile("seeded"),
    max_examples=60,
    database=ReadOnlyDatabase(KeptExamples()),
)
settings.register_profile("brief", settings.get_profile("quick"), max_examples=12)
settings.register_profile(
    "long",
    settings.get_profile("base"),
    max_examples=int(os.environ.get("EXAMPLES", 5000)),
    derandomize=False,
    database=KeptExamples(),
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def skip_outside_ci(reason):
    """Skip in a user's clone. In CI everything must run, so there it is a failure."""
    if os.environ.get("CI_REQUIRES_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data, which is not part of the project."""
    if not (SHARED / "samples").is_dir():
        skip_outside_ci("needs the sample data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def recorded(shared):
    """`recorded(format)` gives the recorded exchanges with that provider. Do not change them."""

    @cache
    def cases(format):
        path = shared / "samples" / "providers" / f"{format}.jsonl"
        return [json.loads(line) for line in path.read_bytes().splitlines()]

    return cases
