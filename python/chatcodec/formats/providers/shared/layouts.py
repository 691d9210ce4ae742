"""The three ways in which providers want turns laid out, and how a history may open and end."""

from chatcodec.formats.providers.shared.rules import Rules
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import Piece, Turn, merged, new_text, new_turn

# What the user says where a provider refuses a history that the user does not open.
_OPENING = "(start of conversation)"
# What the assistant says where a server refuses the user's words directly after results.
_BRIDGE = "(results received)"


def laid_out(turns: list[Turn], rules: Rules, output: Output) -> tuple[list[Turn], list[Turn]]:
    """The turns that are hoisted into the system prompt, and the others."""
    declared = rules.declaration.turns
    if declared.layout == "alternating":
        return _taking_turns(turns, rules, output)
    if declared.layout == "calls_last":
        return [], _as_chat(turns, rules, output)
    return [], _without_closing_thinking(turns, output)


def _taking_turns(turns: list[Turn], rules: Rules, output: Output) -> tuple[list[Turn], list[Turn]]:
    """A system message that came from mid-history stays there, and the others are hoisted."""
    declared = rules.declaration.turns
    system: list[Turn] = []
    others: list[Turn] = []
    for turn in turns:
        if declared.refuses_blank_text:
            turn.pieces = without_blank_text(turn.pieces)
        else:
            turn.pieces = _without_empty_text(turn.pieces)
        (system if turn.is_system and not turn.form.get("inline") else others).append(turn)
    spoken = _alternating(
        _bridged([turn for turn in others if turn.pieces], output), declared.keeps_thinking_apart
    )
    if declared.continues_final_turn and output.is_whole:
        _end_well(spoken, output)
    if turns and output.is_whole and not (spoken and rules.can_open(spoken[0])):
        spoken.insert(0, new_turn("user", [new_text(_OPENING, 0)], 0))
    is_prefill = output.is_whole and spoken and spoken[-1].role == "assistant"
    if (
        declared.continues_final_turn
        and others
        and others[-1].form.get("prefill")
        and not is_prefill
    ):
        spoken.append(new_turn("assistant", [], others[-1].index))
    return system, spoken


def _end_well(spoken: list[Turn], output: Output) -> None:
    while spoken and spoken[-1].role == "assistant":
        last = spoken[-1].pieces[-1]
        if last.kind != "thinking":
            if last.kind == "text":
                last.stored["text"] = last.text.rstrip()
            return
        output.lose("thinking at the end of a history", spoken[-1].pieces.pop().index)
        if not spoken[-1].pieces:
            spoken.pop()


def _as_chat(turns: list[Turn], rules: Rules, output: Output) -> list[Turn]:
    if rules.declaration.turns.refuses_empty_replies:
        turns = [turn for turn in turns if turn.role != "assistant" or _says_anything(turn)]
    turns = _bridged(_with_calls_last(turns), output)
    server = output.server
    for turn in turns if server.thinking_placeholder is not None else ():
        if turn.of_kind("tool_call") and not turn.of_kind("thinking"):
            turn.wire = turn.wire | {server.thinking: server.thinking_placeholder}
    is_prefill = output.is_whole and turns and turns[-1].role == "assistant"
    if server.marks_prefill and is_prefill and not turns[-1].of_kind("tool_call"):
        turns[-1].wire = turns[-1].wire | {"prefix": True}
    return turns


def _says_anything(turn: Turn) -> bool:
    has_words = any(p.kind not in ("text", "thinking") or p.text or p.wire for p in turn.pieces)
    return has_words or bool(turn.wire)


def _bridged(turns: list[Turn], output: Output) -> list[Turn]:
    if output.server.lets_user_follow_results:
        return turns
    bridged: list[Turn] = []
    for turn in turns:
        if bridged and bridged[-1].role == "tool" and turn.role not in ("tool", "assistant"):
            bridged.append(new_turn("assistant", [new_text(_BRIDGE, turn.index)], turn.index))
        bridged.append(turn)
    return bridged


def _without_empty_text(pieces: list[Piece]) -> list[Piece]:
    return [piece for piece in pieces if piece.kind != "text" or piece.text or piece.is_own]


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
    """Turns with results as the user's, and neighbours of one role merged."""
    joined: list[Turn] = []
    has_thinking = False
    for turn in turns:
        role = "user" if turn.role == "tool" else "system" if turn.is_system else turn.role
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
    """A reasoning item with an id is refused without an item of the assistant's after it."""
    is_followed = is_spoken_after = False
    for turn in reversed(turns):
        if turn.role != "assistant":
            is_followed, is_spoken_after = False, True
            continue
        pieces = turn.pieces = _without_empty_text(turn.pieces)
        while pieces and pieces[-1].kind == "thinking" and not is_followed:
            wire = pieces[-1].wire
            if is_spoken_after and "id" not in wire and "encrypted_content" in wire:
                break
            output.lose("reasoning that nothing follows", pieces.pop().index)
        is_followed |= bool(pieces)
    return turns
