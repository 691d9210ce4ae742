import ast
import re
import subprocess
import sys
from importlib import import_module

import pytest

import chatcodec
from tests.api.surface import PUBLIC_MODULES
from tests.docs.pages import PAGES, ROOT, examples_of, text_of

WITH_EXAMPLES = [page for page in PAGES if examples_of(page)]
OFFLINE = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("an example that uses the network needs a 'not run' line")

sys.addaudithook(refuse)
"""


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_a_page_runs_as_one_script(page, tmp_path):
    # A process of its own, since examples register extensions and pickle their classes.
    steps = [
        f"exec(compile({example.source!r}, {str(ROOT / page)!r}, 'exec'))"
        for example in examples_of(page)
        if example.runs
    ]
    script = tmp_path / "examples.py"
    script.write_text("\n".join([OFFLINE, *steps]), encoding="utf-8")
    run = subprocess.run(
        [sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert run.returncode == 0, run.stderr


@pytest.mark.one_backend
@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_examples_compile_and_import_only_public_names(page):
    trees = [ast.parse(example.source, page) for example in examples_of(page)]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Import):
            ours = {alias.name for alias in node.names if alias.name.startswith("chatcodec")}
            assert ours <= set(PUBLIC_MODULES)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("chatcodec"):
            assert all(is_public(f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.one_backend
@pytest.mark.parametrize("page", PAGES)
def test_a_page_names_only_what_is_public(page):
    named = set(re.findall(r"(?<![\w./])cc\.(\w+)", text_of(page)))
    assert named <= {*chatcodec.__all__, "__version__"}


@pytest.mark.one_backend
@pytest.mark.parametrize("page", PAGES)
def test_no_python_block_escapes_by_its_spelling(page):
    assert len(re.findall(r"(?i)(?:```|~~~) *py", text_of(page))) == len(examples_of(page))


def is_public(name):
    module, _, member = name.rpartition(".")
    return name in PUBLIC_MODULES or (
        module in PUBLIC_MODULES and member in import_module(module).__all__
    )
