"""The base of the providers' formats, which turns any history into one that a provider accepts.

A provider says what it can carry and where. `prepare` then leaves out the rest and reports it,
puts each result after its call, moves media to where it is allowed, and assigns legal ids.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.call_ids import IdRules, assign_ids
from chatcodec.formats.shared.capacity import Carrier
from chatcodec.formats.shared.media import owner_of_url
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import (
    Piece,
    Turn,
    new_text,
    new_turn,
    turns_of,
    without_lone_surrogates,
)
from chatcodec.history import MessageList

_SEE_ATTACHMENT = "(see the attachment that follows)"
_ROLES = frozenset(("system", "developer", "user", "assistant", "tool"))


@dataclass
class _Exchange:
    """Adjacent turns of one role, then the results of their calls, then media moved from both."""

    turns: list[Turn] = field(default_factory=list)
    results: list[Turn] = field(default_factory=list)
    moved: list[Piece] = field(default_factory=list)


class Provider(Carrier):
    """A format that is sent to a model."""

    verb = "sent"
    id_rules: ClassVar[IdRules]
    # The formats whose file ids are good here.
    shares_files_with: ClassVar[tuple[str, ...]] = ()
    has_speaker_names: ClassVar[bool] = False
    has_raw_blocks: ClassVar[bool] = True
    # Whether the receiver may pair by position, so that results must be in their calls' order.
    pairs_by_position: ClassVar[bool] = False
    # Whether other messages may stand between a call and its result.
    allows_late_results: ClassVar[bool] = False

    def accepts_thinking(self, thinking: Piece) -> bool:
        """Thinking goes only to the provider that it came from."""
        return thinking.is_own

    def allows_media(self, place: str, media: Piece) -> bool:
        """Whether media may stay in a turn of this role, or in a `"result"`."""
        return place == "user"

    def stands_among_results(self, piece: Piece) -> bool:
        """Whether something else in a tool message keeps its place, and does not follow them."""
        return bool(piece.form.get("among_results"))

    def document(self, written: Any, beside: Json, output: Output) -> Any:
        return super().document(written, without_lone_surrogates(beside), output)

    def prepare(self, messages: MessageList, output: Output) -> list[Turn]:
        """The turns to write. A `tool` turn has one result, or a piece that stands among them."""
        turns = []
        for turn in self._carrying(turns_of(messages, self.name), output):
            self._settle_speaker(turn, output)
            turns.append(turn)
        turns = self._arranged(turns)
        assign_ids(turns, self.id_rules)
        return turns

    def _settle_speaker(self, turn: Turn, output: Output) -> None:
        if turn.role not in _ROLES:
            output.report(f"{self.name} has no such role: sent as the user's", turn.index)
            turn.role = "user"
        if "name" in turn.stored and turn.role != "tool" and not self.has_speaker_names:
            output.lose("the name of a speaker", turn.index)

    def _is_worth_keeping(self, piece: Piece, output: Output) -> bool:
        """An empty text may be there only for another provider, as to hold a signature."""
        return piece.kind != "text" or bool(piece.text) or piece.is_own or not piece.origins

    def _refusal_of_raw(self, raw: Piece) -> str | None:
        is_ours = raw.stored["provider"] == self.name and "data" in raw.stored
        return None if is_ours and self.has_raw_blocks else "another provider's raw block"

    def _refusal_of_thinking(self, thinking: Piece) -> str | None:
        fits = self.accepts_thinking(thinking)
        return None if fits else "thinking that is unsigned or another provider's"

    def _refusal_of_source(self, media: Piece) -> str | None:
        if owner_of_url(media.stored.get("url", "")) not in (None, self.name):
            return "another provider's private URL"
        origins = media.origins if "file_id" in media.stored and not media.is_own else None
        if origins and origins.isdisjoint(self.shares_files_with):
            return "another provider's file id"
        return None

    def _arranged(self, turns: list[Turn]) -> list[Turn]:
        exchanges = [_Exchange()]
        exchange_of: dict[Piece | None, _Exchange] = {}
        for turn in (section for whole in turns for section in self._sections(whole)):
            current = exchanges[-1]
            if turn.role == "tool":
                result = turn.pieces[0]
                stays = self.allows_late_results and result.is_misplaced
                exchange = current if stays else exchange_of.get(result.call, current)
                exchange.results.append(turn)
                result.content = self._staying(result.content, "result", exchange)
                continue
            if current.results or (current.turns and current.turns[-1].role != turn.role):
                exchanges.append(current := _Exchange())
            was_empty = not turn.pieces
            turn.pieces = self._staying(turn.pieces, turn.role, current)
            if turn.pieces or was_empty:
                current.turns.append(turn)
            exchange_of |= dict.fromkeys(turn.of_kind("tool_call"), current)
        return [turn for exchange in exchanges for turn in self._in_order(exchange)]

    def _sections(self, turn: Turn) -> Iterator[Turn]:
        """Each result as a turn of its own. What else a tool message holds is the user's."""
        if turn.role == "tool":
            others = []
            for piece in turn.pieces:
                if piece.kind == "tool_result" or self.stands_among_results(piece):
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

    def _staying(self, pieces: list[Piece], place: str, exchange: _Exchange) -> list[Piece]:
        staying = []
        for piece in pieces:
            if piece.is_media and not self.allows_media(place, piece):
                exchange.moved.append(piece)
            else:
                staying.append(piece)
        if place == "result" and pieces and not staying:
            return [new_text(_SEE_ATTACHMENT, pieces[0].index)]
        return staying

    def _in_order(self, exchange: _Exchange) -> list[Turn]:
        calls = [call for turn in exchange.turns for call in turn.of_kind("tool_call")]
        results = exchange.results
        if self.pairs_by_position and calls and not _pairs_as_given(calls, results):
            rank: dict[Piece | None, int] = {call: rank for rank, call in enumerate(calls)}
            results = sorted(results, key=lambda turn: rank.get(turn.pieces[0].call, len(rank)))
        turns = exchange.turns + results
        if exchange.moved:
            turns.append(new_turn("user", exchange.moved, exchange.moved[0].index))
        return turns


def _pairs_as_given(calls: list[Piece], results: list[Turn]) -> bool:
    """Whether the order is the provider's own, or is itself what pairs the results."""
    return calls[0].is_own or not any(turn.pieces[0].id for turn in results)
