"""Arranges turns in a provider's declared layout, and mends how a history starts and ends."""

from chatcodec.formats.providers.shared.rules import Rules
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import Turn, TurnPart, merged, new_text, new_turn

# A user's message for providers that require the user to speak first.
_OPENING = "(start of conversation)"
# An assistant's message for servers that refuse a user's message directly after results.
_BRIDGE = "(results received)"


def lay_out(turns: list[Turn], rules: Rules, output: Output) -> tuple[list[Turn], list[Turn]]:
    """The turns that are hoisted into the system prompt, and the others."""
    declared = rules.declaration.turns
    if declared.layout == "alternating":
        return _as_alternating(turns, rules, output)
    if declared.layout == "calls_last":
        return [], _as_chat(turns, rules, output)
    return [], _without_closing_thinking(turns, output)


def _as_alternating(
    turns: list[Turn], rules: Rules, output: Output
) -> tuple[list[Turn], list[Turn]]:
    """Hoist system messages, except those marked `inline`, and make the rest alternate."""
    declared = rules.declaration.turns
    system: list[Turn] = []
    others: list[Turn] = []
    for turn in turns:
        if declared.refuses_blank_text:
            turn.parts = without_blank_text(turn.parts)
        else:
            turn.parts = _without_empty_text(turn.parts)
        (system if turn.is_system and not turn.hints.get("inline") else others).append(turn)
    spoken = _merge_turns(
        _bridged([turn for turn in others if turn.parts], rules, output),
        declared.keeps_thinking_apart,
    )
    if declared.continues_final_turn and output.is_whole:
        _trim_prefill(spoken, output)
    if turns and output.is_whole and not (spoken and rules.can_open(spoken[0])):
        spoken.insert(0, new_turn("user", [new_text(_OPENING, 0)], 0))
    is_prefill = output.is_whole and spoken and spoken[-1].role == "assistant"
    if (
        declared.continues_final_turn
        and others
        and others[-1].hints.get("prefill")
        and not is_prefill
    ):
        spoken.append(new_turn("assistant", [], others[-1].index))
    return system, spoken


def _trim_prefill(spoken: list[Turn], output: Output) -> None:
    while spoken and spoken[-1].role == "assistant":
        last = spoken[-1].parts[-1]
        if last.kind != "thinking":
            if last.kind == "text":
                last.stored["text"] = last.text.rstrip()
            return
        output.lose("thinking at the end of a history", spoken[-1].parts.pop().index)
        if not spoken[-1].parts:
            spoken.pop()


def _as_chat(turns: list[Turn], rules: Rules, output: Output) -> list[Turn]:
    if rules.declaration.turns.refuses_empty_replies:
        turns = [turn for turn in turns if turn.role != "assistant" or _has_content(turn)]
    turns = _bridged(_with_calls_last(turns), rules, output)
    server = output.server
    for turn in turns if server.thinking_placeholder is not None else ():
        if turn.of_kind("tool_call") and not turn.of_kind("thinking"):
            turn.extra = turn.extra | {server.thinking: server.thinking_placeholder}
    is_prefill = output.is_whole and turns and turns[-1].role == "assistant"
    if server.marks_prefill and is_prefill and not turns[-1].of_kind("tool_call"):
        turns[-1].extra = turns[-1].extra | {"prefix": True}
    return turns


def _has_content(turn: Turn) -> bool:
    has_words = any(p.kind not in ("text", "thinking") or p.text or p.extra for p in turn.parts)
    return has_words or bool(turn.extra)


def _bridged(turns: list[Turn], rules: Rules, output: Output) -> list[Turn]:
    """Put an assistant's turn between results and what may not share their turn."""
    keeps_apart = rules.declaration.turns.keeps_documents_apart
    bridged: list[Turn] = []
    follows_results = False
    for turn in turns:
        if turn.role in ("tool", "assistant"):
            follows_results = turn.role == "tool"
        elif follows_results and (
            not output.server.lets_user_follow_results or (keeps_apart and _has_document(turn))
        ):
            bridged.append(new_turn("assistant", [new_text(_BRIDGE, turn.index)], turn.index))
            follows_results = False
        bridged.append(turn)
    return bridged


def _has_document(turn: Turn) -> bool:
    """One that was read from beside results does not count, since its model took it there."""
    return any(not part.hints.get("after_results") for part in turn.of_kind("document"))


def _without_empty_text(parts: list[TurnPart]) -> list[TurnPart]:
    return [part for part in parts if part.kind != "text" or part.text or part.is_native]


def without_blank_text(parts: list[TurnPart]) -> list[TurnPart]:
    """Drop blank texts, for providers that refuse them. Space between texts joins the first."""
    kept: list[TurnPart] = []
    for position, part in enumerate(parts):
        if part.kind != "text" or part.text.strip() or part.hints.get("is_separator"):
            kept.append(part)
        elif kept and kept[-1].kind == "text" and position + 1 < len(parts):
            kept[-1].stored["text"] += part.text
    return kept


def _merge_turns(turns: list[Turn], keep_thinking_apart: bool) -> list[Turn]:
    """Turns with results as the user's, and neighbours of one role merged."""
    joined: list[Turn] = []
    has_thinking = False
    for turn in turns:
        role = "user" if turn.role == "tool" else "system" if turn.is_system else turn.role
        thinks = keep_thinking_apart and bool(turn.of_kind("thinking"))
        last = joined[-1] if joined and joined[-1].role == role else None
        if last is None or (thinks and has_thinking and not last.of_kind("tool_call")):
            joined.append(turn.with_parts(list(turn.parts), role))
            has_thinking = thinks
        else:
            last.parts += turn.parts
            last.extra = merged(last.extra, turn.extra)
            has_thinking |= thinks
    return joined


def _with_calls_last(turns: list[Turn]) -> list[Turn]:
    """Merge later assistant turns into one with calls, so that results follow it directly."""
    joined: list[Turn] = []
    calling: Turn | None = None
    for turn in turns:
        if calling is not None and turn.role == "assistant":
            calling.parts += turn.parts
            calling.extra = merged(calling.extra, turn.extra)
        else:
            joined.append(turn)
            calling = turn if turn.of_kind("tool_call") else None
    return joined


def _without_closing_thinking(turns: list[Turn], output: Output) -> list[Turn]:
    """Drop thinking that ends a reply. Providers refuse it unless another item follows."""
    is_followed = is_spoken_after = False
    for turn in reversed(turns):
        if turn.role != "assistant":
            is_followed, is_spoken_after = False, True
            continue
        parts = turn.parts = _without_empty_text(turn.parts)
        while parts and parts[-1].kind == "thinking" and not is_followed:
            extra = parts[-1].extra
            if is_spoken_after and "id" not in extra and "encrypted_content" in extra:
                break
            output.lose("reasoning that nothing follows", parts.pop().index)
        is_followed |= bool(parts)
    return turns
