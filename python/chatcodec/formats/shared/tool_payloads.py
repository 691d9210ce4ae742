"""What the providers' writers share, once their turns are prepared."""

from chatcodec.formats.interface import Json
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import INVALID_ARGUMENTS
from chatcodec.formats.shared.turns import Piece, Turn, json_text, merged, new_text, new_turn

# These stand where a provider refuses to have nothing.
OPENING = "(start of conversation)"
NO_OUTPUT = "(no output)"
UNNAMED = "unnamed"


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
        if piece.kind != "text" or piece.text.strip() or piece.form.get("is_separator"):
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


def with_calls_last(turns: list[Turn]) -> list[Turn]:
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


def opening_turn() -> Turn:
    """For providers that want the user to speak first."""
    return new_turn("user", [new_text(OPENING, 0)], 0)


def is_web_url(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))
