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
from chatcodec._backend import current_backend
from chatcodec.cli.forks import ID_ENDING, Forks
from chatcodec.declarations import FORMATS, LOGS
from chatcodec.formats.shared.building import build_messages
from chatcodec.history import MessageList
from chatcodec.history.billing import STEPS_KEY, Charge, charges_of, lacking_usage
from chatcodec.history.ledger import Ledger
from chatcodec.history.tool_counts import count_tools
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
        self._forks = Forks()

    def add(self, messages: MessageList, is_new: bool) -> None:
        """`is_new`: these are not more of the last conversation."""
        if is_new:
            self.conversations += 1
            self._tool_of_call.clear()
            self._default_model = _default_model(messages)
            self._is_log = not messages.metadata.keys().isdisjoint(LOGS)
            self._forks.open(messages.metadata)
        self._count(messages)
        for format in LOGS if self._is_log else ():
            match messages.metadata.get(format):
                case {vocabulary.BRANCHES: list(branches)}:
                    self._count(build_messages(branches))

    def tools(self) -> list[str]:
        return sorted({*self.calls, *self.errors}, key=lambda name: (-self.calls[name], name))

    def spending(self) -> dict[Account, Spending]:
        """Call it when all has been added."""
        self._default_model = None
        held = self._forks.own_replies()
        self.roles.update(map(_role_of, held))
        self._bill(held, list(map(_usage_of, held)))
        for account, cost in self._ledger.totals().items():
            assert isinstance(account, Account)
            self._spent[account].cost = round(cost, 9)
        return self._spent

    def _count(self, messages: list[Message]) -> None:
        usages = list(map(_usage_of, messages))
        new = self._without_repeats(messages, usages) if self._is_log else messages
        self._count_tools(messages, new)
        new = self._forks.without_held(messages, new)
        if len(new) < len(messages):
            usages = list(map(_usage_of, new))
        self.roles.update(map(_role_of, new))
        self._bill(new, usages)

    def _bill(self, messages: list[Message], usages: list[Usage | None]) -> None:
        billed: defaultdict[tuple[str | None, str], list[Message]] = defaultdict(list)
        may_lack_usage = False
        for message, usage in zip(messages, usages, strict=True):
            if usage is not None:
                billed[message.model, self._day_of(message.id)].append(message)
            elif (model := message.model) is not None or (
                message.role == "assistant" and message.stop_reason
            ):
                self._spent_on(model, self._day_of(message.id)).messages += 1
                may_lack_usage = True
        for reply in lacking_usage(messages) if may_lack_usage else ():
            self._spent_on(reply.model, self._day_of(reply.id)).unpriced += 1
        for (model, day), replies in billed.items():
            self._spent_on(model, day).messages += len(replies)
            self._spend(model or self._default_model, day, replies)

    def _spent_on(self, model: str | None, day: str) -> Spending:
        return self._spent[Account(model or self._default_model or UNKNOWN, day)]

    def _count_tools(self, messages: list[Message], new: list[Message]) -> None:
        """A result may be new though its call is not."""
        only = None if new is messages else set(map(id, new))
        called, failed = count_tools(messages, self._tool_of_call, only)
        if called or failed:
            self.calls.update(called)
            self.errors.update(UNKNOWN if name is None else name for name in failed)

    def _without_repeats(
        self, messages: list[Message], usages: list[Usage | None]
    ) -> list[Message]:
        """The messages that no earlier transcript had. A longer copy of a reply adds its usage."""
        # An id ends alike even where a fork logs its message under a new time.
        start = -ID_ENDING if self._forks.has_session else 0
        keys = [
            hash(
                message.id[start:]
                if usage is None
                else (message.id[-ID_ENDING:], usage.input_tokens)
            )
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
            elif made > before and (usage := message.usage) is not None:
                own = charges_of(message, message.model or self._default_model, usage)[0]
                rest = own._replace(usage=Usage(output_tokens=made - before), units={})
                self._charge(message, self._day_of(message.id), [rest])
            self._counted[key] = max(made, before or 0)
        return new

    def _spend(self, model: str | None, day: str, replies: list[Message]) -> None:
        if STEPS_KEY in current_backend.encode_lines(replies):
            listed, replies = replies, []
            for reply in listed:
                if STEPS_KEY in reply.to_json() and (usage := reply.usage) is not None:
                    self._charge(reply, day, charges_of(reply, model, usage))
                else:
                    replies.append(reply)
        spent = self._spent[account := Account(model or UNKNOWN, day)]
        total = MessageList(replies).usage
        spent.counts = list(map(add, spent.counts, _counts_of(total)))
        priced = replies
        if not self.has_price_list:
            priced = [reply for reply in replies if reply.usage and reply.usage.cost is not None]
        spent.unpriced += len(replies) - len(priced) + self._ledger.add(account, model, priced)

    def _charge(self, reply: Message, day: str, charges: list[Charge]) -> None:
        """Count each charge under its own model, and the reply as unpriced at most once."""
        unpriced = []
        for charge in charges:
            spent = self._spent[account := Account(charge.model or UNKNOWN, day)]
            spent.counts = list(map(add, spent.counts, _counts_of(charge.usage)))
            can_price = self.has_price_list or charge.usage.cost is not None
            if not (can_price and self._ledger.add_charge(account, reply, charge)):
                unpriced.append(spent)
        for spent in unpriced[:1]:
            spent.unpriced += 1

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
    metadata = messages.metadata
    for format in FORMATS if metadata else ():
        match metadata.get(format):
            case {"model": str(model)} if model:
                return model
    return None
