"""Which backend the package runs on, with an extension that is present, missing or broken."""

import shutil
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

import chatcodec as cc
from tests.backends.support import needs_rust, run_python

pytestmark = pytest.mark.one_backend

PROGRAM = """
import sys, chatcodec as cc
text = cc.loads(cc.dumps([cc.UserMessage("works")]))[0].text
print(cc.BACKEND, "chatcodec._native" in sys.modules, text)
"""
ON_RUST, ON_PYTHON = "rust True works", "python False works"


def run(backend, package=None):
    """The program's output and errors. With `-S`, only the given copy can be imported."""
    flags, path = (["-S"], {"PYTHONPATH": str(package.parent)}) if package else ([], {})
    child = run_python(*flags, "-c", PROGRAM, CHATCODEC_BACKEND=backend, **path)
    return child.stdout.decode().strip(), child.stderr.decode().strip()


@pytest.fixture
def unbuilt(tmp_path):
    """A copy of the package without its extension."""
    ignore = shutil.ignore_patterns("_native*")
    return shutil.copytree(Path(cc.__file__).parent, tmp_path / "chatcodec", ignore=ignore)


@needs_rust
@pytest.mark.parametrize(
    ("backend", "output"),
    [("", ON_RUST), ("rust", ON_RUST), ("python", ON_PYTHON), ("Python", ON_PYTHON)],
)
def test_rust_is_used_unless_python_is_asked_for(backend, output):
    assert run(backend) == (output, "")


def test_another_name_is_an_error():
    output, errors = run("pure")
    assert output == ""
    assert errors.endswith("ImportError: CHATCODEC_BACKEND must be 'rust' or 'python', not 'pure'")


def test_a_missing_extension_warns_once_and_falls_back(unbuilt):
    output, errors = run("", unbuilt)
    assert output == ON_PYTHON
    assert errors.count("RuntimeWarning: chatcodec's Rust extension is not built") == 1
    assert run("python", unbuilt) == (ON_PYTHON, "")


def test_a_missing_extension_is_an_error_if_rust_was_asked_for(unbuilt):
    output, errors = run("rust", unbuilt)
    assert output == ""
    assert "No module named 'chatcodec._native'" in errors.splitlines()[-1]


@pytest.mark.parametrize(
    ("suffix", "content", "error"),
    [
        (EXTENSION_SUFFIXES[0], "no shared library", "ImportError: "),
        (".py", "import a_missing_dependency", "No module named 'a_missing_dependency'"),
    ],
    ids=["unloadable", "missing a dependency"],
)
def test_a_broken_extension_raises(unbuilt, suffix, content, error):
    (unbuilt / f"_native{suffix}").write_text(content)
    output, errors = run("", unbuilt)
    assert output == ""
    assert error in errors.splitlines()[-1]
    assert run("python", unbuilt) == (ON_PYTHON, "")
