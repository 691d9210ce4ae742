"""How the time of recovery, `diff` and translation grows with ten times the input."""

from functools import partial
from itertools import chain

import pytest

import chatcodec as cc
from chatcodec.cli.differences import differences
from chatcodec.declarations import PROVIDERS
from tests.files.test_growth import DAMAGE, LAYOUTS, READERS


def recovering(damage, layout, count):
    read = READERS["iter_messages" if layout == "envelope" else "loads"]
    return partial(read, LAYOUTS[layout] % (DAMAGE[damage] * count))


def comparing(count):
    old = cc.MessageList(cc.UserMessage(str(n)) for n in range(count))
    new = cc.MessageList(m if n % 2 else cc.UserMessage(f"{n}!") for n, m in enumerate(old))
    return lambda: list(differences(old, new))


def translating(source, target, count):
    steps = [
        (
            cc.AssistantMessage(tool_calls=[cc.ToolCall("a", "f")]),
            cc.ToolMessage(cc.ToolResult("a", "f", n)),
        )
        for n in range(count)
    ]
    data = cc.dumps([cc.UserMessage("Go."), *chain(*steps)], format=source)
    return lambda: cc.dumps(cc.loads(data), format=target)


WORK = (
    {
        f"recover from {damage}, {layout}": partial(recovering, damage, layout)
        for damage in DAMAGE
        for layout in LAYOUTS
    }
    | {
        "diff with every other message changed": comparing,
    }
    | {
        f"{source} to {target}": partial(translating, source, target)
        for source, target in zip(PROVIDERS, [*PROVIDERS[1:], PROVIDERS[0]], strict=True)
    }
)


@pytest.mark.filterwarnings("ignore::chatcodec.RecoveryWarning")
@pytest.mark.parametrize("work", WORK)
def test_ten_times_the_input(race, figure, work):
    seconds = race(WORK[work](5000), {"small": WORK[work](500)}, rounds=3)
    figure(
        f"time for ten times the input: {work}",
        seconds["chatcodec"] / seconds["small"],
        "x",
        at_most=12,
    )
