"""The base of the providers' formats, which turns any history into one that a provider accepts.

A provider says what it can carry and where. `prepare` then leaves out the rest and reports it,
puts each result after its call, moves media to where it is allowed, and assigns legal ids.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from chatcodec.formats.base import Format, Json
from chatcodec.formats.call_ids import IdRules, assign_ids
from chatcodec.formats.incoming import INVALID_ARGUMENTS
from chatcodec.formats.losses import Output
from chatcodec.formats.media import mime_type_of, owner_of_url, text_of_document, to_base64
from chatcodec.formats.turns import (
    Piece,
    Turn,
    json_text,
    merged,
    new_text,
    new_turn,
    turns_of,
    without_lone_surrogates,
)
from chatcodec.history import MessageList

OPENING = "(start of conversation)"
NO_OUTPUT = "(no output)"
UNNAMED = "unnamed"

_SEE_ATTACHMENT = "(see the attachment that follows)"
_ROLES = frozenset(("system", "developer", "user", "assistant", "tool"))


@dataclass
class _Exchange:
    """Adjacent turns of one role, then the results of their calls, then media moved from both."""

    turns: list[Turn] = field(default_factory=list)
    results: list[Turn] = field(default_factory=list)
    moved: list[Piece] = field(default_factory=list)


class Provider(Format):
    """A format that is sent to a model."""

    id_rules: ClassVar[IdRules]
    # The formats whose file ids are good here.
    shares_files_with: ClassVar[tuple[str, ...]] = ()
    has_speaker_names: ClassVar[bool] = False
    # Whether the receiver may pair by position, so that results must be in their calls' order.
    pairs_by_position: ClassVar[bool] = False
    # Whether other messages may stand between a call and its result.
    allows_late_results: ClassVar[bool] = False

    def accepts_thinking(self, thinking: Piece) -> bool:
        """Thinking goes only to the provider that it came from."""
        return thinking.is_own

    def refusal_of(self, media: Piece) -> str | None:
        """What about this media has no place anywhere in a request, if anything."""
        raise NotImplementedError

    def allows_media(self, place: str, media: Piece) -> bool:
        """Whether media may stay in a turn of this role, or in a `"result"`."""
        return place == "user"

    def document(self, written: Any, beside: Json, output: Output) -> Any:
        return super().document(written, without_lone_surrogates(beside), output)

    def prepare(self, messages: MessageList, output: Output) -> list[Turn]:
        """The turns to write. A `tool` turn has one result, or a raw block that stands for one."""
        turns = []
        for turn in turns_of(messages, self.name):
            was_empty = not turn.pieces
            turn.pieces = list(self._carried(turn.pieces, turn.role, output))
            if turn.pieces or was_empty:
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

    def _carried(self, pieces: list[Piece], role: str, output: Output) -> Iterator[Piece]:
        for piece in pieces:
            if piece.is_media:
                yield from self._carried_media(piece, output)
            elif (lost := self._misfit(piece, role)) is not None:
                output.lose(lost, piece.index)
            else:
                if piece.content:
                    piece.content = list(self._carried(piece.content, role, output))
                yield piece

    def _misfit(self, piece: Piece, role: str) -> str | None:
        if piece.kind in ("text", "tool_result"):
            return None
        if piece.kind == "raw":
            is_ours = piece.stored["provider"] == self.name and "data" in piece.stored
            return None if is_ours else "another provider's raw block"
        if piece.kind not in ("thinking", "tool_call"):
            return "a part of an unknown type"
        if role != "assistant":
            return "thinking or a tool call outside an assistant message"
        if piece.kind == "thinking" and not self.accepts_thinking(piece):
            return "thinking that is unsigned or another provider's"
        return None

    def _carried_media(self, media: Piece, output: Output) -> Iterator[Piece]:
        stored = media.stored
        if "path" in stored:
            data = output.read_file(stored["path"], media.index)
            if data is None:
                return
            stored["data"] = to_base64(data)
            stored["mime_type"] = mime_type_of(stored)
            del stored["path"]
        refusal = self._foreign_source(media) or self.refusal_of(media)
        if refusal is None:
            yield media
        elif (text := text_of_document(stored)) is not None:
            output.report(f"{self.name} has no place for {refusal}: sent as text", media.index)
            yield new_text(text, media.index)
        else:
            output.lose(refusal, media.index)

    def _foreign_source(self, media: Piece) -> str | None:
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
                if piece.kind == "tool_result" or (piece.kind == "raw" and self.is_result(piece)):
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

    def is_result(self, raw: Piece) -> bool:
        """Whether a raw block in a tool message keeps its place among the results."""
        return False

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


def object_arguments(call: Piece, output: Output) -> Json:
    """A call's arguments for a provider that takes only an object."""
    if "arguments" in call.stored:
        arguments: Json = call.stored["arguments"]
        return arguments
    reason = f"{output.format} has no place for invalid arguments: sent under {INVALID_ARGUMENTS}"
    output.report(reason, call.index)
    return {INVALID_ARGUMENTS: call.stored["raw_arguments"]}


def text_arguments(call: Piece) -> str:
    stored = call.stored
    return json_text(stored["arguments"]) if "arguments" in stored else str(stored["raw_arguments"])


def custom_input(call: Piece) -> str | None:
    """The free text of a call that came as one of OpenAI's custom tool calls."""
    match call.stored.get("arguments"):
        case {"input": str(text), **others} if call.form.get("custom") and not others:
            return text
    return None


def result_pieces(result: Piece, *, show_error: bool = False) -> list[Piece]:
    """A result's content, then its value as text unless the content says the same.

    `show_error` is for providers with no error flag: it has the text say so.
    """
    pieces = list(result.content)
    if "value" in result.stored:
        value = result.stored["value"]
        text = value if isinstance(value, str) else json_text(value)
        if not any(piece.kind == "text" and piece.text == text for piece in pieces):
            pieces.append(new_text(text, result.index))
    if show_error and result.stored.get("is_error"):
        if not pieces or pieces[0].kind != "text":
            pieces.insert(0, new_text("ERROR", result.index))
        elif pieces[0].text[:5].lower() != "error":
            pieces[0].stored["text"] = f"ERROR: {pieces[0].text}"
    return pieces


def without_blank_text(pieces: list[Piece]) -> list[Piece]:
    """For providers that refuse blank text. Space between two texts joins the first."""
    kept: list[Piece] = []
    for position, piece in enumerate(pieces):
        if piece.kind != "text" or piece.text.strip():
            kept.append(piece)
        elif kept and kept[-1].kind == "text" and position + 1 < len(pieces):
            kept[-1].stored["text"] += piece.text
    return kept


def hoist_system(turns: list[Turn]) -> tuple[list[Piece], list[Turn]]:
    """The system prompt and the other turns. One that came from mid-history stays there."""
    prompt: list[Piece] = []
    others = []
    for turn in turns:
        if turn.is_system and not turn.form.get("inline"):
            prompt += turn.pieces
        else:
            others.append(turn)
    return prompt, others


def alternating(turns: list[Turn], *, keep_thinking_apart: bool = False) -> list[Turn]:
    """Turns with results as the user's, empty ones left out, and neighbours of one role merged."""
    joined: list[Turn] = []
    has_thinking = False
    for turn in turns:
        role = "user" if turn.role == "tool" else "system" if turn.is_system else turn.role
        if not turn.pieces:
            continue
        thinks = keep_thinking_apart and bool(turn.of_kind("thinking"))
        last = joined[-1] if joined and joined[-1].role == role else None
        if last is None or (thinks and has_thinking and not last.of_kind("tool_call")):
            joined.append(turn.holding(list(turn.pieces), role))
            has_thinking = thinks
        else:
            last.pieces += turn.pieces
            last.wire = merged(last.wire, turn.wire)
            has_thinking |= thinks
    return joined


def opening_turn() -> Turn:
    """For providers that want the user to speak first."""
    return new_turn("user", [new_text(OPENING, 0)], 0)
