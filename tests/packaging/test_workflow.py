import json
import re
import shutil

from tests.packaging.support import PROJECT, ROOT, VERSIONS, from_conda_forge, run

WORKFLOW = ROOT / ".github/workflows/release.yml"


def test_actionlint_finds_nothing(tmp_path):
    actionlint = shutil.which("actionlint") or from_conda_forge(
        "actionlint", "actionlint", tmp_path / "actionlint"
    )
    assert run(actionlint, WORKFLOW, cwd=ROOT).stdout == ""


def test_wheels_are_built_for_every_supported_python():
    [listed] = re.findall(r"^ +python: (\[.*\])$", WORKFLOW.read_text(encoding="utf-8"), re.M)
    assert json.loads(listed) == [*VERSIONS, "3.14t"]
    assert PROJECT["requires-python"] == f">={VERSIONS[0]}"
