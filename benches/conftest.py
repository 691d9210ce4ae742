"""The fixtures that every benchmark uses, and the table printed at the end."""

import statistics
import time
from itertools import repeat

import pytest

from benches import chart, report


def pytest_addoption(parser):
    parser.addoption("--corpus", help="a folder of *.jsonl.gz OpenAI chat conversations")
    parser.addoption("--recorded", help="a folder of PROVIDER.jsonl, with a `request` on each line")
    parser.addoption("--chart", help="draw the ratios in this .svg or .png file")


def pytest_terminal_summary(terminalreporter, config):
    for line in report.lines():
        terminalreporter.write_line(line)
    if path := config.getoption("--chart"):
        chart.draw(path)


@pytest.fixture
def race(benchmark):
    """`race(ours, {"name": other}, rounds=9, calls=1)` gives each one's median seconds per call.

    Every round runs each contender in turn, so that a noisy moment hits all alike. The time
    includes freeing the result. Ours is under the name "chatcodec". Use it once per test.
    """

    def run(ours, others, rounds=9, calls=1):
        samples = {name: [] for name in (*others, "chatcodec")}

        def timed(name, work):
            start = time.perf_counter()
            for _ in repeat(None, calls):
                work()
            samples[name].append((time.perf_counter() - start) / calls)

        def run_others():
            for name, work in others.items():
                work()
                timed(name, work)
            ours()

        benchmark.pedantic(lambda: timed("chatcodec", ours), setup=run_others, rounds=rounds)
        medians = {name: statistics.median(times) for name, times in samples.items()}
        benchmark.extra_info.update(medians)
        return medians

    return run


@pytest.fixture
def figure():
    """`figure(label, value, unit, at_least=None, at_most=None)` adds a line to the table."""
    return report.add_figure
