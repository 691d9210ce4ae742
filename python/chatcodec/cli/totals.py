"""What `chatcodec stats` counts."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from decimal import Decimal
from importlib.util import find_spec
from itertools import compress
from operator import add, attrgetter
from typing import Any, NamedTuple

from chatcodec import vocabulary
from chatcodec._backend import current_backend
from chatcodec.cli.days import UNKNOWN, Calendar, Day
from chatcodec.cli.forks import ID_ENDING, Forks
from chatcodec.declarations import FORMATS, LOGS
from chatcodec.formats.shared.building import build_messages
from chatcodec.history import MessageList
from chatcodec.history.billing import STEPS_KEY, Charge, charges_of, lacking_usage
from chatcodec.history.ledger import Ledger
from chatcodec.history.tool_counts import count_tools
from chatcodec.message import Message, Usage
from chatcodec.message.usage import COUNTS

NO_TOOL = "(none)"

_counts_of, _role_of, _usage_of = attrgetter(*COUNTS), attrgetter("role"), attrgetter("usage")


class Account(NamedTuple):
    model: str
    day: Day
    # The project, the session or the tools that the reply is counted under, if that is asked for.
    group: tuple[str, ...]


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
    def __init__(self, calendar: Calendar, by: str | None) -> None:
        self._calendar, self._by = calendar, by
        self._group: tuple[str, ...] = ()
        self._is_counted = False
        # Messages that `--since` or `--until` left out because they have no time.
        self.undated = 0
        self.conversations = 0
        self.roles: Counter[str] = Counter()
        self.calls: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self.has_price_list = find_spec("genai_prices") is not None
        self._spent: defaultdict[Account, Spending] = defaultdict(Spending)
        self._ledger = Ledger()
        self._default_model: str | None = None
        self._tool_of_call: dict[str | None, str] = {}
        self._is_log = False
        # The output tokens counted so far for each log message, by a hash of its identity.
        self._counted: dict[int, int] = {}
        self._forks = Forks()

    def add(self, messages: MessageList, is_new: bool) -> None:
        """`is_new`: these are not more of the last conversation."""
        if is_new:
            self._is_counted = not self._calendar.has_limits
            self.conversations += self._is_counted
            self._group = _group_of(messages, self._by)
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
        for group, replies in self._forks.own_replies().items():
            self._group, held = group, self._within_limits(replies)
            self.roles.update(map(_role_of, held))
            self._bill(held, list(map(_usage_of, held)))
        for account, cost in self._ledger.totals().items():
            assert isinstance(account, Account)
            self._spent[account].cost = round(cost, 9)
        return self._spent

    def _count(self, messages: list[Message]) -> None:
        usages = list(map(_usage_of, messages))
        new = self._without_repeats(messages, usages) if self._is_log else messages
        self._count_tools(messages, within := self._within_limits(new))
        if self._calendar.has_limits:
            self.undated += sum(self._calendar.day_of(it.id) == Day() for it in new)
            self.conversations += bool(within) and not self._is_counted
            self._is_counted |= bool(within)
        new = self._within_limits(self._forks.without_held(messages, new, self._group))
        if len(new) < len(messages):
            usages = list(map(_usage_of, new))
        self.roles.update(map(_role_of, new))
        self._bill(new, usages)

    def _bill(self, messages: list[Message], usages: list[Usage | None]) -> None:
        billed: defaultdict[Hashable, list[Message]] = defaultdict(list)
        day_of, by_tool, may_lack_usage = self._calendar.day_of, self._by == "tool", False
        for message, usage in zip(messages, usages, strict=True):
            if usage is not None:
                alike = (
                    self._account_of(message) if by_tool else (message.model, day_of(message.id))
                )
                billed[alike].append(message)
            elif message.model is not None or (
                message.role == "assistant" and (message.stop_reason or self._group or by_tool)
            ):
                self._spent[self._account_of(message)].messages += 1
                may_lack_usage = True
        for reply in lacking_usage(messages) if may_lack_usage else ():
            self._spent[self._account_of(reply)].unpriced += 1
        for replies in billed.values():
            self._spent[account := self._account_of(replies[0])].messages += len(replies)
            self._spend(account, replies[0].model or self._default_model, replies)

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
                if self._within_limits([message]):
                    self._charge(message, self._account_of(message), [rest])
            self._counted[key] = max(made, before or 0)
        return new

    def _spend(self, account: Account, model: str | None, replies: list[Message]) -> None:
        if with_steps := set(current_backend.indexes_containing(replies, STEPS_KEY)):
            listed, replies = replies, []
            for index, reply in enumerate(listed):
                if index in with_steps and (usage := reply.usage) is not None:
                    self._charge(reply, account, charges_of(reply, model, usage))
                else:
                    replies.append(reply)
        spent = self._spent[account]
        total = MessageList(replies).usage
        spent.counts = list(map(add, spent.counts, _counts_of(total)))
        priced = replies
        if not self.has_price_list:
            priced = [reply for reply in replies if reply.usage and reply.usage.cost is not None]
        spent.unpriced += len(replies) - len(priced) + self._ledger.add(account, model, priced)

    def _charge(self, reply: Message, own: Account, charges: list[Charge]) -> None:
        """Count each charge under its own model, and the reply as unpriced at most once."""
        unpriced = []
        for charge in charges:
            spent = self._spent[account := own._replace(model=charge.model or UNKNOWN)]
            spent.counts = list(map(add, spent.counts, _counts_of(charge.usage)))
            can_price = self.has_price_list or charge.usage.cost is not None
            if not (can_price and self._ledger.add_charge(account, reply, charge)):
                unpriced.append(spent)
        for spent in unpriced[:1]:
            spent.unpriced += 1

    def _account_of(self, message: Message) -> Account:
        group = self._group
        if self._by == "tool":
            group = tuple(dict.fromkeys(call.name for call in message.tool_calls)) or (NO_TOOL,)
        model = message.model or self._default_model or UNKNOWN
        return Account(model, self._calendar.day_of(message.id), group)

    def _within_limits(self, messages: list[Message]) -> list[Message]:
        if not self._calendar.has_limits:
            return messages
        days = [self._calendar.day_of(message.id) for message in messages]
        return list(compress(messages, map(self._calendar.includes, days)))


def _group_of(messages: MessageList, by: str | None) -> tuple[str, ...]:
    if by not in ("project", "session"):
        return ()
    if (origin := messages.source) is None:
        return (UNKNOWN,)
    session = origin.path if origin.row is None else f"{origin.path}:{origin.row}"
    return (session if by == "session" else origin.project or UNKNOWN,)


def _default_model(messages: MessageList) -> str | None:
    """The model that a file names once for all of its replies, as llm.rb's do."""
    metadata = messages.metadata
    for format in FORMATS if metadata else ():
        match metadata.get(format):
            case {"model": str(model)} if model:
                return model
    return None
