"""Two threads' rate over one's, when each loads and renders a history of its own.

This needs no peer, so that it runs on a free-threaded CPython with only pytest-benchmark.
"""

import sysconfig
from concurrent.futures import ThreadPoolExecutor
from statistics import geometric_mean

import pytest

import chatcodec as cc
from benches.histories import STYLES, History

MESSAGES_IN_A_ROUND = 40_000
WORKS = {
    "`loads` and `render`": lambda history: cc.render(
        cc.loads(history.stored), "anthropic", on_loss="ignore"
    ),
    "`loads` of OpenAI chat and `dumps` to Anthropic": lambda history: cc.dumps(
        cc.loads(history.openai), format="anthropic", on_loss="ignore"
    ),
    "`loads` and every message's `parts`": lambda history: [
        message.parts for message in cc.loads(history.stored)
    ],
}


@pytest.mark.parametrize("count", [20, 2000])
@pytest.mark.parametrize("name", WORKS)
def test_two_threads_over_one(race, figure, request, name, count):
    corpus, work = request.config.getoption("--corpus"), WORKS[name]
    pairs = {style: [History(corpus, style, count) for _ in range(2)] for style in STYLES}

    def run(history):
        for _ in range(MESSAGES_IN_A_ROUND // count):
            work(history)

    with ThreadPoolExecutor(2) as pool:

        def in_threads(histories):
            return lambda: list(pool.map(run, histories))

        contenders = {
            f"{style} {threads}": in_threads(pair[:threads])
            for style, pair in pairs.items()
            for threads in (1, 2)
        }
        seconds = race(lambda: None, contenders, rounds=7)
    ratio = geometric_mean(2 * seconds[f"{style} 1"] / seconds[f"{style} 2"] for style in STYLES)
    aim = 1.6 if sysconfig.get_config_var("Py_GIL_DISABLED") else None
    figure(f"Two threads' rate over one's: {name}, {count:,} messages", ratio, "times", aim)
