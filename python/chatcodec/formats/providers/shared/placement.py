"""Puts each result after its call, and moves media to where it is allowed."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from chatcodec.formats.providers.shared.rules import Rules
from chatcodec.formats.shared.tool_payloads import result_parts
from chatcodec.formats.shared.turns import Turn, TurnPart, new_text, new_turn

_SEE_ATTACHMENT = "(see the attachment that follows)"


@dataclass
class _Exchange:
    """Adjacent turns of one role, then the results of their calls, then media moved from both."""

    turns: list[Turn] = field(default_factory=list)
    results: list[Turn] = field(default_factory=list)
    moved: list[TurnPart] = field(default_factory=list)
    has_calls: bool = False

    def ends_before(self, turn: Turn) -> bool:
        """Whether `turn` starts a new exchange. Moved media ends one, unless results are due."""
        is_another_role = bool(self.turns) and self.turns[-1].role != turn.role
        return bool(self.results) or is_another_role or (bool(self.moved) and not self.has_calls)


def place_results(rules: Rules, turns: list[Turn], keeps_ids: bool) -> list[Turn]:
    """Reorder the turns. Afterwards each `tool` turn has exactly one part, usually a result."""
    exchanges = [_Exchange()]
    exchange_of: dict[TurnPart | None, _Exchange] = {}
    for turn in (section for whole in turns for section in _split_results(rules, whole)):
        current = exchanges[-1]
        if turn.role == "tool":
            result = turn.parts[0]
            stays = result.follows_up or (
                rules.declaration.turns.layout == "items" and result.is_misplaced
            )
            exchange = current if stays else exchange_of.get(result.call, current)
            exchange.results.append(turn)
            is_text = rules.declaration.turns.has_text_errors and result.stored.get("is_error")
            result.content = _staying(rules, result.content, "result", exchange, not is_text)
            continue
        if current.ends_before(turn):
            exchanges.append(current := _Exchange())
        was_empty = not turn.parts
        turn.parts = _staying(rules, turn.parts, turn.role, current)
        if turn.parts or was_empty:
            current.turns.append(turn)
        calls = turn.of_kind("tool_call")
        current.has_calls |= bool(calls)
        exchange_of |= dict.fromkeys(calls, current)
    return [turn for exchange in exchanges for turn in _in_order(rules, exchange, keeps_ids)]


def _split_results(rules: Rules, turn: Turn) -> Iterator[Turn]:
    """Make each result a turn of its own. A tool message's other parts become a user's turn."""
    if turn.role == "tool":
        others = []
        for part in turn.parts:
            if part.follows_up and not rules.declaration.extension.status_key:
                # This provider takes one result for a call, so a later one goes as text.
                others += [new_text(f"A later result of {part.name}:", part.index)]
                others += result_parts(part, show_error=True)
            elif part.kind == "tool_result" or rules.stands_among_results(part):
                yield turn.with_parts([part])
            else:
                others.append(part)
        if others:
            yield turn.with_parts(others, "user")
        return
    start = 0
    for position, part in enumerate(turn.parts):
        if part.kind == "tool_result":
            if position > start:
                yield turn.with_parts(turn.parts[start:position])
            yield new_turn("tool", [part], turn.index)
            start = position + 1
    if start == 0:
        yield turn
    elif start < len(turn.parts):
        yield turn.with_parts(turn.parts[start:])


def _staying(
    rules: Rules, parts: list[TurnPart], place: str, exchange: _Exchange, has_media: bool = True
) -> list[TurnPart]:
    staying = []
    for part in parts:
        if part.is_media and not (has_media and rules.allows_media(place, part)):
            exchange.moved.append(part)
        else:
            staying.append(part)
    if place == "result" and parts and not staying:
        return [new_text(_SEE_ATTACHMENT, parts[0].index)]
    return staying


def _in_order(rules: Rules, exchange: _Exchange, keeps_ids: bool) -> list[Turn]:
    calls = [call for turn in exchange.turns for call in turn.of_kind("tool_call")]
    results = exchange.results
    if (
        rules.declaration.turns.pairs_by_position
        and calls
        and not _pairs_as_given(calls, results, keeps_ids)
    ):
        rank: dict[TurnPart | None, int] = {call: rank for rank, call in enumerate(calls)}
        results = sorted(results, key=lambda turn: rank.get(turn.parts[0].call, len(rank)))
    turns = exchange.turns + results
    if exchange.moved:
        turns.append(new_turn("user", exchange.moved, exchange.moved[0].index))
    return turns


def _pairs_as_given(calls: list[TurnPart], results: list[Turn], keeps_ids: bool) -> bool:
    """Whether to keep the results' order: it is the provider's own, or they have no ids."""
    return (keeps_ids and calls[0].is_native) or not any(turn.parts[0].id for turn in results)
