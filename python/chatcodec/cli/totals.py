"""What `chatcodec stats` counts."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from importlib.util import find_spec
from operator import add, attrgetter
from typing import Any, NamedTuple

from chatcodec import vocabulary
from chatcodec.declarations import FORMATS, LOGS
from chatcodec.formats.shared.building import build_messages
from chatcodec.history import MessageList
from chatcodec.history.ledger import Ledger
from chatcodec.message import Message, Usage
from chatcodec.message.usage import COUNTS

UNKNOWN = "(unknown)"

_DAY_MS = 86_400_000
_counts_of, _role_of, _usage_of = attrgetter(*COUNTS), attrgetter("role"), attrgetter("usage")


class Account(NamedTuple):
    model: str
    day: str


@dataclass
class Spending:
    messages: int = 0
    unpriced: int = 0
    counts: list[int] = field(default_factory=lambda: [0] * len(COUNTS))
    cost: Decimal | None = None

    def __iadd__(self, other: "Spending") -> "Spending":
        self.messages += other.messages
        self.unpriced += other.unpriced
        self.counts = list(map(add, self.counts, other.counts))
        if other.cost is not None:
            self.cost = (self.cost or 0) + other.cost
        return self

    def tokens(self, count: str = "total_tokens") -> int:
        return self.counts[COUNTS.index(count)]

    def as_json(self) -> dict[str, Any]:
        return {
            "messages": self.messages,
            **dict(zip(COUNTS, self.counts, strict=True)),
            "unpriced": self.unpriced,
            "cost_usd": None if self.cost is None else float(self.cost),
        }


class Totals:
    def __init__(self) -> None:
        self.conversations = 0
        self.roles: Counter[str] = Counter()
        self.calls: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self.has_price_list = find_spec("genai_prices") is not None
        self._spent: defaultdict[Account, Spending] = defaultdict(Spending)
        self._ledger = Ledger()
        self._started = _as_in_an_id(time.time_ns() // 10**6)
        self._day = ("", "", UNKNOWN)
        self._default_model: str | None = None
        self._tool_of_call: dict[str | None, str] = {}
        self._is_log = False
        # The output tokens counted so far for each log message, by a hash of its identity.
        self._counted: dict[int, int] = {}

    def add(self, messages: MessageList, is_new: bool) -> None:
        """`is_new`: these are not more of the last conversation."""
        if is_new:
            self.conversations += 1
            self._tool_of_call.clear()
            self._default_model = _default_model(messages)
            self._is_log = not messages.metadata.keys().isdisjoint(LOGS)
        self._count(messages)
        for format in LOGS if self._is_log else ():
            match messages.metadata.get(format):
                case {vocabulary.BRANCHES: list(branches)}:
                    self._count(build_messages(branches))

    def tools(self) -> list[str]:
        return sorted({*self.calls, *self.errors}, key=lambda name: (-self.calls[name], name))

    def spending(self) -> dict[Account, Spending]:
        for account, cost in self._ledger.totals().items():
            assert isinstance(account, Account)
            self._spent[account].cost = round(cost, 9)
        return self._spent

    def _count(self, messages: list[Message]) -> None:
        usages = list(map(_usage_of, messages))
        new = self._without_repeats(messages, usages) if self._is_log else messages
        if len(new) < len(messages):
            usages = list(map(_usage_of, new))
        self.roles.update(map(_role_of, new))
        self._count_tools(messages, new)
        billed: defaultdict[tuple[str | None, str], list[Message]] = defaultdict(list)
        for message, usage in zip(new, usages, strict=True):
            if usage is not None:
                billed[message.model, self._day_of(message.id)].append(message)
            elif (model := message.model) is not None:
                self._spent[Account(model or UNKNOWN, self._day_of(message.id))].messages += 1
        for (model, day), replies in billed.items():
            self._spend(model, day, replies).messages += len(replies)

    def _count_tools(self, messages: list[Message], new: list[Message]) -> None:
        """A result may be new though its call is not."""
        tool_of_call, called = self._tool_of_call, []
        counted = None if new is messages else set(map(id, new))
        for message in messages:
            is_new = counted is None or id(message) in counted
            for call in message.tool_calls:
                tool_of_call[call.id] = name = call.name
                if is_new:
                    called.append(name)
            for result in message.tool_results:
                name = tool_of_call.pop(result.id, UNKNOWN)
                if result.is_error and is_new:
                    self.errors[result.name or name] += 1
        self.calls.update(called)

    def _without_repeats(
        self, messages: list[Message], usages: list[Usage | None]
    ) -> list[Message]:
        """The messages that no earlier transcript had. A longer copy of a reply adds its usage."""
        # A reply's id ends alike even where a fork logs it under a new time.
        keys = [
            hash(message.id if usage is None else (message.id[-21:], usage.input_tokens))
            for message, usage in zip(messages, usages, strict=True)
        ]
        outputs = [0 if usage is None else usage.output_tokens for usage in usages]
        if self._counted.keys().isdisjoint(keys):
            self._counted.update(zip(keys, outputs, strict=True))
            return messages
        new = []
        for message, key, made in zip(messages, keys, outputs, strict=True):
            if (before := self._counted.get(key)) is None:
                new.append(message)
            elif made > before:
                rest = message.replace(usage=Usage(output_tokens=made - before), extensions=None)
                self._spend(message.model, self._day_of(message.id), [rest])
            self._counted[key] = max(made, before or 0)
        return new

    def _spend(self, model: str | None, day: str, replies: list[Message]) -> Spending:
        model = model or self._default_model
        spent = self._spent[account := Account(model or UNKNOWN, day)]
        total = MessageList(replies).usage
        spent.counts = list(map(add, spent.counts, _counts_of(total)))
        priced = replies
        if not self.has_price_list:
            priced = [reply for reply in replies if reply.usage and reply.usage.cost is not None]
        spent.unpriced += len(replies) - len(priced) + self._ledger.add(account, model, priced)
        return spent

    def _day_of(self, message_id: str) -> str:
        moment = message_id[:13]
        # An id made during this run means that the file gave no time.
        if len(message_id) != 36 or message_id[14] != "7" or moment >= self._started:
            return UNKNOWN
        first, last, day = self._day
        if not first <= moment <= last:
            first, last, day = self._day = _day_around(moment)
        return day


def _day_around(moment: str) -> tuple[str, str, str]:
    """How the ids of a day's first and last moment begin, and its date."""
    try:
        start = int(moment.replace("-", ""), 16) // _DAY_MS * _DAY_MS
        day = datetime.fromtimestamp(start // 1000, UTC).date().isoformat()
        return _as_in_an_id(start), _as_in_an_id(start + _DAY_MS - 1), day
    except (ValueError, OverflowError):
        return moment, moment, UNKNOWN


def _as_in_an_id(unix_ms: int) -> str:
    return unix_ms.to_bytes(6).hex("-", -4)


def _default_model(messages: MessageList) -> str | None:
    """The model that a file names once for all of its replies, as llm.rb's do."""
    for format in FORMATS:
        match messages.metadata.get(format):
            case {"model": str(model)} if model:
                return model
    return None
