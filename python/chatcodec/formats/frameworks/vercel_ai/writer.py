"""Messages to UI messages. Each result goes into the part of its call."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile

from chatcodec.formats.frameworks.shared.turns import (
    lose_name,
    plain_role,
    split_results,
    with_media_after_results,
)
from chatcodec.formats.frameworks.vercel_ai.ids import follows_from
from chatcodec.formats.frameworks.vercel_ai.parts import write_file, write_words
from chatcodec.formats.frameworks.vercel_ai.reader import STEP_START
from chatcodec.formats.frameworks.vercel_ai.tools import write_tool
from chatcodec.formats.frameworks.vercel_ai.version_4 import put_back
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import Turn, TurnPart, new_turn

_LATER_HINTS = frozenset(("no_start", "shown", "unlabelled"))


def write_turns(turns: list[Turn], ids: list[str], output: Output) -> list[Json]:
    """`ids` are those of the caller's messages."""
    turns = list(_with_text_prompts(with_media_after_results(list(split_results(turns)))))
    answers = _answers(turns, output)
    groups: list[list[Turn]] = []
    for turn in turns:
        lose_name(turn, output)
        if turn.role == "tool":
            call = turn.parts[0].call
            if call is not None and call not in answers and not output.is_whole:
                groups.append([turn])
        elif groups and _is_later_step(turn, groups[-1][0]):
            groups[-1].append(turn)
        else:
            groups.append([turn])
    written: list[Json] = []
    for steps in groups:
        first = steps[0]
        message_id = first.stored.get("id") or f"{ids[first.index]}-{len(written)}"
        if first.role != "tool":
            written.append(_write_message(steps, message_id, answers, output))
        elif (result := first.parts[0]).call is not None:
            part = write_tool(result.call, result, output)
            written.append({"id": message_id, "role": "assistant", "parts": [part]})
    return written


def _with_text_prompts(turns: Iterator[Turn]) -> Iterator[Turn]:
    """The SDK sends only the text of a system message, so its media follows as the user's."""
    for turn in turns:
        media = (
            [p for p in turn.parts if p.is_media] if turn.is_system and not turn.is_native else []
        )
        if len(media) < len(turn.parts) or not media:
            yield turn.with_parts([part for part in turn.parts if part not in media])
        if media:
            yield new_turn("user", media, turn.index)


def _answers(turns: list[Turn], output: Output) -> dict[TurnPart, TurnPart]:
    """The result that goes into each call's part.

    Lines may be appended to a file, whose earlier lines cannot change. There, a result that comes
    after a later reply gets a line of its own, which repeats its call.
    """
    answers: dict[TurnPart, TurnPart] = {}
    latest: set[TurnPart] = set()
    for turn in turns:
        if turn.role == "assistant":
            latest = set(turn.of_kind("tool_call"))
        for result in turn.of_kind("tool_result"):
            if result.call is None:
                output.lose("a result without its call", result.index)
            elif result.call in answers:
                output.lose("a result that a later one follows up", answers[result.call].index)
                answers[result.call] = result
            elif output.is_whole or result.call in latest:
                answers[result.call] = result
    return answers


def _is_later_step(turn: Turn, first: Turn) -> bool:
    if turn.role != "assistant" or first.role != "assistant" or not turn.parts:
        return False
    if "id" in turn.stored and not follows_from(turn.stored["id"], first.stored.get("id", "")):
        return False
    return not turn.extra and not turn.stored.get("metadata") and turn.hints.keys() <= _LATER_HINTS


def _write_message(
    steps: list[Turn], message_id: str, answers: dict[TurnPart, TurnPart], output: Output
) -> Json:
    first, hints = steps[0], steps[0].hints
    parts: list[Json] = []
    for step in steps:
        if not step.hints.get("no_start") and (step is not first or _needs_start(step)):
            parts.append({"type": STEP_START})
        parts += _write_step(step, answers, bool(hints.get("done")), output)
    # The SDK refuses a message with no part.
    if not parts and not hints.get("empty"):
        parts.append({"type": "text", "text": ""})
    message: Json = {} if hints.get("no_id") else {"id": message_id}
    message["role"] = get_as(hints, "role", str) or plain_role(first, output)
    if first.stored.get("metadata"):
        message["metadata"] = first.stored["metadata"]
    message = first.with_extra(message | {"parts": parts})
    put_back(message, hints)
    return message


def _needs_start(step: Turn) -> bool:
    """Where no step is marked, words after a call would be read as the next step."""
    after_call = dropwhile(lambda part: part.kind != "tool_call", step.parts)
    return not step.is_native and any(part.kind in ("text", "thinking") for part in after_call)


def _write_step(
    step: Turn, answers: dict[TurnPart, TurnPart], is_done: bool, output: Output
) -> Iterator[Json]:
    shown: dict[int, list[Json]] = defaultdict(list)
    for pair in get_as(step.hints, "shown", list):
        match pair:
            case [int(position), dict(block)]:
                shown[max(0, min(position, len(step.parts)))].append(block)
    for position, part in enumerate(step.parts):
        yield from shown[position]
        if part.kind == "tool_call":
            yield write_tool(part, answers.get(part), output)
        elif part.kind == "raw":
            yield part.stored["data"]
        elif part.is_media:
            yield write_file(part)
        else:
            yield write_words(part) | ({"state": "done"} if is_done else {})
    yield from shown[len(step.parts)]
