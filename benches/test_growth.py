"""How the time of recovery and of `diff` grows with ten times the input."""

from functools import partial

import pytest

import chatcodec as cc
from chatcodec.cli.differences import differences

WHOLE = b'{"id":"a","role":"user","content":"hi"}'


def recovering(damage, count):
    return partial(cc.loads, b"[%b%b]" % ((WHOLE + damage) * count, WHOLE), recover=True)


def comparing(count):
    old = cc.MessageList(cc.UserMessage(str(n)) for n in range(count))
    new = cc.MessageList(m if n % 2 else cc.UserMessage(f"{n}!") for n, m in enumerate(old))
    return lambda: list(differences(old, new))


WORK = {
    "recover from unclosed comments": partial(recovering, b",/* x\n"),
    "recover from invalid messages": partial(recovering, b',{"role":5},'),
    "diff with every other message changed": comparing,
}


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
