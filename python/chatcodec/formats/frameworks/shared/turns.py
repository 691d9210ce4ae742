"""Splits and flattens turns into the simpler messages that most frameworks have."""

from collections import Counter
from collections.abc import Iterator

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.errors import DecodeError
from chatcodec.formats.frameworks.shared.stored_dicts import stored_role
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tool_payloads import fingerprint, result_parts
from chatcodec.formats.shared.turns import Turn, TurnPart, new_turn

# OpenTelemetry's five, which pydantic-ai shares.
_FINISH_REASONS = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "completed"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens"), "length"),
    **dict.fromkeys(("content_filter", "content_filtered", "refusal", "safety"), "content_filter"),
    **dict.fromkeys(("tool_call", "tool_calls", "tool_use", "function_call"), "tool_call"),
    "error": "error",
}


def label_calls(turns: list[Turn]) -> None:
    """Give each call and result an id, and each result a name, unless the source had none."""
    seen: Counter[str] = Counter()
    taken: set[str | None] = {None}
    for turn in turns:
        if turn.hints.get("unlabelled"):
            continue
        for position, part in enumerate(turn.parts):
            if part.kind in ("tool_call", "tool_result"):
                if part.kind == "tool_call" and not part.id:
                    seed = fingerprint(part, turn)
                    while part.id in taken:  # An earlier write may have made the same one.
                        seen[seed] += 1
                        part.id = f"call_{seed}_{seen[seed]}"
                taken.add(part.id)
                paired = part.call.id if part.call else None
                part.id = paired or part.id or f"call_{turn.index}_{position}"
                part.stored["name"] = part.name


def split_results(turns: list[Turn], *, results_together: bool = False) -> Iterator[Turn]:
    """Make each result a `tool` turn. A tool message's other parts become a user's turn.

    The first turn that is made from a message keeps its id and other fields.
    """
    for turn in turns:
        runs: list[tuple[str, list[TurnPart]]] = []
        if turn.hints.get("result_blocks"):  # Its source had them in the user's message.
            yield turn.with_parts(turn.parts, "user")
            continue
        parts, role = turn.parts, turn.role
        if role == "tool":
            parts, role = sorted(parts, key=lambda part: part.kind != "tool_result"), "user"
        for part in parts:
            is_result = part.kind == "tool_result"
            part_role = "tool" if is_result else role
            if not runs or runs[-1][0] != part_role or (is_result and not results_together):
                runs.append((part_role, []))
            runs[-1][1].append(part)
        (first_role, first), *later = runs or [(role, [])]
        yield turn.with_parts(first, first_role)
        yield from (new_turn(*run, turn.index) for run in later)


def with_media_after_results(turns: list[Turn]) -> Iterator[Turn]:
    """Move results' media to a user's turn after them, for a format with text-only results."""
    moved: list[TurnPart] = []
    for turn in turns:
        if moved and turn.role != "tool":
            yield new_turn("user", moved, moved[0].index)
            moved = []
        for result in turn.of_kind("tool_result"):
            moved += [part for part in result.content if part.kind != "text"]
            result.content = [part for part in result.content if part.kind == "text"]
        yield turn
    if moved:
        yield new_turn("user", moved, moved[0].index)


def plain_role(turn: Turn, output: Output) -> str:
    """The role as system, user, assistant or tool, for a format that has only those."""
    if turn.role in ("system", "user", "assistant", "tool"):
        return turn.role
    if turn.role == "developer":
        return "system"
    output.report(f"{output.format} has no such role: written as the user's", turn.index)
    return "user"


def source_role(turn: Turn) -> str:
    """The role as the source wrote it, unless it has been changed since."""
    role = get_as(turn.hints, "role", str)
    has_result = any(part.kind == "tool_result" for part in turn.parts)
    return role if role and stored_role(role, has_result) == turn.role else turn.role


def joined_text(turn: Turn) -> str:
    """The turn's own texts, joined as `Message.text` joins them."""
    texts: list[str] = []
    after_text = False
    for part in turn.parts:
        if part.kind == "text":
            texts += ("\n", part.text) if texts and not after_text else (part.text,)
        after_text = part.kind == "text" and turn.role == "assistant"
    return "".join(texts)


def joined_thinking(turn: Turn) -> str | None:
    thoughts = [part.text for part in turn.of_kind("thinking")]
    return "\n".join(filter(None, thoughts)) if thoughts else None


def text_repeats_value(result: TurnPart) -> bool:
    """Whether the result's text says what its value does, however it is spaced or ordered."""
    text = "".join(part.text for part in result.content if part.kind == "text")
    if not text or "value" not in result.stored:
        return False
    try:
        return bool(
            result.stored["value"] in (text, current_backend.decode_json(text_to_utf8(text)))
        )
    except DecodeError:
        return bool(result.stored["value"] == text)


def shown_parts(result: TurnPart, *, show_error: bool = False) -> list[TurnPart]:
    """A result's content, then its value as text unless the content already says it."""
    if text_repeats_value(result):
        del result.stored["value"]
    return result_parts(result, show_error=show_error)


def shown_text(result: TurnPart, *, show_error: bool = False) -> str:
    parts = shown_parts(result, show_error=show_error)
    return "\n".join(part.text for part in parts if part.kind == "text")


def finish_reason_of(turn: Turn) -> str | None:
    return _FINISH_REASONS.get(turn.stored.get("stop_reason", "").lower())


def lose_name(turn: Turn, output: Output) -> None:
    if turn.stored.get("name") and turn.role != "tool":
        output.lose("the name of a speaker", turn.index)
