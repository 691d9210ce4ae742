"""What `stats` makes of advisors, tiers, forks and subagents."""

import json
from itertools import permutations

import pytest

import chatcodec as cc
from tests.formats.logs.building import (
    SONNET,
    count,
    event,
    item,
    jsonl,
    reply,
    rollout,
    says,
    session,
    user,
)

DAY = 86_400


@pytest.fixture
def stats(run, tmp_path):
    def figures(*logs):
        for number, lines in enumerate(logs):
            (tmp_path / f"{number}.jsonl").write_bytes(jsonl(lines))
        return json.loads(run("stats", "--json", *(f"{n}.jsonl" for n in range(len(logs)))).out)

    return figures


def made_by(figures, key):
    return {name: spent["output_tokens"] for name, spent in figures[key].items()}


def test_an_advisors_tokens_count_under_its_own_model(stats):
    advised = reply("a2", "u1", "Done.")
    advice = {"model": "claude-opus-4-7", "input_tokens": 5000, "output_tokens": 400}
    advised["message"]["usage"]["iterations"] = [advice | {"type": "advisor_message"}]
    lines = [user("u1", None, "Go."), advised]
    figures = stats(lines, lines)
    assert made_by(figures, "models") == {SONNET: 5, "claude-opus-4-7": 400}
    assert (figures["tokens"]["input_tokens"], figures["unpriced"]) == (5110, 0)
    assert figures["cost_usd"] == pytest.approx(float(cc.loads(jsonl(lines)).cost().total))


def test_a_reply_with_no_usage_or_no_rate_is_unpriced_and_the_others_are_not(stats):
    fast, bare, plain = reply("a1", None, "1"), reply("a2", "a1", "2"), reply("a3", "lost", "3")
    fast["message"]["usage"]["speed"] = "fast"
    del bare["message"]["usage"]
    figures = stats([fast, bare, plain, reply("a4", "a3", "API Error", model="<synthetic>")])
    assert figures["unpriced"] == 2
    assert figures["cost_usd"] == pytest.approx(float(cc.loads(jsonl([plain])).cost().total))


def test_codexs_tier_sets_the_price(stats):
    def cost(tier):
        applied = event("thread_settings_applied", thread_settings={"service_tier": tier})
        lines = rollout(session(), applied, *turn("one", 100, 100), start=260 * DAY)
        assert stats(lines)["cost_usd"] == pytest.approx(float(cc.loads(jsonl(lines)).cost().total))
        return stats(lines)["cost_usd"]

    assert cost("priority") == pytest.approx(2 * cost("default"))
    assert cost("default") > 0


def turn(text, made, total, has_id=True):
    context = {"model": "gpt-5.4"} | ({"turn_id": text.ljust(36, "0")} if has_id else {})
    counted = count((10 * total, total), (10 * made, made))
    return [("turn_context", context), says("user", text), says("assistant", text), counted]


def spawned(id, parent):
    return session(id, source={"subagent": {"thread_spawn": {"parent_thread_id": parent}}})


@pytest.mark.parametrize("has_id", [True, False])
def test_what_forks_repeat_counts_once_and_on_the_day_it_was_spent(stats, has_id):
    """The subagent repeats the turns without the headers."""
    one, two = turn("one", 100, 100, has_id), turn("two", 30, 130, has_id)
    logs = [
        rollout(session("t1"), *one, start=10),
        rollout(session("t2", forked_from_id="t1"), session("t1"), *one, *two, start=DAY + 10),
        rollout(spawned("t3", "t2"), *one, *two, *turn("3", 7, 137, has_id), start=2 * DAY + 10),
    ]
    for ordered in permutations(logs):
        days = made_by(stats(*ordered), "days")
        assert days == {"2026-03-02": 100, "2026-03-03": 30, "2026-03-04": 7}
    for ordered in permutations(logs[1:]):
        assert made_by(stats(*ordered), "days") == {"2026-03-03": 130, "2026-03-04": 7}


@pytest.mark.parametrize("has_id", [True, False])
def test_different_work_of_one_size_is_no_repeat(stats, has_id):
    logs = [rollout(session("t1"), *turn("plan", 20, 20, has_id))]
    logs += [rollout(spawned(it, "t1"), *turn(it, 20, 20, has_id)) for it in ("north", "south")]
    figures = stats(*logs)
    assert (figures["tokens"]["output_tokens"], figures["roles"]["user"]) == (60, 3)


def test_a_subagent_may_repeat_the_counts_of_calls_that_it_leaves_out(stats):
    call = item("function_call", name="shell", arguments="{}", call_id="c1")
    output = item("function_call_output", call_id="c1", output="ok")
    context, asked, *answer = turn("one", 30, 130)
    lines = [context, asked, call, count((1000, 100), (1000, 100)), output, *answer]
    kept = [line for line in lines if line not in (call, output)]
    child = rollout(spawned("t2", "t1"), *kept, *turn("two", 7, 137), start=99)
    assert stats(child, rollout(session("t1"), *lines))["tokens"]["output_tokens"] == 137
