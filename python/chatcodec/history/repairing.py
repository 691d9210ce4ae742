"""Makes the calls and results of a history pair up. Messages that are fine stay as they are.

Rust counterpart: `history/repairing.rs`.
"""

from collections import defaultdict
from collections.abc import Sequence

from chatcodec.history.pairing import Link, Pair, Pairing, Turn, pair_up
from chatcodec.message import Message, Part, ToolCall
from chatcodec.message.parts import part_from_stored

_NO_RESULT = "No result was recorded for this tool call."


def repair(messages: Sequence[Message]) -> list[Message]:
    """Add error results, remove orphans, move late results and rename repeated ids.

    Only its provider could make up the result of a built-in call, so that call is removed.
    """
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
        stays, moved = _mend(message, pairing.links.get(index, []), new_ids)
        for turn, piece in moved.items():
            results[turn.end].append(piece)
        if stays is not None and stays.role != message.role and index < turn_end:
            displaced[turn_end].append(stays)
            stays = None
        staying.append(stays)

    for pair in pairing.pairs:
        if pair.is_unanswered and isinstance(pair.call.part, ToolCall):
            call = ToolCall(new_ids.get(pair, pair.call.id), pair.call.part.name)
            error = messages[pair.call.index].tool_call_invalid(call, _NO_RESULT)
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
    taken = {link.id for pair in pairs for link in (pair.call, *pair.results)}
    last_number: dict[str, int] = {}
    new_ids = {}
    for pair in pairs:
        old = pair.call.id
        if not old or _is_removed(pair.call):
            continue
        number = last_number.get(old, 0) + 1
        if number > 1:
            while f"{old}_{number}" in taken:
                number += 1
            new_ids[pair] = f"{old}_{number}"
        last_number[old] = number
    return new_ids


def _is_removed(link: Link) -> bool:
    return link.pair is None or (link.built_in is not None and link.pair.is_unanswered)


def _mend(
    message: Message, links: list[Link], new_ids: dict[Pair, str]
) -> tuple[Message | None, dict[Turn, Message]]:
    """What stays of a message, and the results that move, by the turn that they answer."""
    if not any(_is_removed(link) or link.is_misplaced or link.pair in new_ids for link in links):
        return message, {}

    by_position = {link.position: link for link in links}
    kept: list[Part] = []
    moving: defaultdict[Turn, list[Part]] = defaultdict(list)
    for position, part in enumerate(message.parts):
        link = by_position.get(position)
        if link is None:
            kept.append(part)
        elif link.pair and not _is_removed(link):
            renamed = _renamed(link, new_ids.get(link.pair))
            (moving[link.pair.turn] if link.is_misplaced else kept).append(renamed)

    stays = None
    if kept or message.usage is not None:
        # A tool message that loses all its results keeps its other parts as the user's.
        is_users = message.is_tool and all(link.pair is None or link.is_misplaced for link in links)
        stays = message.replace(parts=kept, role="user" if is_users else message.role)
    moved: dict[Turn, Message] = {}
    # Parts are dropped first, or each piece would cost as much as the whole message.
    shell = message.replace(parts=()) if moving else message
    for turn, parts in moving.items():
        id_is_free = stays is None and not moved
        moved[turn] = shell.replace(parts=parts, id=message.id if id_is_free else None)
    return stays, moved


def _renamed(link: Link, new_id: str | None) -> Part:
    if new_id is None or not link.id:
        return link.part
    owner = stored = link.part._stored_object()
    *outer, key = ("data", *link.built_in.id_path) if link.built_in else ("id",)
    for step in outer:
        owner = owner[step]
    owner[key] = new_id
    return part_from_stored(stored)
