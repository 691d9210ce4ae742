"""`stats --by`, `--since` and `--until`."""

import json
import time
from pathlib import Path

import pytest

from tests.cli.test_folders import write
from tests.formats.logs.building import SONNET, claude_session, codex_lines, jsonl, rollout
from tests.formats.logs.test_other_agents import saved


@pytest.fixture
def stats(run):
    files = {"a.jsonl": jsonl(claude_session()), "b.jsonl": jsonl(rollout(*codex_lines()))}
    write(Path("logs"), files | {"c.jsonl": saved("gemini-cli"), "d.jsonl": saved("cursor")})
    return lambda *options: json.loads(run("stats", "logs", "--json", *options).out)


def made(groups):
    return {Path(name).name: group["output_tokens"] for name, group in groups.items()}


@pytest.mark.parametrize(
    ("by", "wanted"),
    [
        ("model", {SONNET: 57, "gpt-5": 30, "m": 30}),
        ("day", {"2026-03-01": 85, "2026-03-02": 32}),
        ("month", {"2026-03": 117}),
        ("project", {"work": 87, "(unknown)": 30}),
        ("session", {"a.jsonl": 57, "b.jsonl": 30, "c.jsonl": 30, "d.jsonl": 0}),
    ],
)
def test_the_groups_add_up_to_the_total(stats, run, by, wanted):
    figures = stats("--by", by, "--utc")
    groups = figures["groups"]
    assert made(groups) == wanted
    assert all(group.keys() == figures["models"]["m"].keys() for group in groups.values())
    assert sum(it["cost_usd"] or 0 for it in groups.values()) == pytest.approx(stats()["cost_usd"])
    table = run("stats", "logs", "--by", by, "--utc").out
    assert all(name in table for name in groups)


def test_a_reply_counts_under_each_tool_that_it_calls(stats):
    figures = stats("--by", "tool")
    assert figures["groups"].keys() == {*figures["tools"], "(none)"}
    assert (figures["groups"]["ls"]["messages"], made(figures["groups"])["ls"]) == (2, 10)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="sets the time zone")
def test_days_are_local_unless_utc_is_asked_for(stats):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "NPT-5:45")
        time.tzset()
        local, utc = stats(), stats("--utc")
    time.tzset()
    assert (list(local["days"]), len(utc["days"])) == (["2026-03-02"], 2)
    assert local["cost_usd"] == pytest.approx(utc["cost_usd"])


def test_limits_include_their_days_and_apply_to_every_figure(stats):
    first, second = stats("--utc", "--until", "2026/3/1"), stats("--utc", "--since", "20260302")
    month, whole = stats("--utc", "--since", "2026-03", "--until", "2026-03"), stats("--utc")
    assert (made(first["days"]), made(second["days"])) == ({"2026-03-01": 85}, {"2026-03-02": 32})
    assert first["messages"] + second["messages"] == month["messages"] == whole["messages"] - 3
    assert (month["undated"], month["conversations"], second["conversations"]) == (3, 3, 2)
    assert "ls" not in second["tools"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--since 01/02/2026", "YYYY-MM-DD"),
        ("--until 2026-02-30", "YYYY-MM-DD"),
        ("--since 2026-04 --until 2026-03", "is after"),
    ],
)
def test_a_doubtful_date_is_refused(run, options, cause):
    status, _, err = run("stats", "-", *options.split())
    assert (status, cause in err) == (2, True)
