"""The fixtures that every benchmark uses, and the table printed at the end."""

import gc
import os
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
def best_of(benchmark):
    """`best_of(ours, {"name": other}, rounds=5, fresh=None)` gives each one's least seconds.

    The contenders take turns, as in `race`, but freeing the result is not timed. `fresh` makes our
    argument anew for each round, so that no cache could help. Use it once per test.
    """

    def run(ours, others, rounds=5, fresh=None):
        best = {}

        def timed(name, work, *arguments):
            start = time.perf_counter()
            result = work(*arguments)
            best[name] = min(time.perf_counter() - start, best.get(name, float("inf")))
            del result

        def one_round():
            timed("chatcodec", ours, *([fresh()] if fresh else []))
            for name, work in others.items():
                timed(name, work)

        # So that no contender pays for the collector's walks through the fixtures.
        gc.freeze()
        try:
            benchmark.pedantic(one_round, rounds=rounds)
        finally:
            gc.unfreeze()
        benchmark.extra_info.update(best)
        return best

    return run


@pytest.fixture
def one_core():
    """Keeps this thread, and those that it starts, on one core."""
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("cannot choose a core")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


@pytest.fixture
def figure():
    """`figure(label, value, unit, at_least=None, at_most=None)` adds a line to the table."""
    return report.add_figure
