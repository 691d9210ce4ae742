"""Turns a history into a plan: the turns as one provider accepts them, for its writer to serialize.

`make_plan` lists the steps. What a step leaves out or changes goes into `output.losses`. Rust
counterpart: `formats/plan/mod.rs`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from chatcodec.declarations.names import legal_name, renamings
from chatcodec.formats.providers.shared.bookkeeping import drop_bookkeeping
from chatcodec.formats.providers.shared.cache_marks import lift_cache_marks, limit_cache_marks
from chatcodec.formats.providers.shared.call_ids import assign_ids
from chatcodec.formats.providers.shared.calls_as_text import calls_as_text
from chatcodec.formats.providers.shared.layouts import lay_out
from chatcodec.formats.providers.shared.parameters import RequestParameters
from chatcodec.formats.providers.shared.placement import place_results
from chatcodec.formats.providers.shared.rules import LEFT_OUT, Rules
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tool_payloads import UNNAMED, object_arguments, result_parts
from chatcodec.formats.shared.turns import Turn, TurnPart, new_text, new_turn, turns_of
from chatcodec.history import MessageList

_ROLES = frozenset(("system", "developer", "user", "assistant", "tool"))


class Plan(NamedTuple):
    system: list[Turn]  # What is hoisted out of the turns, into the system prompt.
    turns: list[Turn]
    renamed: dict[str, str]  # The new name of each tool whose name was illegal.
    types_answers: bool = False  # Whether assistant items need `"type": "message"`.

    @property
    def has_long_mark(self) -> bool:
        marks = (item.cache_mark for part in self.parts for item in (*part.content, part))
        return any(mark and mark.get("ttl") == "1h" for mark in marks)

    @property
    def prompt(self) -> list[TurnPart]:
        return [part for turn in self.system for part in turn.parts]

    @property
    def parts(self) -> Iterator[TurnPart]:
        return (part for turn in (*self.system, *self.turns) for part in turn.parts)


def make_plan(
    messages: MessageList, rules: Rules, parameters: RequestParameters, output: Output
) -> Plan:
    server, cache = output.server, rules.declaration.cache
    turns = turns_of(messages, rules.name)
    had_turns = bool(turns)
    if output.is_sent:
        drop_bookkeeping(turns, rules.declaration.request.item_ids)
    if cache is not None:
        lift_cache_marks(turns, rules.name, cache)
    turns = [_with_speaker(turn, rules, output) for turn in rules.filter_turns(turns, output)]
    if output.is_sent and had_turns and not turns:
        turns = [new_turn("user", [new_text(LEFT_OUT, 0)], 0)]
    needs_tools = output.is_sent and rules.declaration.turns.needs_tool_definitions
    if needs_tools and not parameters.has_tools:
        calls_as_text(turns, rules.declaration, output)
    if server.thinking != "as_given":
        _place_thinking(turns, output)
    turns = place_results(rules, turns, keeps_ids=server.call_ids != "none")
    assign_ids(turns, rules.declaration.call_ids, server)
    plan = Plan(*lay_out(turns, rules, output), {}, output.server.types_answers)
    _adjust_calls(plan, rules, parameters, output)
    if cache is not None:
        limit_cache_marks(plan.prompt, plan.turns, cache, parameters, output)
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


def _place_thinking(turns: list[Turn], output: Output) -> None:
    """Put thinking in the one place that the server has for it, if it has one."""
    place = output.server.thinking
    for turn in turns:
        kept = []
        for part in turn.parts:
            if part.kind != "thinking" or (place == "own_parts" and part.hints.get("part") is True):
                kept.append(part)
            elif place not in ("none", "own_parts"):
                part.hints, part.extra = {"fields": [place]}, {}
                kept += [part] if part.text else []
            elif part.text or part.extra:
                output.report("this server has no place for thinking", part.index)
        turn.parts = kept


def _adjust_calls(plan: Plan, rules: Rules, parameters: RequestParameters, output: Output) -> None:
    parts = [part for part in plan.parts if part.kind in ("tool_call", "tool_result")]
    names = [*parameters.tool_names, *(part.name or UNNAMED for part in parts)]
    renamed, limits = plan.renamed, rules.declaration.tools.names
    # A defined tool's new name does not depend on the history, which soon has calls of that name.
    renamed |= renamings(names, limits) | renamings(parameters.tool_names, limits)
    refuses_empty_keys = rules.declaration.turns.refuses_empty_keys
    for part in parts:
        name = part.stored.get("name")
        if name in renamed:
            part.stored["name"] = renamed[name]
        if part.kind == "tool_result":
            if not output.server.has_result_names:
                part.stored.pop("name", None)
            value = part.stored.get("value")
            if refuses_empty_keys and _without_empty_keys(value) != value:
                part.content = result_parts(part)
                del part.stored["value"]
            continue
        if name in renamed:
            output.lose("such a tool name: respelled", part.index)
        if not rules.declaration.turns.has_text_arguments:
            object_arguments(part, output)
        arguments = part.stored.get("arguments")
        if refuses_empty_keys and (kept := _without_empty_keys(arguments)) != arguments:
            part.stored["arguments"] = kept
            output.lose("an argument with an empty name", part.index)


def _without_empty_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_empty_keys(item) for key, item in value.items() if key}
    return list(map(_without_empty_keys, value)) if isinstance(value, list) else value
