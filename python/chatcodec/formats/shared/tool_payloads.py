"""Converts a call's arguments and a result's content to the shapes that formats need."""

from chatcodec.declarations.names import digest
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import INVALID_ARGUMENTS, json_text
from chatcodec.formats.shared.turns import Turn, TurnPart, new_text

NO_OUTPUT = "(no output)"
UNNAMED = "unnamed"


def object_arguments(call: TurnPart, output: Output) -> Json:
    """A call's arguments for a format that takes only an object."""
    if "arguments" not in call.stored:
        reason = (
            f"{output.format} has no place for invalid arguments: sent under {INVALID_ARGUMENTS}"
        )
        output.report(reason, call.index)
        call.stored["arguments"] = {INVALID_ARGUMENTS: call.stored["raw_arguments"]}
    arguments: Json = call.stored["arguments"]
    return arguments


def text_arguments(call: TurnPart) -> str:
    stored = call.stored
    return json_text(stored["arguments"]) if "arguments" in stored else str(stored["raw_arguments"])


def fingerprint(call: TurnPart, turn: Turn) -> str:
    """What a missing id is made from. It differs between replies that are written one by one.

    The extensions have the reply's own id. The message's id would not do, being new on each read.
    """
    reply = [json_text(turn.stored.get(key)) for key in ("extensions", "usage")]
    return digest(" ".join((call.name or "", text_arguments(call), *reply)))


def custom_input(call: TurnPart) -> str | None:
    """The free text of a call that was read as a custom tool call, or `None`."""
    match call.stored.get("arguments"):
        case {"input": str(text), **others} if call.hints.get("custom") and not others:
            return text
    return None


def result_parts(result: TurnPart, *, show_error: bool = False) -> list[TurnPart]:
    """A result's content, then its value as text unless the content says the same.

    `show_error` starts an error's text with `ERROR`, for formats that have no error flag.
    """
    parts = list(result.content)
    if "value" in result.stored:
        value = result.stored["value"]
        text = value if isinstance(value, str) else json_text(value)
        if not any(part.kind == "text" and part.text == text for part in parts):
            parts.append(new_text(text, result.index))
    if show_error and result.stored.get("is_error"):
        if not parts or parts[0].kind != "text":
            parts.insert(0, new_text("ERROR", result.index))
        elif parts[0].text[:5].lower() != "error":
            parts[0].stored["text"] = f"ERROR: {parts[0].text}"
    return parts
