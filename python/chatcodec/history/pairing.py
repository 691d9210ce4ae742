"""Which result answers which call.

A result with an id answers the nearest earlier call with that id, since some servers number
calls afresh in every reply. Where either has no id (or an empty one), the result answers the
first open call of the latest turn, by preference one of its name. Adjacent assistant messages are
one turn, and messages that are not sent to a model are passed over. Linear time.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from chatcodec.history.sending import as_sent
from chatcodec.message import Message, ToolCall, ToolResult


class Turn:
    """A run of assistant messages from index `start`, and the tool messages right after it."""

    __slots__ = ("end", "pairs", "start")

    def __init__(self, start: int) -> None:
        self.start = start
        self.end = start  # Where one more result would be inserted.
        self.pairs: list[Pair] = []  # One for each call, in order.


class Pair:
    """A call, and its result if it has one. The indexes are those of their messages."""

    __slots__ = (
        "call",
        "call_index",
        "is_misplaced",
        "is_server_side",
        "result",
        "result_index",
        "turn",
    )

    def __init__(self, call: ToolCall, call_index: int, turn: Turn) -> None:
        self.call, self.call_index, self.turn = call, call_index, turn
        self.result: ToolResult | None = None
        self.result_index: int | None = None
        self.is_server_side = False  # The result is inside an assistant message.
        self.is_misplaced = False  # Another message stands between the turn and the result.


class Pairing(NamedTuple):
    """`calls[i]` lines up with `messages[i].tool_calls`, and `results[i]` with its `tool_results`.

    A result that answers nothing has `None`. A message with no calls or no results has no entry,
    nor have calls outside an assistant's messages. `turns` has only the turns that make calls.
    """

    calls: dict[int, list[Pair]]
    results: dict[int, list[Pair | None]]
    turns: list[Turn]

    @property
    def pairs(self) -> list[Pair]:
        """One for each call, in order."""
        return [pair for turn in self.turns for pair in turn.pairs]


def pair_up(messages: Sequence[Message]) -> Pairing:
    """Match the calls and results of a history."""
    matcher = _Matcher()
    turn: Turn | None = None  # The turn whose results may stand here.
    previous_role = None
    for index, message in enumerate(as_sent(messages)):
        if message is None:
            # What only displays a reply stays with it, until the user speaks.
            trails_reply = previous_role == "assistant" and not messages[index].is_user
            if turn is not None and turn.end == index and trails_reply:
                turn.end += 1
            continue
        role = message.role
        if role == "assistant":
            if turn is None or previous_role != "assistant":
                turn = Turn(index)
            turn.end = index + 1
            matcher.read_reply(message, index, turn)
        elif role == "tool" and (results := message.tool_results):
            matcher.read_results(results, index, turn)
        else:
            turn = None
        previous_role = role
    matcher.settle()
    return matcher.pairing


# A turn's calls, by (only those with no id, name or any name).
_Queues = dict[tuple[bool, str | None], deque[Pair]]


class _Arrival(NamedTuple):
    result: ToolResult
    message_index: int
    ordinal: int
    after: Turn | None
    is_server_side: bool
    latest_calls: _Queues


class _Matcher:
    def __init__(self) -> None:
        self.pairing = Pairing({}, {}, [])
        self._by_id: dict[str, deque[Pair]] = {}
        self._latest_calls: _Queues = {}
        self._unsettled: list[_Arrival] = []

    def read_reply(self, message: Message, index: int, turn: Turn) -> None:
        for part in message.parts if message.is_tool_return else message.tool_calls:
            if isinstance(part, ToolCall):
                self._open(Pair(part, index, turn))
            elif isinstance(part, ToolResult):
                arrival = self._arrive(part, index, turn, is_server_side=True)
                if not self._try_id(arrival) and turn.pairs:
                    self._match_by_position(arrival)

    def read_results(self, results: Sequence[ToolResult], index: int, after: Turn | None) -> None:
        for result in results:
            arrival = self._arrive(result, index, after, is_server_side=False)
            if not self._try_id(arrival):
                self._unsettled.append(arrival)

    def settle(self) -> None:
        """Match by position, now that every result with an id has claimed its call."""
        for arrival in self._unsettled:
            self._match_by_position(arrival)

    def _open(self, pair: Pair) -> None:
        call, turn = pair.call, pair.turn
        if not turn.pairs:
            self.pairing.turns.append(turn)
            self._latest_calls = defaultdict(deque)
        turn.pairs.append(pair)
        self.pairing.calls.setdefault(pair.call_index, []).append(pair)
        if call.id:
            same_id = self._by_id.get(call.id)
            if not same_id or same_id[0].turn is not turn:
                same_id = self._by_id[call.id] = deque()
            same_id.append(pair)
        for lacks_id in {False, not call.id}:
            self._latest_calls[lacks_id, call.name].append(pair)
            self._latest_calls[lacks_id, None].append(pair)

    def _arrive(
        self, result: ToolResult, index: int, after: Turn | None, is_server_side: bool
    ) -> _Arrival:
        answered = self.pairing.results.setdefault(index, [])
        answered.append(None)
        return _Arrival(result, index, len(answered) - 1, after, is_server_side, self._latest_calls)

    def _try_id(self, arrival: _Arrival) -> bool:
        """Whether the id is a known call's. If that is answered, the result stays an orphan."""
        same_id = self._by_id.get(arrival.result.id or "")
        self._answer(same_id, arrival)
        return same_id is not None

    def _match_by_position(self, arrival: _Arrival) -> None:
        has_id = bool(arrival.result.id)
        if not self._answer(arrival.latest_calls.get((has_id, arrival.result.name)), arrival):
            self._answer(arrival.latest_calls.get((has_id, None)), arrival)

    def _answer(self, candidates: deque[Pair] | None, arrival: _Arrival) -> bool:
        while candidates and candidates[0].result is not None:
            candidates.popleft()
        if not candidates:
            return False
        pair = candidates.popleft()
        pair.result, pair.result_index = arrival.result, arrival.message_index
        self.pairing.results[arrival.message_index][arrival.ordinal] = pair
        if arrival.is_server_side:
            pair.is_server_side = True
        elif arrival.after is pair.turn:
            pair.turn.end = max(pair.turn.end, arrival.message_index + 1)
        else:
            pair.is_misplaced = True
        return True
