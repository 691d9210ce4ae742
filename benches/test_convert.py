"""Converting a data set: the command's peak memory and time on 1 GB."""

import json
import os

import pytest

from benches.memory import peak_of_command
from chatcodec.cli.sample import STYLES, sample_history

SIZE = int(os.environ.get("CHATCODEC_BENCH_BYTES", 10**9))


@pytest.fixture(scope="module")
def data_set(tmp_path_factory):
    """OpenAI chat conversations, one to a line."""
    block = "".join(
        json.dumps({"messages": sample_history(21, seed, style)}, ensure_ascii=False) + "\n"
        for seed in range(300)
        for style in STYLES
    ).encode()
    path = tmp_path_factory.mktemp("convert") / "data.jsonl"
    with path.open("wb") as file:
        while file.tell() < SIZE:
            file.write(block)
    yield path
    for made in path.parent.iterdir():
        made.unlink()


@pytest.fixture
def measure(benchmark, figure):
    def run(label, source, output, *options):
        arguments = ("convert", "-q", source, "-o", output, *options)
        peak = benchmark.pedantic(peak_of_command, arguments, rounds=1)
        label = f"Convert {SIZE / 1e9:g} GB {label}"
        figure(f"{label}: peak memory", peak / 1e6, "MB", at_most=200)
        figure(f"{label}: time", benchmark.stats["min"], "s")

    return run


@pytest.mark.parametrize(
    ("label", "options"),
    [
        ("to anthropic", ["--to", "anthropic"]),
        ("to anthropic, `--jobs 1`", ["--to", "anthropic", "--jobs", "1"]),
    ],
)
def test_json_lines(data_set, measure, label, options):
    measure(label, data_set, data_set.with_name("out.jsonl"), *options)


def test_to_parquet(data_set, measure):
    pytest.importorskip("pyarrow")
    measure("to Parquet", data_set, data_set.with_name("out.parquet"))


def test_from_parquet(data_set, measure):
    source = data_set.with_name("out.parquet")
    if not source.exists():
        pytest.skip("reads what test_to_parquet wrote")
    measure("back from Parquet", source, data_set.with_name("out.jsonl"))
