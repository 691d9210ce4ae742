"""Works out which result answers which call. Rust counterpart: `history/pairing.rs`.

A result with an id answers the nearest earlier call with that id, since some servers number calls
afresh in every reply. Where either has no id (or an empty one), the result answers the first open
call of the latest turn, by preference one of its name. Adjacent assistant messages are one turn,
and messages that are not sent to a model are passed over. Linear time.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chatcodec._json import value_at
from chatcodec.declarations import DECLARATIONS
from chatcodec.history.built_in import built_in_of
from chatcodec.history.sending import SYSTEM_ROLES, as_sent
from chatcodec.message import Message, Part, Raw, ToolCall, ToolResult

_STATUS_KEYS = [(it.name, key) for it in DECLARATIONS.values() if (key := it.extension.status_key)]


class Turn:
    """A run of assistant messages from index `start`, and the tool messages right after it."""

    __slots__ = ("end", "pairs", "start")

    def __init__(self, start: int) -> None:
        self.start = start
        self.end = start  # Where one more result would be inserted.
        self.pairs: list[Pair] = []  # One for each call, in order.


class Link:
    """A call or a result: the part at `position` in the message at `index`."""

    __slots__ = ("built_in", "id", "index", "is_call", "name", "pair", "part", "position")

    def __init__(self, part: ToolCall | ToolResult | Raw, index: int, position: int) -> None:
        self.part, self.index, self.position = part, index, position
        self.pair: Pair | None = None  # A result that answers nothing has none.
        self.built_in = built_in_of(part) if isinstance(part, Raw) else None
        self.is_call = self.built_in.is_call if self.built_in else isinstance(part, ToolCall)
        self.id: str | None = None
        self.name: str | None = None
        if not isinstance(part, Raw):
            self.id, self.name = part.id, part.name
        elif self.built_in:
            self.id, self.name = self.built_in.id_in(part.data), self.built_in.family

    @property
    def place(self) -> tuple[int, int]:
        return self.index, self.position

    @property
    def is_misplaced(self) -> bool:
        return self.pair is not None and self.pair.is_misplaced and self.pair.results[0] is self

    @property
    def follows_up(self) -> bool:
        """Whether this is a later result of a call that was still running."""
        return not self.is_call and self.pair is not None and self.pair.results[0] is not self


class Pair:
    """A call and its results. There are several only if the earlier ones say `running`."""

    __slots__ = ("call", "is_misplaced", "is_pending", "is_server_side", "results", "turn")

    def __init__(self, call: Link, turn: Turn) -> None:
        self.call, self.turn = call, turn
        self.results: list[Link] = []
        self.is_server_side = False  # The first result is not in a tool message.
        self.is_misplaced = False  # Another message stands between the turn and the first result.
        self.is_pending = False  # The provider runs it, and the user has not spoken since.

    @property
    def is_unanswered(self) -> bool:
        return not self.results and not self.is_pending


class Pairing(NamedTuple):
    """The calls and results of each message that has any, and the turns that make calls.

    Calls outside an assistant's messages do not count.
    """

    links: dict[int, list[Link]]
    turns: list[Turn]

    @property
    def pairs(self) -> list[Pair]:
        """One for each call, in order."""
        return [pair for turn in self.turns for pair in turn.pairs]

    def of_class(self, index: int, kind: type[Part]) -> list[Link]:
        """The links that line up with a message's `tool_calls`, or with its `tool_results`."""
        return [link for link in self.links.get(index, ()) if isinstance(link.part, kind)]


def pair_up(messages: Sequence[Message]) -> Pairing:
    """Match the calls and results of a history."""
    matcher = _Matcher()
    turn: Turn | None = None  # The turn whose results may stand here.
    previous_role = None
    last_spoken = -1
    for index, message in enumerate(as_sent(messages)):
        if message is None:
            # Display-only messages after a reply belong to its turn, until the user speaks.
            trails_reply = previous_role == "assistant" and not messages[index].is_user
            if turn is not None and turn.end == index and trails_reply:
                turn.end += 1
            continue
        role, parts = message.role, message.parts
        links = list(_links(parts, index))
        results = [link for link in links if not link.is_call]
        if role == "assistant":
            if turn is None or previous_role != "assistant":
                turn = Turn(index)
            turn.end = index + 1
            matcher.read_reply(links, turn)
        elif role == "tool" and results:
            matcher.read_results(results, turn, is_server_side=False)
        else:
            # A user's message with both a built-in call and its result only quotes them.
            if not any(link.is_call and link.built_in for link in links):
                matcher.read_results(results, None, is_server_side=True)
            turn = None
        only_answers = role == "tool" and len(results) == len(parts)
        if role != "assistant" and role not in SYSTEM_ROLES and not only_answers:
            last_spoken = index
        previous_role = role
    matcher.settle(last_spoken)
    return matcher.pairing


def _links(parts: Sequence[Part], index: int) -> Iterator[Link]:
    for position, part in enumerate(parts):
        if isinstance(part, ToolCall | ToolResult | Raw):
            link = Link(part, index, position)
            if link.built_in or not isinstance(part, Raw):
                yield link


def _is_running(result: Link) -> bool:
    """Whether the result's source says that another will follow."""
    extensions = result.part.extensions
    return any(value_at(extensions.get(name), [key]) == "running" for name, key in _STATUS_KEYS)


# A turn's calls, by (built in, only those with no id, name or any name).
_Queues = dict[tuple[bool, bool, str | None], deque[Pair]]


class _Arrival(NamedTuple):
    result: Link
    after: Turn | None
    is_server_side: bool
    latest_calls: _Queues


class _Matcher:
    def __init__(self) -> None:
        self.pairing = Pairing({}, [])
        self._by_id: dict[str, deque[Pair]] = {}
        self._running: dict[str, Pair] = {}
        self._latest_calls: _Queues = {}
        self._unsettled: list[_Arrival] = []

    def read_reply(self, links: list[Link], turn: Turn) -> None:
        for link in links:
            self._note(link)
            if link.is_call:
                self._open(link, turn)
            else:
                arrival = _Arrival(link, turn, True, self._latest_calls)
                if not self._try_id(arrival) and (turn.pairs or link.built_in):
                    self._unsettled.append(arrival)

    def read_results(self, results: list[Link], after: Turn | None, is_server_side: bool) -> None:
        for result in results:
            self._note(result)
            arrival = _Arrival(result, after, is_server_side, self._latest_calls)
            if not self._try_id(arrival):
                self._unsettled.append(arrival)

    def settle(self, last_spoken: int) -> None:
        """Match by position, now that every result with an id has claimed its call."""
        for arrival in self._unsettled:
            self._match_by_position(arrival)
        for pair in self.pairing.pairs:
            by_server = pair.call.built_in is not None and pair.call.built_in.is_run_by_server
            pair.is_pending = by_server and not pair.results and pair.call.index > last_spoken

    def _note(self, link: Link) -> None:
        self.pairing.links.setdefault(link.index, []).append(link)

    def _open(self, call: Link, turn: Turn) -> None:
        pair = call.pair = Pair(call, turn)
        if not turn.pairs:
            self.pairing.turns.append(turn)
            self._latest_calls = defaultdict(deque)
        turn.pairs.append(pair)
        if call.id:
            same_id = self._by_id.get(call.id)
            if not same_id or same_id[0].turn is not turn:
                same_id = self._by_id[call.id] = deque()
            same_id.append(pair)
            self._running.pop(call.id, None)
        for lacks_id in {False, not call.id}:
            self._latest_calls[bool(call.built_in), lacks_id, call.name].append(pair)
            self._latest_calls[bool(call.built_in), lacks_id, None].append(pair)

    def _try_id(self, arrival: _Arrival) -> bool:
        """Whether the id is a known call's. If that is answered, the result stays an orphan."""
        result, id = arrival.result, arrival.result.id or ""
        if id not in self._by_id:
            return False
        if not self._answer(self._by_id[id], arrival) and id in self._running:
            self._attach(self._running.pop(id), arrival)
        if result.pair and _is_running(result):
            self._running[id] = result.pair
        return True

    def _match_by_position(self, arrival: _Arrival) -> None:
        result, calls = arrival.result, arrival.latest_calls
        kind = bool(result.built_in), bool(result.id)
        if not self._answer(calls.get((*kind, result.name)), arrival) and not result.built_in:
            self._answer(calls.get((*kind, None)), arrival)

    def _answer(self, candidates: deque[Pair] | None, arrival: _Arrival) -> bool:
        while candidates and candidates[0].results:
            candidates.popleft()
        if not candidates or candidates[0].call.place > arrival.result.place:
            return False
        pair = candidates.popleft()
        pair.is_server_side = arrival.is_server_side
        pair.is_misplaced = not arrival.is_server_side and arrival.after is not pair.turn
        self._attach(pair, arrival)
        return True

    def _attach(self, pair: Pair, arrival: _Arrival) -> None:
        pair.results.append(arrival.result)
        arrival.result.pair = pair
        if not arrival.is_server_side and arrival.after is pair.turn:
            pair.turn.end = max(pair.turn.end, arrival.result.index + 1)
