import inspect
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

import chatcodec
from tests.api.surface import PUBLIC_MODULES, SECTIONS, describe, pinned
from tests.conftest import skip_outside_ci


def need_its_extra(section):
    if section == "chatcodec.langgraph" and not find_spec("langgraph"):
        skip_outside_ci("needs langgraph")
    if section == "chatcodec.langchain" and not find_spec("langchain_core"):
        skip_outside_ci("needs langchain-core")


@pytest.mark.parametrize("section", SECTIONS)
def test_the_public_api_is_the_pinned_one(section):
    need_its_extra(section)
    assert describe(section) == pinned(section)


@pytest.mark.parametrize("name", PUBLIC_MODULES)
def test_all_lists_everything_public_that_a_module_defines(name):
    need_its_extra(name)
    module = import_module(name)
    defined = {
        key
        for key, value in vars(module).items()
        if key[0] != "_" and getattr(value, "__module__", None) == name
    }
    # Checkpoints name this class, so it cannot be renamed, but no program should.
    assert defined - {"Stored"} <= set(module.__all__)
    assert len(set(module.__all__)) == len(module.__all__)


def test_the_package_shows_only_its_public_names_and_submodules():
    shown = {name for name in dir(chatcodec) if name[0] != "_"}
    submodules = {name for name in shown if inspect.ismodule(getattr(chatcodec, name))}
    assert shown - submodules == set(chatcodec.__all__)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="has no attribute 'lods'"):
        _ = chatcodec.lods


@pytest.mark.one_backend
def test_a_type_checker_sees_every_public_name_and_no_other(tmp_path, request):
    if not find_spec("mypy"):
        skip_outside_ci("needs mypy")
    program = tmp_path / "program.py"
    uses = [f"print(chatcodec.{name})" for name in (*chatcodec.__all__, "lods")]
    program.write_text("\n".join(["import chatcodec", *uses]))
    run = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", program],
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
    )
    [error] = [line for line in run.stdout.splitlines() if ": error:" in line]
    assert '"lods"' in error
