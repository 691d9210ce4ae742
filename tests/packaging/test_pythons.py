"""The extension uses CPython's own structures, so each version builds it and runs the core."""

import pytest

from tests.packaging.support import THIS_VERSION, VERSIONS, Environment, find_python, run

ON_THE_EXTENSION = ["history", "message", "backends"]
# These test Python code, which `make test` runs on the oldest version.
ON_THE_REST = ["api", "files", "golden"]
SLOW_AND_ALIKE_ON_EVERY_PYTHON = [
    "cut_at_any_byte",
    "has_256_mib",
    "memory_does_not_grow",
    "test_extras",
    "test_strategies",
    "test_typing",
    "test_vector_levels",
    "type_checker",
]
SLOW_AND_LEFT_OUT_WHEN_SHORT = [
    "kept_from_100_mb",
    "running_out_of_memory",
    "test_map_text",
    "test_readers",
    "test_reference",
    "test_rows",
    "test_sharing",
    "test_writers",
    "written_without_rust",
]
PYTEST = ["-m", "pytest", "--quiet", "--tb=short", "--numprocesses=2", "--dist=worksteal"]
PYTEST += ["-p", "tests.missing_packages"]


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


def test_the_core_suites_pass(request, environment, source):
    is_short = request.config.getoption("--short")
    is_newest = request.node.callspec.params["environment"] == VERSIONS[-1]
    suites = ON_THE_EXTENSION + ([] if is_short and not is_newest else ON_THE_REST)
    left_out = SLOW_AND_ALIKE_ON_EVERY_PYTHON + (SLOW_AND_LEFT_OUT_WHEN_SHORT if is_short else [])
    done = run(
        environment.python,
        *PYTEST,
        *(f"tests/{name}" for name in suites),
        f"-knot ({' or '.join(left_out)})",
        cwd=source,
        CI_REQUIRES_ALL="",  # Only some packages are installed here.
        HYPOTHESIS_PROFILE="brief" if is_short else "quick",
    )
    assert " passed" in done.stdout
