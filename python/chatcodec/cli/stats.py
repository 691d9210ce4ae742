"""`chatcodec stats`."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from decimal import Decimal
from importlib.util import find_spec
from typing import Any

from chatcodec.cli.options import add_reading_options, input_files, reading_options
from chatcodec.cli.terminal import Terminal, counted, print_json
from chatcodec.conversion.inputs import open_input
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.usage import COUNTS
from chatcodec.vocabulary import FORMATS

EXAMPLES = """\
examples:
  chatcodec stats chat.json
  chatcodec stats logs/*.jsonl.gz --json

A stored cost comes first. Other replies are priced by model, with the 'prices' extra."""

_UNKNOWN = "(unknown)"
_MOST_ROWS = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="histories or data sets")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_reading_options(parser)


def run(arguments: Namespace) -> int:
    totals = _Totals()
    for file in input_files(arguments.files):
        with open_input(file, reading_options(arguments)) as source:
            runs = source.conversations() if source.is_data_set else source.batches()
            for number, messages in enumerate(runs):
                totals.add(messages, is_new=source.is_data_set or number == 0)
    if arguments.json:
        print_json(totals.as_json())
    else:
        _print_tables(Terminal(sys.stdout), totals)
    return 0


class _Totals:
    def __init__(self) -> None:
        self.conversations = 0
        self.roles: Counter[str] = Counter()
        self.calls: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self.models: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.costs: defaultdict[str, Decimal] = defaultdict(Decimal)
        self.has_price_list = find_spec("genai_prices") is not None
        self._model_beside: str | None = None
        self._tool_of_call: dict[str | None, str] = {}

    def add(self, messages: MessageList, is_new: bool) -> None:
        if is_new:
            self.conversations += 1
            self._tool_of_call.clear()
            self._model_beside = _model_beside(messages)
        for message in messages:
            self.roles[message.role] += 1
            for call in message.tool_calls:
                self.calls[call.name] += 1
                self._tool_of_call[call.id] = call.name
            for result in message.tool_results:
                called = self._tool_of_call.pop(result.id, _UNKNOWN)
                if result.is_error:
                    self.errors[result.name or called] += 1
            self._add_usage(message)

    def _add_usage(self, message: Message) -> None:
        usage, model = message.usage, message.model
        if usage is None and model is None:
            return
        model = model or self._model_beside
        name = model or _UNKNOWN
        counts = self.models[name]
        counts["messages"] += 1
        if usage is None:
            return
        counts.update({count: getattr(usage, count) for count in COUNTS})
        price = usage.cost
        if price is None and self.has_price_list:
            listed = MessageList([message.replace(model=model)]).cost()
            price = None if listed.unpriced else listed.total
        if price is None:
            counts["unpriced"] += 1
        else:
            self.costs[name] += price

    def tools(self) -> list[str]:
        return sorted({*self.calls, *self.errors}, key=lambda name: (-self.calls[name], name))

    def ranked_models(self) -> list[tuple[str, Counter[str]]]:
        return sorted(self.models.items(), key=lambda item: (-item[1]["total_tokens"], item[0]))

    def total(self, count: str) -> int:
        return sum(counts[count] for counts in self.models.values())

    def as_json(self) -> dict[str, Any]:
        return {
            "conversations": self.conversations,
            "messages": self.roles.total(),
            "roles": dict(self.roles.most_common()),
            "tools": {
                name: {"calls": self.calls[name], "errors": self.errors[name]}
                for name in self.tools()
            },
            "models": {
                name: {count: counts[count] for count in ("messages", *COUNTS, "unpriced")}
                | {"cost_usd": float(self.costs[name]) if name in self.costs else None}
                for name, counts in self.ranked_models()
            },
            "tokens": {count: self.total(count) for count in COUNTS},
            "cost_usd": float(sum(self.costs.values())) if self.costs else None,
            "unpriced": self.total("unpriced"),
        }


def _model_beside(messages: MessageList) -> str | None:
    """The model that a file names once for all of its replies, as llm.rb's do."""
    for format in FORMATS:
        match messages.metadata.get(format):
            case {"model": str(model)} if model:
                return model
    return None


def _print_tables(terminal: Terminal, totals: _Totals) -> None:
    messages = counted(totals.roles.total(), "message")
    terminal.line((f"{messages} in {counted(totals.conversations, 'conversation')}", "bold"))
    roles = [([role, f"{count:,}"], count) for role, count in totals.roles.most_common()]
    _print_table(terminal, ["Role", "Messages"], roles)
    tools = [
        ([name, f"{totals.calls[name]:,}", f"{totals.errors[name]:,}"], totals.calls[name])
        for name in totals.tools()
    ]
    _print_table(terminal, ["Tool", "Calls", "Errors"], tools)
    models = [
        (
            [
                name,
                *(f"{counts[count]:,}" for count in ("messages", "input_tokens", "output_tokens")),
                _dollars(totals.costs[name]) if name in totals.costs else "-",
            ],
            counts["total_tokens"],
        )
        for name, counts in totals.ranked_models()
    ]
    _print_table(terminal, ["Model", "Messages", "Tokens in", "Tokens out", "Cost"], models)
    if tokens := totals.total("total_tokens"):
        cost = f", {_dollars(sum(totals.costs.values(), Decimal()))}" if totals.costs else ""
        terminal.line()
        terminal.line((f"Total: {counted(tokens, 'token')}{cost}", "bold"))
    if unpriced := totals.total("unpriced"):
        advice = "" if totals.has_price_list else "; install 'chatcodec[prices]' for list prices"
        terminal.line((f"No price for {counted(unpriced, 'message')}{advice}", "yellow"))


def _print_table(terminal: Terminal, heading: list[str], rows: list[tuple[list[str], int]]) -> None:
    if rows:
        shown = rows[:_MOST_ROWS]
        terminal.line()
        terminal.table(heading, [cells for cells, _ in shown], [size for _, size in shown])
        if len(rows) > len(shown):
            terminal.line((f"and {len(rows) - len(shown):,} more, which --json lists", "dim"))


def _dollars(amount: Decimal) -> str:
    return f"${amount:,.{2 if amount >= 1 else 4 if amount >= Decimal('0.01') else 6}f}"
