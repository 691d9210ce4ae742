"""Files of 1 GB cost what small ones do, and ten times the input takes ten times the time."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import pytest

import chatcodec as cc

MB = 10**6
GB = 10**9
TEXT = 'The ferry leaves at noon, and the "café" opens at ten.\n' * 9
LAYOUTS = {
    "lines": (b"", b"\n", b"\n"),
    "array": (b"[", b",", b"]"),
    "envelope": (b'{"messages":[', b",", b'],"metadata":{"title":"large"}}'),
}
# A child's `ru_maxrss` starts at its parent's size on Linux, and `VmHWM` does not.
PEAK_OF_ITERATING = """
import resource, sys, chatcodec as cc
count = sum(1 for _ in getattr(cc, sys.argv[1])(sys.argv[2]))
if sys.platform == "linux":
    with open("/proc/self/status") as status:
        peak = 1024 * int(status.read().partition("VmHWM:")[2].split()[0])
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(count, peak)
"""


def write_file(path, item, size, layout="lines"):
    """Repeat `item` up to about `size` bytes, and say how often."""
    opening, separator, closing = LAYOUTS[layout]
    per_block = max(MB // len(item), 1)
    block = (item + separator) * per_block
    blocks = max(size // len(block), 1)
    with open(path, "wb") as file:
        file.write(opening)
        file.writelines(block for _ in range(blocks))
        file.write(item + closing)
    return blocks * per_block + 1


@pytest.fixture
def folder():
    # Unlike `tmp_path`, this does not outlive the run.
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture(scope="module")
def logs():
    with tempfile.TemporaryDirectory() as name:
        paths = Path(name, "small.jsonl"), Path(name, "large.jsonl")
        for path, size in zip(paths, (MB, GB), strict=True):
            write_file(path, cc.UserMessage(TEXT).to_json(), size)
            cc.append(path, [])
        yield paths


@pytest.mark.parametrize(
    ("label", "work"),
    [
        ("tail(path, 20)", lambda path: cc.tail(path, 20)),
        ("append", lambda path: cc.append(path, cc.UserMessage(TEXT))),
        ("append(sync=False)", lambda path: cc.append(path, cc.UserMessage(TEXT), sync=False)),
    ],
    ids=["tail", "append", "append-unsynced"],
)
def test_the_end_of_a_file_costs_the_same_at_any_size(race, figure, logs, label, work):
    small, large = logs
    seconds = race(lambda: work(large), {"small": lambda: work(small)}, calls=20)
    figure(f"{label} on 1 GB", seconds["chatcodec"] * 1e6, "µs")
    figure(f"{label}, 1 GB over 1 MB", seconds["chatcodec"] / seconds["small"], "x", at_most=2)


@pytest.mark.parametrize(
    ("function", "layout"),
    [*(("iter_messages", layout) for layout in LAYOUTS), ("iter_conversations", "lines")],
)
def test_iterating_takes_little_memory(benchmark, figure, folder, function, layout):
    message = cc.UserMessage(TEXT)
    item = message.to_json() if function == "iter_messages" else cc.dumps([message] * 10)
    expected = write_file(folder / "large", item, GB, layout)
    command = [sys.executable, "-c", PEAK_OF_ITERATING, function, str(folder / "large")]
    count, peak = map(int, benchmark.pedantic(subprocess.check_output, (command,)).split())
    assert count == expected
    figure(f"{function} over 1 GB ({layout}), peak memory", peak / MB, "MB", at_most=100)
    if benchmark.stats:
        figure(
            f"{function} over 1 GB ({layout}), speed", GB / MB / benchmark.stats["median"], "MB/s"
        )


def one_message(**fields):
    return json.dumps([{"id": "m", "role": "user"} | fields], separators=(",", ":")).encode()


# Each is given the scale, 1 or 10. Even the smaller is too large for the processor's cache.
SHAPES = {
    "many messages": lambda scale: cc.dumps([cc.UserMessage(TEXT)] * 40_000 * scale),
    "one huge string": lambda scale: one_message(content="a" * 20 * MB * scale),
    "an object with a million keys": lambda scale: one_message(
        metadata={f"key{n}": n for n in range(100_000 * scale)}
    ),
    "text that is all escapes": lambda scale: one_message(content='"\n\x01é' * MB * scale),
}
READERS = {
    "load and save": "cc.dumps(cc.load(path))",
    "iter_messages": "sum(1 for _ in cc.iter_messages(path))",
}
# In a long-lived process the allocator keeps the small case's memory and returns the large one's
# to the system, so that only one of them would pay for fresh pages.
TIME_IN_A_NEW_PROCESS = """
import sys, time, chatcodec as cc
work, path = compile(sys.argv[1], "", "eval"), sys.argv[2]
eval(work)
path = sys.argv[3]
start = time.perf_counter()
eval(work)
print(time.perf_counter() - start)
"""


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_time_grows_with_the_input_and_no_faster(benchmark, figure, folder, shape, reader):
    tiny, small, large = (folder / f"{name}.json" for name in ("tiny", "small", "large"))
    tiny.write_bytes(one_message(content="This one takes the imports."))
    small.write_bytes(SHAPES[shape](1))
    large.write_bytes(SHAPES[shape](10))
    command = [sys.executable, "-c", TIME_IN_A_NEW_PROCESS, READERS[reader], tiny]
    seconds = {small: [], large: []}

    def time_both():
        for path, times in seconds.items():
            times.append(float(subprocess.check_output([*command, path])))

    benchmark.pedantic(time_both, rounds=5)
    growth = median(seconds[large]) / median(seconds[small])
    figure(f"{reader}, ten times the input: {shape}", growth, "x", at_most=12)
