"""Finding programs, and running them apart from the environment that runs the tests."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.conftest import SHARED, skip_outside_ci

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
VERSIONS = re.findall(r"Python :: (3\.\d+)", "\n".join(PROJECT["classifiers"]))
THIS_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"

# These would choose another backend, interpreter or repository than the one under test.
_NOT_INHERITED = ("CHATCODEC_", "GIT_", "PYO3_", "PYTEST_", "PYTHON", "VIRTUAL_ENV")
_DESCRIBE = """
import sys, sysconfig
if sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED"):
    print(sysconfig.get_python_version())
"""


def attempt(*command, cwd=None, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    return subprocess.run(
        command,
        cwd=cwd,
        env=inherited | {"CHATCODEC_SHARED": str(SHARED)} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=1200,
    )


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{done.stdout[-8000:]}\n{done.stderr[-8000:]}"
    return done


def need(program):
    return shutil.which(program) or skip_outside_ci(f"needs {program}")


def from_conda_forge(package, program, folder):
    if not shutil.which("micromamba"):
        skip_outside_ci(f"needs {program}, or micromamba to get it")
    options = ("--quiet", "--yes", "--override-channels", "--channel", "conda-forge")
    done = attempt("micromamba", "create", *options, "--prefix", folder, package)
    if done.returncode:
        skip_outside_ci(f"needs {program}, which micromamba could not get: {done.stderr[-500:]}")
    return folder / "bin" / program


def find_python(version, folder):
    """CPython with the GIL: from the path or pyenv, else installed into `folder`."""
    program = f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [sys.executable, shutil.which(program), *pyenv.glob(f"versions/*/bin/{program}")]
    for candidate in filter(None, candidates):
        if attempt(candidate, "-c", _DESCRIBE).stdout.strip() == version:
            return candidate
    return from_conda_forge(f"python={version}.*=*_cp{version.replace('.', '')}", program, folder)


class Environment:
    """A new virtual environment that holds nothing, not even pip."""

    def __init__(self, folder, python=sys.executable):
        run(python, "-m", "venv", "--without-pip", folder)
        self.folder = folder
        self.python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"

    def install(self, *arguments, **variables):
        pip = (sys.executable, "-m", "pip", "--python", self.python, "--disable-pip-version-check")
        run(*pip, "install", "--quiet", "--no-compile", *arguments, cwd=self.folder, **variables)

    def main_job(self, backend):
        return run(self.python, Path(__file__).with_name("main_job.py"), backend, cwd=self.folder)
