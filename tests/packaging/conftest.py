import os
import shutil
import sys
from importlib.util import find_spec

import pytest

from tests.conftest import skip_outside_ci
from tests.packaging.support import ROOT, attempt, need, run

# What working in a checkout leaves behind, and no distribution may hold.
_LITTER = ("_native.cpython-39-x86_64-linux-gnu.so", "__pycache__/errors.cpython-39.pyc")


def pytest_addoption(parser):
    parser.addoption("--short", action="store_true", help="optimise less, and repeat less")


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """The working tree as a repository of its own, so that no build touches the checkout."""
    git = need("git")
    listing = attempt(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    if listing.returncode:
        skip_outside_ci("needs a git checkout")
    copy = tmp_path_factory.mktemp("source")
    for name in listing.stdout.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            # With its time, so that cargo knows what it has built already.
            shutil.copy2(ROOT / name, copy / name)
    for name in _LITTER:
        (copy / "python/chatcodec" / name).parent.mkdir(exist_ok=True)
        (copy / "python/chatcodec" / name).touch()
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    run(git, "init", cwd=copy)
    run(git, "add", ".", cwd=copy)
    run(git, *author, "commit", "--no-gpg-sign", "--no-verify", "--message=Copy", cwd=copy)
    return copy


@pytest.fixture(scope="session")
def release_build(tmp_path_factory):
    """Variables for a build as users get it. All builds share what cargo has compiled."""
    need("cargo")
    if not find_spec("maturin"):
        skip_outside_ci("needs maturin")
    return {
        "CARGO_TARGET_DIR": os.environ.get("CARGO_TARGET_DIR")
        or str(tmp_path_factory.mktemp("target"))
    }


@pytest.fixture(scope="session")
def quick_build(release_build):
    """The same with less optimisation, which is most of a build's time."""
    return release_build | {
        "CARGO_PROFILE_RELEASE_LTO": "off",
        "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "16",
        "CARGO_PROFILE_RELEASE_OPT_LEVEL": "1",
    }


@pytest.fixture(scope="session")
def unoptimised_build(quick_build):
    """For an install that runs only the main job. A test suite would lose more than this saves."""
    return quick_build | {"CARGO_PROFILE_RELEASE_OPT_LEVEL": "0"}


@pytest.fixture(scope="session")
def maturin(source, tmp_path_factory):
    def make(*arguments, **variables):
        out = tmp_path_factory.mktemp("dist")
        run(sys.executable, "-m", "maturin", *arguments, "--out", out, cwd=source, **variables)
        [made] = out.iterdir()
        return made

    return make


@pytest.fixture(scope="session")
def wheel(request, maturin, release_build, unoptimised_build):
    build = unoptimised_build if request.config.getoption("--short") else release_build
    return maturin("build", "--release", "--locked", "-i", sys.executable, **build)


@pytest.fixture(scope="session")
def sdist(maturin, release_build):
    return maturin("sdist", **release_build)
