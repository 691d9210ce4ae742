import ast
import json
import re
import shlex
import subprocess
import sys
from importlib import import_module

import pytest

import chatcodec
from tests.api.surface import PUBLIC_MODULES
from tests.docs.pages import PAGES, ROOT, blocks_of, examples_of, text_of

WITH_EXAMPLES = [page for page in PAGES if examples_of(page)]
OFFLINE = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("an example that uses the network needs a 'not run' line")

sys.addaudithook(refuse)
"""
TUTORIAL = "docs/tutorial.md"
MOCK_PROVIDERS = f"""
sys.path.append({str(ROOT)!r})
sys.stdout.reconfigure(encoding="utf-8")
from tests.docs.mock_providers import install
install()
"""


def run_page(page, tmp_path, prelude=""):
    """What the page prints. It gets a process of its own, since examples register extensions."""
    steps = [
        f"exec(compile({example.source!r}, {str(ROOT / page)!r}, 'exec'))"
        for example in examples_of(page)
        if example.runs
    ]
    script = tmp_path / "examples.py"
    script.write_text("\n".join([OFFLINE, prelude, *steps]), encoding="utf-8")
    run = subprocess.run(
        [sys.executable, script], cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=120
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.mark.parametrize("page", [page for page in WITH_EXAMPLES if page != TUTORIAL])
def test_a_page_runs_as_one_script(page, tmp_path):
    run_page(page, tmp_path)


def test_the_tutorial_prints_what_it_shows(tmp_path):
    assert run_page(TUTORIAL, tmp_path, MOCK_PROVIDERS) == "".join(blocks_of(TUTORIAL, "text"))
    for command in blocks_of(TUTORIAL, "sh")[-1].splitlines():
        subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=tmp_path, check=True)
    assert chatcodec.load(tmp_path / "gemini.json").last.text == "It is 21 °C in Rome."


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
def test_no_python_block_escapes_by_its_form(page):
    assert len(re.findall(r"(?i)(?:```|~~~) *py", text_of(page))) == len(examples_of(page))


def is_public(name):
    module, _, member = name.rpartition(".")
    return name in PUBLIC_MODULES or (
        module in PUBLIC_MODULES and member in import_module(module).__all__
    )


@pytest.mark.parametrize("page", ["README.md", TUTORIAL])
def test_the_drop_in_program_does_what_the_json_one_did(page, tmp_path):
    [diff] = blocks_of(page, "diff")
    outcomes = []
    for other_side in "+-":
        lines = [line[1:] for line in diff.splitlines() if not line.startswith(other_side)]
        (tmp_path / "chat.json").write_text('[{"role": "system", "content": "Be brief."}]')
        command = [sys.executable, "-c", "\n".join([OFFLINE, MOCK_PROVIDERS, *lines])]
        printed = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
        saved = json.loads((tmp_path / "chat.json").read_bytes())
        function = saved[2]["tool_calls"][0]["function"]
        function["arguments"] = json.loads(function["arguments"])
        outcomes.append((printed, saved))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][0] == "It is 4 °C in Oslo.\n"


@pytest.mark.one_backend
def test_the_long_agent_stays_in_its_window_and_repeats_what_the_docs_say():
    printed = subprocess.check_output([sys.executable, ROOT / "examples/long_agent.py"], text=True)
    assert int(re.search(r"largest request: (\d+) of 4000", printed)[1]) <= 4000
    assert int(re.search(r"so far: (\d+)", printed)[1]) > 400
    assert f"{printed.split()[-1]} of its bytes repeat" in text_of("docs/histories.md")
