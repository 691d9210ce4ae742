"""What `chatcodec stats` prints: its totals in groups, as tables or as JSON."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

from chatcodec.cli.days import UNKNOWN
from chatcodec.cli.terminal import Terminal, counted
from chatcodec.cli.totals import Account, Spending, Totals
from chatcodec.message.usage import COUNTS

# The groups that an account counts in. A reply that calls two tools counts under both.
GROUPINGS: dict[str, Callable[[Account], Sequence[str]]] = {
    "model": lambda account: [account.model],
    "day": lambda account: [account.day.shown],
    "month": lambda account: [account.day.shown.rsplit("-", 1)[0]],
    **dict.fromkeys(("project", "session", "tool"), lambda account: account.group),
}

_BY_TIME = ("day", "month")
_MOST_ROWS = 20
_MOST_DAYS = 31
# What the figures and a short bar take of a terminal's width.
_FIGURES_WIDTH = 56

# Its cells, and the size of its bar.
_Row = tuple[list[str], float]


def as_json(totals: Totals, by: str | None) -> dict[str, Any]:
    spending = totals.spending()
    total = _total(spending.values()).as_json()
    of_day: defaultdict[str, dict[Account, Spending]] = defaultdict(dict)
    for account, spent in spending.items():
        of_day[account.day.shown][account] = spent
    days = {
        day: spent | {"models": _groups_as_json(of_day[day], "model")}
        for day, spent in _groups_as_json(spending, "day").items()
    }
    return {
        "conversations": totals.conversations,
        "messages": totals.roles.total(),
        "roles": dict(totals.roles.most_common()),
        "tools": {
            name: {"calls": totals.calls[name], "errors": totals.errors[name]}
            for name in totals.tools()
        },
        "models": _groups_as_json(spending, "model"),
        "days": days,
        **({"groups": _groups_as_json(spending, by)} if by else {}),
        "tokens": {count: total[count] for count in COUNTS},
        "cost_usd": total["cost_usd"],
        "unpriced": total["unpriced"],
        **({"undated": totals.undated} if totals.undated else {}),
    }


def print_tables(
    terminal: Terminal, totals: Totals, by: str | None, is_utc: bool, skipped: int
) -> None:
    spending, zone = totals.spending(), " (UTC)" if is_utc else ""
    messages = counted(totals.roles.total(), "message")
    terminal.line((f"{messages} in {counted(totals.conversations, 'conversation')}", "bold"))
    figures = ["Messages", "Tokens in", "Tokens out", "Cost"]
    if by is not None:
        name = by.capitalize() + (zone if by in _BY_TIME else "")
        _print_table(terminal, [name, *figures], _rows(spending, by), slice(None))
    else:
        first = slice(_MOST_ROWS)
        roles: list[_Row] = [
            ([it, f"{count:,}"], count) for it, count in totals.roles.most_common()
        ]
        _print_table(terminal, ["Role", "Messages"], roles, first)
        tools: list[_Row] = [
            ([name, f"{totals.calls[name]:,}", f"{totals.errors[name]:,}"], totals.calls[name])
            for name in totals.tools()
        ]
        _print_table(terminal, ["Tool", "Calls", "Errors"], tools, first)
        _print_table(terminal, ["Model", *figures], _rows(spending, "model"), first)
        if any(account.day.shown != UNKNOWN for account in spending):
            last = slice(-_MOST_DAYS, None)
            _print_table(terminal, [f"Day{zone}", *figures], _rows(spending, "day"), last)
    total = _total(spending.values())
    if tokens := total.tokens():
        cost = "" if total.cost is None else f", {_dollars(total.cost)}"
        terminal.line()
        terminal.line((f"Total: {counted(tokens, 'token')}{cost}", "bold"))
    if total.unpriced:
        advice = "" if totals.has_price_list else "; install 'chatcodec[prices]' for list prices"
        terminal.line((f"No price for {counted(total.unpriced, 'message')}{advice}", "yellow"))
    if totals.undated:
        terminal.line((f"Left out {counted(totals.undated, 'message')} with no time", "yellow"))
    if skipped:
        terminal.line((f"Skipped {counted(skipped, 'file')}", "yellow"))


def _grouped(spending: dict[Account, Spending], by: str) -> dict[str, Spending]:
    """Days and months in their order, and otherwise the largest first."""
    sums: defaultdict[str, Spending] = defaultdict(Spending)
    for account, spent in spending.items():
        for name in GROUPINGS[by](account):
            sums[name] += spent
    names = sorted(sums, key=lambda name: (0 if by in _BY_TIME else -sums[name].tokens(), name))
    return {name: sums[name] for name in names}


def _groups_as_json(spending: dict[Account, Spending], by: str) -> dict[str, Any]:
    return {name: spent.as_json() for name, spent in _grouped(spending, by).items()}


def _total(amounts: Iterable[Spending]) -> Spending:
    total = Spending()
    for spent in amounts:
        total += spent
    return total


def _rows(spending: dict[Account, Spending], by: str) -> list[_Row]:
    """The bars show the cost, or the tokens if nothing has a price."""
    sums = _grouped(spending, by)
    has_cost = any(spent.cost for spent in sums.values())
    return [
        (
            [
                name,
                f"{spent.messages:,}",
                *(f"{spent.tokens(count):,}" for count in ("input_tokens", "output_tokens")),
                "-" if spent.cost is None else _dollars(spent.cost),
            ],
            float(spent.cost or 0) if has_cost else spent.tokens(),
        )
        for name, spent in sums.items()
    ]


def _print_table(terminal: Terminal, heading: list[str], rows: list[_Row], part: slice) -> None:
    if not (shown := rows[part]):
        return
    cells = [cells for cells, _ in shown]
    if terminal.is_styled:
        # The end of a path tells it from the others.
        width = max(shutil.get_terminal_size().columns - _FIGURES_WIDTH, 24)
        cells = [
            [name if len(name) <= width else f"...{name[3 - width :]}", *it] for name, *it in cells
        ]
    terminal.line()
    terminal.table(heading, cells, [size for _, size in shown])
    if len(rows) > len(shown):
        terminal.line((f"and {len(rows) - len(shown):,} more, which --json lists", "dim"))


def _dollars(amount: Decimal) -> str:
    return f"${amount:,.{2 if amount >= 1 else 4 if amount >= Decimal('0.01') else 6}f}"
