"""Makes the calls and results of a history pair up. Messages that are fine stay as they are."""

from collections import defaultdict
from collections.abc import Sequence

from chatcodec.history.pairing import Pair, Pairing, Turn, pair_up
from chatcodec.message import Message, Part, ToolCall, ToolResult
from chatcodec.message.parts import part_from_stored

_NO_RESULT = "No result was recorded for this tool call."


def repair(messages: Sequence[Message]) -> list[Message]:
    """Add error results, remove orphans, move late results and rename repeated ids."""
    pairing = pair_up(messages)
    new_ids = _new_ids(pairing)
    # What goes in before the message at an index: results first, then what had to make way.
    results: defaultdict[int, list[Message]] = defaultdict(list)
    displaced: defaultdict[int, list[Message]] = defaultdict(list)
    staying: list[Message | None] = []
    turn_starts = {turn.start: turn for turn in pairing.turns}
    turn_end = 0
    for index, message in enumerate(messages):
        if index in turn_starts:
            turn_end = turn_starts[index].end
        stays, moved = _mend(message, index, pairing, new_ids)
        for turn, piece in moved.items():
            results[turn.end].append(piece)
        if stays is not None and stays.role != message.role and index < turn_end:
            displaced[turn_end].append(stays)
            stays = None
        staying.append(stays)

    for pair in pairing.pairs:
        if pair.result is None:
            call = ToolCall(new_ids.get(pair, pair.call.id), pair.call.name)
            error = messages[pair.call_index].tool_call_invalid(call, _NO_RESULT)
            results[pair.turn.end].append(error)

    repaired: list[Message] = []
    for index, stays in enumerate([*staying, None]):
        repaired += results.get(index, ())
        repaired += displaced.get(index, ())
        if stays is not None:
            repaired.append(stays)
    return repaired


def _new_ids(pairing: Pairing) -> dict[Pair, str]:
    """An unused id for each call that repeats an earlier one's. The same on every run."""
    pairs = pairing.pairs
    taken = {part.id for pair in pairs for part in (pair.call, pair.result) if part is not None}
    last_number: dict[str, int] = {}
    new_ids = {}
    for pair in pairs:
        old = pair.call.id
        if not old:
            continue
        number = last_number.get(old, 0) + 1
        if number > 1:
            while f"{old}_{number}" in taken:
                number += 1
            new_ids[pair] = f"{old}_{number}"
        last_number[old] = number
    return new_ids


def _mend(
    message: Message, index: int, pairing: Pairing, new_ids: dict[Pair, str]
) -> tuple[Message | None, dict[Turn, Message]]:
    """What stays of a message, and the results that move, by the turn that they answer."""
    calls, answered = pairing.calls.get(index, ()), pairing.results.get(index, ())
    if not any(pair in new_ids for pair in calls) and not any(
        pair is None or pair.is_misplaced or pair in new_ids for pair in answered
    ):
        return message, {}

    next_call, next_answered = iter(calls), iter(answered)
    kept: list[Part] = []
    moving: defaultdict[Turn, list[Part]] = defaultdict(list)
    for part in message.parts:
        if isinstance(part, ToolCall) and calls:
            kept.append(_renamed(part, new_ids.get(next(next_call))))
        elif not isinstance(part, ToolResult):
            kept.append(part)
        elif (pair := next(next_answered)) is not None:
            result = _renamed(part, new_ids.get(pair) if part.id else None)
            (moving[pair.turn] if pair.is_misplaced else kept).append(result)

    stays = None
    if kept or message.usage is not None:
        # What stood beside the results of a tool message was the user's. A result undoes this.
        stays = message.replace(parts=kept, role="user" if message.is_tool else message.role)
    moved: dict[Turn, Message] = {}
    # Parts are dropped first, or each piece would cost as much as the whole message.
    shell = message.replace(parts=()) if moving else message
    for turn, parts in moving.items():
        id_is_free = stays is None and not moved
        moved[turn] = shell.replace(parts=parts, id=message.id if id_is_free else None)
    return stays, moved


def _renamed(part: ToolCall | ToolResult, new_id: str | None) -> Part:
    if new_id is None:
        return part
    return part_from_stored(part._stored_object() | {"id": new_id})
