"""Ordinary runs are seeded, `make fuzz` is not, and what it finds is replayed from then on."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kept_examples import FOLDER

pytestmark = pytest.mark.one_backend

TESTS = Path(__file__).parent
# The property is false for every number but those in the file `allowed`, if there is one.
PROPERTY = """
from pathlib import Path
from hypothesis import given, strategies as st

ALLOWED = Path("allowed").read_text().split() if Path("allowed").exists() else None

@given(st.integers(0, 2**64))
def test_property(number):
    with open("seen", "a") as seen:
        print(number, file=seen)
    assert ALLOWED is None or str(number) in ALLOWED
"""


def test_a_failure_that_fuzzing_finds_is_kept_and_replayed(tmp_path):
    def run(profile):
        """Whether the property held, and the numbers that it was given."""
        (tmp_path / "seen").write_text("")
        variables = {
            "HYPOTHESIS_PROFILE": profile,
            "EXAMPLES": "100",
            "CHATCODEC_REGRESSIONS": str(tmp_path / "kept"),
            "PYTHONPATH": str(TESTS.parent),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "test_property.py"]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, timeout=300
        )
        return done.returncode == 0, (tmp_path / "seen").read_text().split()

    (tmp_path / "test_property.py").write_text(PROPERTY)
    _, seeded = run("quick")
    (tmp_path / "allowed").write_text(" ".join(seeded))
    assert run("quick") == (True, seeded)

    has_held, fuzzed = run("long")
    [kept] = (tmp_path / "kept" / "test_property").iterdir()
    found = fuzzed[-1]
    assert not has_held

    has_held, replayed = run("quick")
    assert (has_held, replayed[0]) == (False, found)

    # The example outlives the fault, and an edit of the test.
    (tmp_path / "allowed").unlink()
    (tmp_path / "test_property.py").write_text(PROPERTY + "    assert number >= 0\n")
    for profile in ("long", "quick"):
        has_held, replayed = run(profile)
        assert (has_held, replayed[0]) == (True, found)
    assert list(kept.parent.iterdir()) == [kept]


def test_every_kept_example_belongs_to_a_test():
    sources = "".join(path.read_text(encoding="utf-8") for path in TESTS.rglob("test_*.py"))
    folders = {path.name for path in FOLDER.iterdir() if path.is_dir()}
    assert folders - set(re.findall(r"def (test\w*)", sources)) == set()
