"""The memory that a loaded history takes, and the time that `import chatcodec` takes."""

import os
import subprocess
import sys
from statistics import median

import pytest

import chatcodec as cc
from benches.histories import STYLES, History

MB = 10**6

# Resident memory, in a process that has done nothing else. What the allocator holds free is
# handed back first.
GROWTH = """
import ctypes, os, sys, chatcodec as cc

def resident():
    ctypes.CDLL(None).malloc_trim(0)
    with open("/proc/self/statm") as pages:
        return int(pages.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

with open(sys.argv[1], "rb") as file:
    data = file.read()
before = resident()
kept = cc.loads(data)[int(sys.argv[2]) :: int(sys.argv[3])]
print(resident() - before - sum(len(message.to_json()) for message in kept), len(kept))
"""
IMPORT = "import time; t = time.perf_counter(); import chatcodec; print(time.perf_counter() - t)"

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def beyond_stored_size(benchmark, tmp_path):
    def measure(data, start=0, step=1, allocator="pymalloc"):
        path = tmp_path / "history.json"
        path.write_bytes(data)
        command = [sys.executable, "-c", GROWTH, path, str(start), str(step)]
        options = {"env": os.environ | {"PYTHONMALLOC": allocator}}
        output = benchmark.pedantic(subprocess.check_output, (command,), options)
        path.unlink()
        return map(int, output.split())

    return measure


@on_linux
@pytest.mark.parametrize("style", STYLES)
def test_a_loaded_history(beyond_stored_size, figure, request, style):
    history = History(request.config.getoption("--corpus"), style, 50_000)
    extra, count = beyond_stored_size(history.stored)
    label = f"Memory for each message beyond its stored size, {style}"
    figure(label, extra / count, "bytes", at_most=200)


@on_linux
@pytest.mark.parametrize(
    ("which", "allocator"),
    # Any small object that is kept also keeps its 1 MiB arena of CPython's own allocator.
    [("newest", "pymalloc"), ("scattered", "malloc"), ("scattered", "pymalloc")],
)
def test_twenty_kept_from_a_large_load(beyond_stored_size, figure, request, which, allocator):
    stored = History(request.config.getoption("--corpus"), "chat", 10_000).stored
    messages = [*cc.loads(stored)] * (100 * MB // len(stored) + 1)
    start, step = (-20, 1) if which == "newest" else (0, len(messages) // 20)
    extra, count = beyond_stored_size(cc.dumps(messages), start, step, allocator)
    assert count == 20
    label = f"Memory held by 20 messages of 100 MB: {which}, `PYTHONMALLOC={allocator}`"
    figure(label, extra / MB, "MB", at_most=5)


def test_import(benchmark, figure):
    seconds, command = [], [sys.executable, "-c", IMPORT]
    # As for an installed package, the byte code is cached.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    benchmark.pedantic(
        lambda: seconds.append(float(subprocess.check_output(command, env=environment))), rounds=15
    )
    figure("`import chatcodec`", median(seconds) * 1e3, "ms", at_most=30)
