"""The plan: a history as one provider accepts it. Every writer only spells this.

`make_plan` is the whole of it, step by step. What a step leaves out or changes goes into
`output.losses`.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from chatcodec.formats.providers.shared.call_ids import assign_ids
from chatcodec.formats.providers.shared.placement import placed
from chatcodec.formats.providers.shared.rules import Rules
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tool_payloads import UNNAMED, object_arguments
from chatcodec.formats.shared.turns import Piece, Turn, merged, new_text, new_turn, turns_of
from chatcodec.history import MessageList

# What the user says where a provider refuses a history that the user does not open.
OPENING = "(start of conversation)"
_ROLES = frozenset(("system", "developer", "user", "assistant", "tool"))


class Plan(NamedTuple):
    system: list[Turn]  # What is hoisted out of the turns, into the system prompt.
    turns: list[Turn]

    @property
    def prompt(self) -> list[Piece]:
        return [piece for turn in self.system for piece in turn.pieces]

    @property
    def pieces(self) -> Iterator[Piece]:
        return (piece for turn in (*self.system, *self.turns) for piece in turn.pieces)


def make_plan(messages: MessageList, rules: Rules, output: Output) -> Plan:
    turns = []
    for turn in rules.fitted(turns_of(messages, rules.name), output):
        _settle_speaker(turn, rules, output)
        turns.append(turn)
    turns = placed(rules, turns)
    assign_ids(turns, rules.id_rules)
    if rules.layout == "alternating":
        plan = _taking_turns(turns, rules, output)
    elif rules.layout == "calls_last":
        plan = Plan([], _with_calls_last(turns))
    else:
        plan = Plan([], _without_closing_thinking(turns, output))
    for piece in plan.pieces:
        if piece.kind == "tool_call":
            _settle_call(piece, rules, output)
    if rules.most_cache_marks is not None and output.is_whole:
        _limit_cache_marks(plan, rules.most_cache_marks, output)
    return plan


def _settle_speaker(turn: Turn, rules: Rules, output: Output) -> None:
    if turn.role not in _ROLES:
        output.report(f"{rules.name} has no such role: sent as the user's", turn.index)
        turn.role = "user"
    if "name" in turn.stored and turn.role != "tool" and not rules.has_speaker_names:
        output.lose("the name of a speaker", turn.index)


def _settle_call(call: Piece, rules: Rules, output: Output) -> None:
    given = name = call.name or UNNAMED
    if rules.tool_names is not None:
        name = rules.tool_names.illegal.sub("_", given)[: rules.tool_names.longest]
    if name != given:
        output.lose("such a tool name: respelled", call.index)
        call.stored["name"] = name
    if not rules.has_text_arguments:
        object_arguments(call, output)


def _taking_turns(turns: list[Turn], rules: Rules, output: Output) -> Plan:
    """A system message that came from mid-history stays there, and the others are hoisted."""
    system: list[Turn] = []
    others: list[Turn] = []
    for turn in turns:
        if rules.refuses_blank_text:
            turn.pieces = without_blank_text(turn.pieces)
        else:
            turn.pieces = [p for p in turn.pieces if p.kind != "text" or p.text or p.is_own]
        (system if turn.is_system and not turn.form.get("inline") else others).append(turn)
    spoken = _alternating(others, rules.keeps_thinking_apart)
    if turns and output.is_whole and not (spoken and rules.can_open(spoken[0])):
        spoken.insert(0, new_turn("user", [new_text(OPENING, 0)], 0))
    if rules.continues_final_turn:
        if output.is_whole and spoken and spoken[-1].role == "assistant":
            if (last := spoken[-1].pieces[-1]).kind == "text":
                last.stored["text"] = last.text.rstrip()
        elif others and others[-1].form.get("prefill"):
            spoken.append(new_turn("assistant", [], others[-1].index))
    return Plan(system, spoken)


def without_blank_text(pieces: list[Piece]) -> list[Piece]:
    """For providers that refuse blank text. Space between two texts joins the first."""
    kept: list[Piece] = []
    for position, piece in enumerate(pieces):
        if piece.kind != "text" or piece.text.strip() or piece.form.get("is_separator"):
            kept.append(piece)
        elif kept and kept[-1].kind == "text" and position + 1 < len(pieces):
            kept[-1].stored["text"] += piece.text
    return kept


def _alternating(turns: list[Turn], keep_thinking_apart: bool) -> list[Turn]:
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


def _with_calls_last(turns: list[Turn]) -> list[Turn]:
    """Results must directly follow their calls, so what else the assistant said joins those."""
    joined: list[Turn] = []
    calling: Turn | None = None
    for turn in turns:
        if calling is not None and turn.role == "assistant":
            calling.pieces += turn.pieces
            calling.wire = merged(calling.wire, turn.wire)
        else:
            joined.append(turn)
            calling = turn if turn.of_kind("tool_call") else None
    return joined


def _without_closing_thinking(turns: list[Turn], output: Output) -> list[Turn]:
    """A reasoning item is refused without an item of the assistant's after it."""
    for is_assistant, run in groupby(turns, lambda turn: turn.role == "assistant"):
        for turn in reversed(list(run)) if is_assistant else ():
            pieces = turn.pieces = [
                p for p in turn.pieces if p.kind != "text" or p.text or p.is_own
            ]
            while pieces and pieces[-1].kind == "thinking":
                output.lose("reasoning that nothing follows", pieces.pop().index)
            if pieces:
                break
    return turns


def _limit_cache_marks(plan: Plan, most: int, output: Output) -> None:
    """The last marks stay, since each covers all that precedes it."""
    blocks = [
        item.stored["data"] if item.kind == "raw" else item.wire
        for piece in plan.pieces
        for item in (*piece.content, piece)
    ]
    marked = [block for block in blocks if isinstance(block, dict) and block.get("cache_control")]
    for block in marked[:-most]:
        del block["cache_control"]
        output.lose(f"more than {most} cache marks", "$")
