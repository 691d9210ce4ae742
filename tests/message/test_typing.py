import subprocess
import sys

from tests.message import typed_program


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
