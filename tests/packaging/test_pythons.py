"""The extension uses CPython's own structures, so each version builds it and runs the core."""

import pytest

from tests.packaging.support import THIS_VERSION, VERSIONS, Environment, find_python, run

SUITES = ["api", "files", "golden", "history", "message", "twins"]
NEED_OTHER_PACKAGES = ["chatcodec.langchain", "langgraph", "test_typing", "type_checker"]
IMPORT_OTHER_PACKAGES = [
    "golden/test_version_1.py",
    "history/test_cost.py",
    "history/test_ledger.py",
    "message/test_stop_reasons.py",
    "twins/test_writers.py",
]
SLOW_AND_ALIKE_ON_EVERY_PYTHON = [
    "cut_at_any_byte",
    "has_256_mib",
    "memory_does_not_grow",
    "test_extras",
    "test_strategies",
    "test_vector_levels",
]
PYTEST = ["-m", "pytest", "--quiet", "--tb=short", "--numprocesses=2", "--dist=worksteal"]


# `make test` runs everything on this one, and the other tests here install on it.
@pytest.fixture(scope="module", params=[each for each in VERSIONS if each != THIS_VERSION])
def environment(request, maturin, quick_build, tmp_path_factory):
    python = find_python(request.param, tmp_path_factory.mktemp("conda") / "python")
    environment = Environment(tmp_path_factory.mktemp("venv"), python)
    wheel = maturin("build", "--release", "--locked", "-i", environment.python, **quick_build)
    environment.install(f"{wheel}[testing,zstd]", "pytest", "pytest-xdist")
    return environment


def test_the_main_job_runs(environment):
    assert environment.main_job("rust").stderr == ""


def test_the_core_suites_pass(environment, source):
    folders = [f"tests/{name}" for name in SUITES]
    chosen = f"not ({' or '.join(NEED_OTHER_PACKAGES + SLOW_AND_ALIKE_ON_EVERY_PYTHON)})"
    ignored = [f"--ignore=tests/{name}" for name in IMPORT_OTHER_PACKAGES]
    done = run(environment.python, *PYTEST, *folders, *ignored, "-k", chosen, cwd=source)
    assert " passed" in done.stdout
