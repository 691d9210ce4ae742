"""A feature whose package is missing names the extra, and that extra does bring the package."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.one_backend

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"
EXTRAS = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]["optional-dependencies"]
PRELUDE = """
import sys

class NothingInstalled:
    def find_spec(name, path, target=None):
        if name.partition(".")[0] not in {"chatcodec", *sys.stdlib_module_names}:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, NothingInstalled)
import chatcodec as cc
from chatcodec import arrow, cli, processor, store
history = cc.MessageList([cc.AssistantMessage("Hi", model="gpt-4o", usage=cc.Usage(1, 1))])
cc.save("in.json", history)
"""
# The extra, the distribution that it must bring, and a use of it.
USES = [
    ("agents", "openai-agents", "from chatcodec.agents import Session; Session('id', None)"),
    ("anthropic", "anthropic", "processor.AnthropicInvoker('m')"),
    ("arrow", "pyarrow", "arrow.to_table([history])"),
    ("arrow", "pyarrow", "cc.convert('in.json', 'out.parquet')"),
    ("dask", "distributed", "cli.main('convert in.json -o o.jsonl --dask 127.0.0.1:0'.split())"),
    ("gemini", "google-genai", "processor.GeminiInvoker('m')"),
    ("langchain", "langchain-core", "import chatcodec.langchain"),
    ("langgraph", "langgraph", "import chatcodec.langgraph"),
    ("ollama", "ollama", "processor.OllamaInvoker('m')"),
    ("openai", "openai", "processor.OpenAIChatInvoker('m')"),
    ("openai", "openai", "processor.OpenAIResponsesInvoker('m')"),
    ("postgres", "psycopg", "store.open_store('postgresql://%2Fnowhere/chats')"),
    ("prices", "genai-prices", "history.cost()"),
    ("processor", "pydantic", "processor.Tool(lambda: None, name='tool')"),
    ("testing", "hypothesis", "from chatcodec.testing import histories"),
    ("zstd", "zstandard", "cc.save('out.json.zst', history)"),
]


def distributions(extra):
    for requirement in EXTRAS[extra]:
        name, inner = re.match(r"([\w-]+)(?:\[(.*)\])?", requirement).groups()
        if name == "chatcodec":
            for other in inner.split(","):
                yield from distributions(other)
        else:
            yield name


@pytest.mark.parametrize(("extra", "distribution", "use"), USES)
def test_a_missing_package_names_its_extra(extra, distribution, use, tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", PRELUDE + use], cwd=tmp_path, capture_output=True, text=True
    )
    assert f"chatcodec[{extra}]" in run.stderr.splitlines()[-1]
    assert distribution in distributions(extra)


def test_every_extra_is_tried():
    # Without `cli` the command's output is plain, which is no error. `mcp_tools` is given a client.
    assert {extra for extra, _, _ in USES} == EXTRAS.keys() - {"all", "cli", "mcp"}


def test_all_has_every_runtime_extra():
    runtime = EXTRAS.keys() - {"all", "testing"}
    assert set(distributions("all")) == {name for each in runtime for name in distributions(each)}
