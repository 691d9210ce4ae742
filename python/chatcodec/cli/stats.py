"""`chatcodec stats`."""

import gc
import sys
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from functools import partial
from threading import Event
from typing import Any

from chatcodec.cli.errors import EXPECTED_ERRORS, show_skipped
from chatcodec.cli.options import add_reading_options, input_files, reading_options
from chatcodec.cli.terminal import Terminal, counted, print_json, progress_bar
from chatcodec.cli.totals import UNKNOWN, Account, Spending, Totals
from chatcodec.conversion.folders import Listed, files_among, refuse_other_files, size_on_disk
from chatcodec.conversion.inputs import Input, ReadOptions, open_input
from chatcodec.conversion.threads import default_jobs, in_order
from chatcodec.files.names import name_of
from chatcodec.history import MessageList
from chatcodec.message.usage import COUNTS

EXAMPLES = """\
examples:
  chatcodec stats chat.json
  chatcodec stats ~/.claude/projects ~/.codex/sessions
  chatcodec stats logs/*.jsonl.gz --json

A stored cost comes first. Other replies are priced by model, with the 'prices' extra."""

_MOST_ROWS = 20
_MOST_DAYS = 31

# Some messages, and whether they begin a conversation.
_Run = tuple[MessageList, bool]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="histories, data sets or folders")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_reading_options(parser)


def run(arguments: Namespace) -> int:
    totals, options, skipped = Totals(), reading_options(arguments), []

    def skip(name: str, error: Exception) -> None:
        skipped.append(name)
        show_skipped(name, error)

    listed = files_among(input_files(arguments.files), skip)
    sizes = [size_on_disk(each.file) for each in listed]
    total, done = None if None in sizes else sum(filter(None, sizes)), 0
    with progress_bar("counting", hidden=False) as progress, _infrequent_gc():

        def advance(within_file: int) -> None:
            if progress is not None:
                progress(done + within_file, total)

        read = partial(_read_ahead, options)
        files = list(zip(listed, sizes, strict=True))
        with closing(in_order(read, files, lambda it: it[1] or 0, default_jobs())) as results:
            for (each, size), runs in zip(files, results, strict=True):
                advance(0)
                try:
                    if isinstance(runs, Exception):
                        raise runs
                    for messages, is_new in _runs(each, options, advance) if runs is None else runs:
                        totals.add(messages, is_new)
                except EXPECTED_ERRORS as error:
                    if not each.is_found:
                        raise
                    skip(name_of(each.file), error)
                done += size or 0
    if arguments.json:
        print_json(_as_json(totals) | {"skipped": skipped})
    else:
        _print_tables(Terminal(sys.stdout), totals, len(skipped))
    return 0


@contextmanager
def _infrequent_gc() -> Iterator[None]:
    """Collect garbage rarely. A file's objects are all freed together, so it only costs time."""
    previous = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*previous)


def _read_ahead(
    options: ReadOptions, file: tuple[Listed, int | None], stop: Event
) -> list[_Run] | Exception | None:
    """A folder's file, read whole on a thread. `None` if it is one to be read bit by bit."""
    listed, _ = file
    if not listed.is_found:
        return None
    try:
        with open_input(listed.file, options) as source:
            is_whole = source.layout == "transcript" and source.is_plain_file
            if is_whole or not (source.is_data_set or source.is_large):
                return list(_runs_of(source, listed))
    except EXPECTED_ERRORS as error:
        return error
    return None


def _runs(listed: Listed, options: ReadOptions, advance: Callable[[int], None]) -> Iterator[_Run]:
    with open_input(listed.file, options) as source:
        shown = 0
        for run in _runs_of(source, listed):
            yield run
            if (done := source.bytes_done) != shown:
                advance(shown := done)


def _runs_of(source: Input, listed: Listed) -> Iterator[_Run]:
    if listed.is_found:
        refuse_other_files(source)
    runs = source.conversations() if source.is_data_set else source.batches()
    for number, messages in enumerate(runs):
        if messages or not listed.is_found:
            yield messages, source.is_data_set or number == 0


def _summed(spending: dict[Account, Spending], by: str) -> dict[str, Spending]:
    """By `model`, the largest first, or by `day`, in their order."""
    sums: defaultdict[str, Spending] = defaultdict(Spending)
    for account, spent in spending.items():
        sums[getattr(account, by)] += spent
    names = sorted(sums, key=lambda name: (-sums[name].tokens() if by == "model" else 0, name))
    return {name: sums[name] for name in names}


def _total(spending: dict[Account, Spending]) -> Spending:
    total = Spending()
    for spent in spending.values():
        total += spent
    return total


def _as_json(totals: Totals) -> dict[str, Any]:
    spending = totals.spending()
    total, models = _total(spending).as_json(), _summed(spending, "model")
    days: dict[str, Any] = {
        day: spent.as_json() | {"models": {}} for day, spent in _summed(spending, "day").items()
    }
    for (model, day), spent in sorted(spending.items()):
        days[day]["models"][model] = spent.as_json()
    return {
        "conversations": totals.conversations,
        "messages": totals.roles.total(),
        "roles": dict(totals.roles.most_common()),
        "tools": {
            name: {"calls": totals.calls[name], "errors": totals.errors[name]}
            for name in totals.tools()
        },
        "models": {name: spent.as_json() for name, spent in models.items()},
        "days": days,
        "tokens": {count: total[count] for count in COUNTS},
        "cost_usd": total["cost_usd"],
        "unpriced": total["unpriced"],
    }


def _print_tables(terminal: Terminal, totals: Totals, skipped: int) -> None:
    messages = counted(totals.roles.total(), "message")
    terminal.line((f"{messages} in {counted(totals.conversations, 'conversation')}", "bold"))
    roles = [([role, f"{count:,}"], count) for role, count in totals.roles.most_common()]
    _print_table(terminal, ["Role", "Messages"], roles[:_MOST_ROWS], len(roles))
    tools = [
        ([name, f"{totals.calls[name]:,}", f"{totals.errors[name]:,}"], totals.calls[name])
        for name in totals.tools()
    ]
    _print_table(terminal, ["Tool", "Calls", "Errors"], tools[:_MOST_ROWS], len(tools))
    spending = totals.spending()
    heading = ["Messages", "Tokens in", "Tokens out", "Cost"]
    models, days = (_rows(_summed(spending, by)) for by in ("model", "day"))
    _print_table(terminal, ["Model", *heading], models[:_MOST_ROWS], len(models))
    if any(account.day != UNKNOWN for account in spending):
        _print_table(terminal, ["Day (UTC)", *heading], days[-_MOST_DAYS:], len(days))
    total = _total(spending)
    if tokens := total.tokens():
        cost = "" if total.cost is None else f", {_dollars(total.cost)}"
        terminal.line()
        terminal.line((f"Total: {counted(tokens, 'token')}{cost}", "bold"))
    if total.unpriced:
        advice = "" if totals.has_price_list else "; install 'chatcodec[prices]' for list prices"
        terminal.line((f"No price for {counted(total.unpriced, 'message')}{advice}", "yellow"))
    if skipped:
        terminal.line((f"Skipped {counted(skipped, 'file')}", "yellow"))


def _rows(sums: dict[str, Spending]) -> list[tuple[list[str], int]]:
    return [
        (
            [
                name,
                f"{spent.messages:,}",
                *(f"{spent.tokens(count):,}" for count in ("input_tokens", "output_tokens")),
                "-" if spent.cost is None else _dollars(spent.cost),
            ],
            spent.tokens(),
        )
        for name, spent in sums.items()
    ]


def _print_table(
    terminal: Terminal, heading: list[str], shown: list[tuple[list[str], int]], count: int
) -> None:
    if shown:
        terminal.line()
        terminal.table(heading, [cells for cells, _ in shown], [size for _, size in shown])
        if count > len(shown):
            terminal.line((f"and {count - len(shown):,} more, which --json lists", "dim"))


def _dollars(amount: Decimal) -> str:
    return f"${amount:,.{2 if amount >= 1 else 4 if amount >= Decimal('0.01') else 6}f}"
