"""`chatcodec stats` and `grep` on a folder of transcripts, beside orjson parsing the same lines."""

import io
import os
import shutil
from contextlib import redirect_stdout
from functools import partial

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


def parse(folder):
    for path in sorted(folder.iterdir()):
        with path.open("rb", buffering=256 * 1024) as lines:
            for line in lines:
                orjson.loads(line)


def test_stats(folder, race, figure):
    def stats():
        with redirect_stdout(io.StringIO()):
            assert main(["stats", str(folder), "--json"]) == 0

    seconds = race(stats, {"orjson": partial(parse, folder)}, rounds=3)
    label = f"`stats` on {SIZE / 1e6:g} MB of {folder.name}"
    figure(f"{label}: speed", seconds["orjson"] / seconds["chatcodec"], "× orjson", at_least=1)
    figure(f"{label}: time", seconds["chatcodec"], "s")
    figure(f"{label}: peak memory", peak_of_command("stats", folder, "--json") / 1e6, "MB")


@pytest.mark.parametrize("where", ["one file", "every file"])
def test_grep(folder, where, race, figure):
    """Only a file that may have a match is read as messages."""
    paths = sorted(folder.iterdir())
    word = f"needle-in-{where.replace(' ', '-')}"
    for path in paths if where == "every file" else paths[:1]:
        path.write_bytes(path.read_bytes().replace(b'"text":"', b'"text":"%b ' % word.encode(), 1))

    def grep():
        with redirect_stdout(io.StringIO()):
            assert main(["grep", "-i", word, str(folder)]) == 0

    seconds = race(grep, {"orjson": partial(parse, folder)}, rounds=3)
    label = f"`grep -i` on {SIZE / 1e6:g} MB of {folder.name}, with a match in {where}"
    figure(f"{label}: speed", seconds["orjson"] / seconds["chatcodec"], "× orjson", at_least=1)
    figure(f"{label}: peak memory", peak_of_command("grep", "-i", word, folder) / 1e6, "MB")
