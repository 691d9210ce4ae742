"""The plan: a history as one provider accepts it. Every writer only spells this.

`make_plan` is the whole of it, step by step. What a step leaves out or changes goes into
`output.losses`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from chatcodec.formats.providers.shared.cache_marks import lift_cache_marks, limit_cache_marks
from chatcodec.formats.providers.shared.call_ids import assign_ids, legal_name, renamings
from chatcodec.formats.providers.shared.layouts import laid_out
from chatcodec.formats.providers.shared.placement import placed
from chatcodec.formats.providers.shared.rules import Rules
from chatcodec.formats.providers.shared.surroundings import Surroundings
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tool_payloads import UNNAMED, object_arguments
from chatcodec.formats.shared.turns import Piece, Turn, turns_of
from chatcodec.history import MessageList

_ROLES = frozenset(("system", "developer", "user", "assistant", "tool"))


class Plan(NamedTuple):
    system: list[Turn]  # What is hoisted out of the turns, into the system prompt.
    turns: list[Turn]
    respelled: dict[str, str]  # The tools' names that had to change.
    types_answers: bool = False  # As the server asks.

    @property
    def has_long_mark(self) -> bool:
        marks = (item.cache_mark for piece in self.pieces for item in (*piece.content, piece))
        return any(mark and mark.get("ttl") == "1h" for mark in marks)

    @property
    def prompt(self) -> list[Piece]:
        return [piece for turn in self.system for piece in turn.pieces]

    @property
    def pieces(self) -> Iterator[Piece]:
        return (piece for turn in (*self.system, *self.turns) for piece in turn.pieces)


def make_plan(messages: MessageList, rules: Rules, around: Surroundings, output: Output) -> Plan:
    server, cache = output.server, rules.declaration.cache
    turns = turns_of(messages, rules.name)
    if cache is not None:
        lift_cache_marks(turns, rules.name, cache)
    turns = [_with_speaker(turn, rules, output) for turn in rules.fitted(turns, output)]
    if server.thinking != "as_given":
        _settle_thinking(turns, output)
    turns = placed(rules, turns, keeps_ids=server.call_ids != "none")
    assign_ids(turns, rules.declaration.call_ids, server)
    plan = Plan(*laid_out(turns, rules, output), {}, output.server.types_answers)
    _settle_calls(plan, rules, around, output)
    if cache is not None:
        limit_cache_marks(plan.prompt, list(plan.pieces), cache, around, output)
    return plan


def _with_speaker(turn: Turn, rules: Rules, output: Output) -> Turn:
    if turn.role not in _ROLES:
        output.report(f"{rules.name} has no such role: sent as the user's", turn.index)
        turn.role = "user"
    if turn.role == "developer" and not output.server.has_developer_role:
        turn.role = "system"
    name = turn.stored.pop("name", None)
    if name is None or turn.role == "tool":
        return turn
    limits = rules.declaration.turns.speaker_names
    if limits is None or not output.server.has_speaker_names:
        output.lose("the name of a speaker", turn.index)
        return turn
    turn.stored["name"] = legal_name(name, limits)
    if turn.stored["name"] != name:
        output.lose("such a name of a speaker: respelled", turn.index)
    return turn


def _settle_thinking(turns: list[Turn], output: Output) -> None:
    """Put thinking in the one place that the server has for it, if it has one."""
    place = output.server.thinking
    for turn in turns:
        kept = []
        for piece in turn.pieces:
            if piece.kind != "thinking" or (
                place == "own_parts" and piece.form.get("part") is True
            ):
                kept.append(piece)
            elif place not in ("none", "own_parts"):
                piece.form, piece.wire = {"fields": [place]}, {}
                kept += [piece] if piece.text else []
            elif piece.text or piece.wire:
                output.report("this server has no place for thinking", piece.index)
        turn.pieces = kept


def _settle_calls(plan: Plan, rules: Rules, around: Surroundings, output: Output) -> None:
    pieces = [piece for piece in plan.pieces if piece.kind in ("tool_call", "tool_result")]
    names = [*around.tool_names, *(piece.name or UNNAMED for piece in pieces)]
    respelled = plan.respelled
    respelled |= renamings(names, rules.declaration.tools.names)
    for piece in pieces:
        name = piece.stored.get("name")
        if name in respelled:
            piece.stored["name"] = respelled[name]
        if piece.kind == "tool_result":
            if not output.server.has_result_names:
                piece.stored.pop("name", None)
            continue
        if name in respelled:
            output.lose("such a tool name: respelled", piece.index)
        if not rules.declaration.turns.has_text_arguments:
            object_arguments(piece, output)
