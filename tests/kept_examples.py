"""The Hypothesis database of examples that once failed. It is committed, in `tests/regressions/`.

`make fuzz` adds to it, and every run replays it before it generates anything. Hypothesis's own
directory database would not do: it forgets an example once it passes, or once the test is edited.
This one has a folder for each test function's name, so rename the folder with the test.
"""

import hashlib
import os
import re
from pathlib import Path

from hypothesis.database import ExampleDatabase

FOLDER = Path(os.environ.get("CHATCODEC_REGRESSIONS", Path(__file__).parent / "regressions"))
# Under keys with these endings Hypothesis saves examples that pass, or that it has shrunk further.
_SIDE_KEYS = (b".pareto", b".secondary")


class KeptExamples(ExampleDatabase):
    def __init__(self):
        super().__init__()
        self._saved_in_this_run = set()

    def fetch(self, key):
        if key.endswith(_SIDE_KEYS):
            return []
        return [path.read_bytes() for path in sorted(_folder_of_running_test().glob("*"))]

    def save(self, key, value):
        path = _path_of(value)
        if not key.endswith(_SIDE_KEYS) and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(value)
            self._saved_in_this_run.add((key, value))

    def delete(self, key, value):
        """Drop a step of this run's shrinking. An example from an earlier run stays."""
        if (key, value) in self._saved_in_this_run:
            _path_of(value).unlink(missing_ok=True)


def _folder_of_running_test():
    return FOLDER / re.search(r"::(test\w*)", os.environ["PYTEST_CURRENT_TEST"])[1]


def _path_of(value):
    return _folder_of_running_test() / hashlib.sha256(value).hexdigest()[:16]
