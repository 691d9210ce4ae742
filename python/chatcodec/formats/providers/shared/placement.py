"""Puts each result after its call, and moves media to where it is allowed."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from chatcodec.formats.providers.shared.rules import Rules
from chatcodec.formats.shared.tool_payloads import result_pieces
from chatcodec.formats.shared.turns import Piece, Turn, new_text, new_turn

_SEE_ATTACHMENT = "(see the attachment that follows)"


@dataclass
class _Exchange:
    """Adjacent turns of one role, then the results of their calls, then media moved from both."""

    turns: list[Turn] = field(default_factory=list)
    results: list[Turn] = field(default_factory=list)
    moved: list[Piece] = field(default_factory=list)
    has_calls: bool = False

    def ends_before(self, turn: Turn) -> bool:
        """Moved media keeps its place in time, unless it must wait for the results of calls."""
        is_another_role = bool(self.turns) and self.turns[-1].role != turn.role
        return bool(self.results) or is_another_role or (bool(self.moved) and not self.has_calls)


def placed(rules: Rules, turns: list[Turn], keeps_ids: bool) -> list[Turn]:
    """Afterwards a `tool` turn has one result, or a piece that stands among them."""
    exchanges = [_Exchange()]
    exchange_of: dict[Piece | None, _Exchange] = {}
    for turn in (section for whole in turns for section in _sections(rules, whole)):
        current = exchanges[-1]
        if turn.role == "tool":
            result = turn.pieces[0]
            stays = result.follows_up or (
                rules.declaration.turns.layout == "items" and result.is_misplaced
            )
            exchange = current if stays else exchange_of.get(result.call, current)
            exchange.results.append(turn)
            result.content = _staying(rules, result.content, "result", exchange)
            continue
        if current.ends_before(turn):
            exchanges.append(current := _Exchange())
        was_empty = not turn.pieces
        turn.pieces = _staying(rules, turn.pieces, turn.role, current)
        if turn.pieces or was_empty:
            current.turns.append(turn)
        calls = turn.of_kind("tool_call")
        current.has_calls |= bool(calls)
        exchange_of |= dict.fromkeys(calls, current)
    return [turn for exchange in exchanges for turn in _in_order(rules, exchange, keeps_ids)]


def _sections(rules: Rules, turn: Turn) -> Iterator[Turn]:
    """Each result as a turn of its own. What else a tool message holds is the user's."""
    if turn.role == "tool":
        others = []
        for piece in turn.pieces:
            if piece.follows_up and not rules.declaration.extension.status_key:
                # A provider that cannot say that a call is still running takes one result for it.
                others += [new_text(f"A later result of {piece.name}:", piece.index)]
                others += result_pieces(piece, show_error=True)
            elif piece.kind == "tool_result" or rules.stands_among_results(piece):
                yield turn.holding([piece])
            else:
                others.append(piece)
        if others:
            yield turn.holding(others, "user")
        return
    start = 0
    for position, piece in enumerate(turn.pieces):
        if piece.kind == "tool_result":
            if position > start:
                yield turn.holding(turn.pieces[start:position])
            yield new_turn("tool", [piece], turn.index)
            start = position + 1
    if start == 0:
        yield turn
    elif start < len(turn.pieces):
        yield turn.holding(turn.pieces[start:])


def _staying(rules: Rules, pieces: list[Piece], place: str, exchange: _Exchange) -> list[Piece]:
    staying = []
    for piece in pieces:
        if piece.is_media and not rules.allows_media(place, piece):
            exchange.moved.append(piece)
        else:
            staying.append(piece)
    if place == "result" and pieces and not staying:
        return [new_text(_SEE_ATTACHMENT, pieces[0].index)]
    return staying


def _in_order(rules: Rules, exchange: _Exchange, keeps_ids: bool) -> list[Turn]:
    calls = [call for turn in exchange.turns for call in turn.of_kind("tool_call")]
    results = exchange.results
    if (
        rules.declaration.turns.pairs_by_position
        and calls
        and not _pairs_as_given(calls, results, keeps_ids)
    ):
        rank: dict[Piece | None, int] = {call: rank for rank, call in enumerate(calls)}
        results = sorted(results, key=lambda turn: rank.get(turn.pieces[0].call, len(rank)))
    turns = exchange.turns + results
    if exchange.moved:
        turns.append(new_turn("user", exchange.moved, exchange.moved[0].index))
    return turns


def _pairs_as_given(calls: list[Piece], results: list[Turn], keeps_ids: bool) -> bool:
    """Whether the order is the provider's own, or is itself what pairs the results."""
    return (keeps_ids and calls[0].is_own) or not any(turn.pieces[0].id for turn in results)
