"""`chatcodec stats` on a folder of transcripts, beside orjson parsing the same lines."""

import io
import os
import shutil
from contextlib import redirect_stdout

import orjson
import pytest

from benches import logs
from benches.histories import History
from benches.memory import peak_of_command
from chatcodec.cli import main

SIZE = int(os.environ.get("CHATCODEC_BENCH_BYTES", 200 * 10**6))
MESSAGES_A_FILE = 1000


@pytest.fixture(scope="module", params=[logs.claude_code, logs.codex], ids=["claude-code", "codex"])
def folder(request, tmp_path_factory):
    history = History(request.config.getoption("--corpus"), "agent", MESSAGES_A_FILE)
    path = tmp_path_factory.mktemp(request.param.__name__.replace("_", "-"), numbered=False)
    logs.write_folder(path, request.param, orjson.loads(history.openai), SIZE)
    yield path
    shutil.rmtree(path)


def test_stats(folder, race, figure):
    def stats():
        with redirect_stdout(io.StringIO()):
            assert main(["stats", str(folder), "--json"]) == 0

    def parse():
        for path in sorted(folder.iterdir()):
            with path.open("rb", buffering=256 * 1024) as lines:
                for line in lines:
                    orjson.loads(line)

    seconds = race(stats, {"orjson": parse}, rounds=3)
    label = f"`stats` on {SIZE / 1e6:g} MB of {folder.name}"
    figure(f"{label}: speed", seconds["orjson"] / seconds["chatcodec"], "× orjson", at_least=0.3)
    figure(f"{label}: time", seconds["chatcodec"], "s")
    figure(f"{label}: peak memory", peak_of_command("stats", folder, "--json") / 1e6, "MB")
