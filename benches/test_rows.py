"""`convert` of a data set, file to file, against a loop that parses and prints each line."""

import os
import shutil
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import chatcodec as cc
from benches import peers, report
from benches.histories import STYLES, conversations
from chatcodec.conversion.threads import default_jobs

# About 30 MB of each style.
COPIES = 10
# For each row: the input, the output and its format.
ROWS = {
    "to anthropic": ("chat.jsonl", "out.jsonl", "anthropic"),
    "to huggingface": ("chat.jsonl", "out.jsonl", "huggingface"),
    "to sharegpt": ("chat.jsonl", "out.jsonl", "sharegpt"),
    "from sharegpt": ("sharegpt.jsonl", "out.jsonl", "openai-chat"),
    "to parquet": ("chat.jsonl", "out.parquet", "parquet"),
}


@pytest.fixture(scope="module", params=STYLES)
def folder(request, tmp_path_factory):
    path = tmp_path_factory.mktemp(request.param, numbered=False)
    lines = conversations(request.config.getoption("--corpus"), request.param)
    (path / "chat.jsonl").write_bytes(b"".join(line + b"\n" for line in lines) * COPIES)
    cc.convert(path / "chat.jsonl", path / "sharegpt.jsonl", to="sharegpt", on_loss="ignore")
    yield path
    shutil.rmtree(path)


def converting(folder, row, **options):
    source, output, to = ROWS[row]
    return partial(cc.convert, folder / source, folder / output, to=to, on_loss="ignore", **options)


def line_loop(source, output, load, dump):
    with open(source, "rb") as lines, open(output, "wb") as out:
        for line in lines:
            out.write(dump(load(line)) + b"\n")
        # `convert` syncs its output too.
        out.flush()
        os.fsync(out.fileno())


@pytest.mark.usefixtures("one_core")
@pytest.mark.parametrize("row", ROWS)
def test_on_one_core(best_of, folder, row):
    loops = {
        name: partial(line_loop, folder / ROWS[row][0], folder / "peer.jsonl", *codec)
        for name, codec in peers.UNTYPED_CODECS.items()
    }
    report.add_case(row, folder.name, best_of(converting(folder, row), loops, rounds=3))


@pytest.fixture(params=["30 MB on disk", "150 MB in memory"])
def place(request, folder):
    """A disk's sync takes as long with any number of cores."""
    if "disk" in request.param:
        yield request.param, folder
        return
    if not os.path.isdir("/dev/shm"):
        pytest.skip("needs a file system in memory")
    with TemporaryDirectory(dir="/dev/shm") as name:
        for source in ("chat.jsonl", "sharegpt.jsonl"):
            Path(name, source).write_bytes((folder / source).read_bytes() * 5)
        yield request.param, Path(name)


@pytest.mark.skipif(default_jobs() < 2, reason="needs two cores")
@pytest.mark.parametrize("row", ["to huggingface", "from sharegpt", "to parquet"])
def test_two_cores_over_one(benchmark, figure, folder, place, row):
    where, path = place
    one, two = (converting(path, row, jobs=jobs) for jobs in (1, 2))

    def timed(convert):
        # Replacing an old output would add the time that the system takes to free it.
        (path / ROWS[row][1]).unlink(missing_ok=True)
        start = time.perf_counter()
        convert()
        return time.perf_counter() - start

    rounds = []
    benchmark.pedantic(lambda: rounds.append((timed(one), timed(two))), rounds=4)
    alone, together = map(min, zip(*rounds, strict=True))
    label = f"`convert` on two cores over one: {row}, {folder.name}, {where}"
    figure(label, alone / together, "x", at_least=1.6)
