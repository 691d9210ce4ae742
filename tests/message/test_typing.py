import os
import subprocess
import sys
from pathlib import Path

import pytest

from chatcodec import _format_names
from tests.message import typed_program

pytestmark = pytest.mark.one_backend


def test_a_typed_program_runs_and_passes_mypy(request):
    assert typed_program.use()[3].text == "2"
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent"]
    run = subprocess.run(
        [*command, typed_program.__file__],
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout


def test_a_typed_program_passes_pyright(request):
    command = [sys.executable, "-m", "pyright", "--pythonpath", sys.executable]
    run = subprocess.run(
        [*command, typed_program.__file__],
        cwd=request.config.rootpath,
        env=os.environ | {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout


def test_editors_know_every_formats_name(request):
    script = request.config.rootpath / "scripts" / "format-names"
    written = subprocess.check_output([sys.executable, script], text=True)
    assert written == Path(_format_names.__file__).read_text()
