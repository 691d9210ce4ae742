"""Reads data set rows whose conversation is not one plain list.

It may be split over columns (`prompt` with `completion`, or with `chosen` and `rejected`), or be
packed as JSON text.
"""

import re
from collections.abc import Callable
from typing import Any

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.codec.read import Reading
from chatcodec.codec.stored import read_stored
from chatcodec.declarations import DEFAULT_FORMAT, LIST_KEYS, condition
from chatcodec.errors import DecodeError, FormatError, LimitError, format_path
from chatcodec.formats.detection import list_key_of
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as, mismatch
from chatcodec.history import MessageList

# Reads the named column of a row, and keeps the other columns as metadata.
ReadColumn = Callable[[Json, str], Reading]

# Rust declines the rows that meet this condition, so that they reach this module.
_may_be_paired = condition("", "@paired_row").holds
_PREFERENCES = ("chosen", "rejected")
_PAIRS = (_PREFERENCES, ("preferred_output", "non_preferred_output"))
_OTHER_ANSWER = {one: other for pair in _PAIRS for one, other in (pair, pair[::-1])}
_SYSTEM = ("system", "developer")
_PAIRED = ("prompt", *_PREFERENCES, "completion", "response")
# The first of these columns that a row has is its prompt.
_PROMPTS = ("prompt", "question", "instruction", *LIST_KEYS, "conversation", "context")
_OPENS_AS_JSON = re.compile(r'\s*+(?:\[\s*+(?:\{|\]\s*+\Z)|\{\s*+")')
# Some preference sets have each conversation as one text.
_OPENS_AS_DIALOGUE = re.compile(r"\s*Human: ")
_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")


def answer_key(row: Json, key: str | None, is_conversation: Callable[[Any], bool]) -> str | None:
    """The column that holds the answer, if the row keeps its prompt in another column."""
    if key is not None:
        is_words = isinstance(row.get(key), str) and not _is_json_text(row[key])
        has_prompt = is_words and _prompt_key(row, key) is not None
        is_answer = key in _OTHER_ANSWER or key == "completion"
        return key if key in row and (is_answer or has_prompt) else None
    if not is_paired(row) or any(
        is_conversation(column) or _listed(column)
        for name, column in row.items()
        if name not in _PAIRED
    ):
        return None
    if not _has_both(row):
        return _completion_key(row)
    raise which_answer(_PREFERENCES)


def preference_pair(row: Json) -> tuple[str, str] | None:
    """The keys of the row's better and worse answers, if it has both."""
    return next((pair for pair in _PAIRS if all(_is_side(row.get(key)) for key in pair)), None)


def which_answer(pair: tuple[str, str]) -> DecodeError:
    error = FormatError(f"expected one conversation, found $.{pair[0]} and $.{pair[1]}", "$")
    return error._advise("choose one with key=")._of_kind("ambiguous_key")


def is_paired(row: Json) -> bool:
    if not _may_be_paired(row) or list_key_of(row) or _is_message(row):
        return False
    return _has_both(row) or (_completion_key(row) is not None and _is_side(row.get("prompt")))


def _completion_key(row: Json) -> str | None:
    """An application's state may have any object under `response`."""
    if _is_side(row.get("completion")):
        return "completion"
    response = row.get("response")
    return "response" if isinstance(response, str) or _listed(response) else None


def _is_message(row: Json) -> bool:
    return "role" in row and ("content" in row or "parts" in row)


def _has_both(row: Json) -> bool:
    return all(_is_side(row.get(name)) for name in _PREFERENCES)


def _is_side(column: Any) -> bool:
    return isinstance(column, str | list | dict)


def _prompt_key(row: Json, answer: str) -> str | None:
    return next(
        (key for key in _PROMPTS if key != answer and row.get(key) and _is_side(row[key])), None
    )


def _listed(column: Any) -> list[Any] | None:
    """The column as a list of messages that name their speakers, if it is one or has one."""
    if is_packed(column):
        try:
            column = unpacked(column, "")
        except DecodeError:
            return None
        if not isinstance(column, list):
            return None
    items = column if isinstance(column, list) else [column]
    first = items[0] if items else None
    return items if _speaker(first) else None


def read_pair(row: Json, answer: str, read: ReadColumn) -> Reading:
    """The prompt and then the answer, unless the answer has the prompt in it."""
    prompt = _prompt_key(row, answer)
    given = _listed(row[answer]) or row[answer]
    asked = None if prompt is None else _listed(row[prompt]) or row[prompt]
    if isinstance(given, str) and _OPENS_AS_DIALOGUE.match(given):
        given = _dialogue(given)
    elif isinstance(given, str) and isinstance(asked, str) and _is_open_dialogue(asked):
        given = _dialogue(asked + given)
        row, prompt = _without(row, prompt), None
    elif isinstance(given, str) and isinstance(asked, str) and _both_open_with(row, asked):
        given = given.removeprefix(asked)
    row = _without_other_answer(row, answer)
    if prompt is None or _repeats(given, asked):
        if isinstance(given, str):
            reason = "expected a prompt beside an answer that is text, found none"
            raise FormatError(reason, format_path((answer,)))
        reading = read(row | {answer: given}, answer)
    elif isinstance(asked, list) and isinstance(given, list):
        reading = _read_joined(row, (prompt, asked), (answer, given), read)
    else:
        reading = _read_apart(row, (prompt, asked), (answer, given), read)
    _add_earlier_turns(reading)
    _add_system_prompt(reading)
    return reading


def _without(row: Json, *keys: str | None) -> Json:
    return {key: column for key, column in row.items() if key not in keys}


def _without_other_answer(row: Json, answer: str) -> Json:
    """Drop the answer that was not chosen, and its copies, which a writer would put in the row."""
    other = row.get(_OTHER_ANSWER.get(answer, ""))
    if not _is_side(other):
        return row
    return {
        key: column
        for key, column in row.items()
        if key == answer
        or (key != _OTHER_ANSWER[answer] and not (_listed(column) and column == other))
    }


def _both_open_with(row: Json, prompt: str) -> bool:
    """Whether both answers start with the prompt. If only one does, it may just be an echo."""
    return all(get_as(row, key, str).startswith(prompt) for key in _PREFERENCES)


def _is_open_dialogue(text: str) -> bool:
    return bool(_OPENS_AS_DIALOGUE.match(text)) and text.rstrip().endswith("Assistant:")


def _dialogue(text: str) -> list[Json]:
    pieces = _SPEAKER.split(text)[1:]
    roles = ("user" if speaker == "Human" else "assistant" for speaker in pieces[::2])
    return [{"role": role, "content": body} for role, body in zip(roles, pieces[1::2], strict=True)]


def _speaker(message: Any) -> object:
    members = message if isinstance(message, dict) else {}
    return members.get("role", members.get("from"))


def _comparable(messages: list[Any]) -> list[Any]:
    """Each message's speaker and content, for comparing copies of it in two columns."""
    return [
        (_speaker(m), m.get("content") or m.get("value") or m.get("parts")) if _speaker(m) else m
        for m in messages
    ]


def _repeats(answer: Any, prompt: Any) -> bool:
    """Whether the answer holds the whole conversation, and so repeats the prompt."""
    speakers = map(_speaker, answer) if isinstance(answer, list) else ()
    opener = next((speaker for speaker in speakers if speaker not in _SYSTEM), None)
    if opener not in ("user", "human"):
        return False
    if not isinstance(prompt, list):
        return True
    given, asked = _comparable(answer), _comparable(prompt)
    # A column such as `messages` may have one of the answers in it too.
    if _speaker(prompt[-1]) in ("assistant", "gpt"):
        return given[:1] == asked[:1]
    return any(given[at : at + len(asked)] == asked for at in range(len(given)))


_Side = tuple[str, Any]


def _read_joined(row: Json, prompt: _Side, answer: _Side, read: ReadColumn) -> Reading:
    """Read the prompt and the answer as one list, since only one of them may show the format."""
    (prompt_key, asked), (key, given) = prompt, answer
    # An answer may repeat all of the prompt but its system message.
    first, second = _comparable(asked), _comparable(given)
    starts = (at for at in range(len(first)) if second[: len(first) - at] == first[at:])
    asked = asked[: next(starts, None)]
    try:
        return read(_without(row, prompt_key) | {key: asked + given}, key)
    except DecodeError as error:
        place = re.match(re.escape(format_path((key,))) + r"\[(\d+)\]", error.path or "")
        if place:
            at = int(place[1])
            steps = (prompt_key, at) if at < len(asked) else (key, at - len(asked))
            error.path = format_path(steps) + place.string[place.end() :]
        raise


def _read_apart(row: Json, prompt: _Side, answer: _Side, read: ReadColumn) -> Reading:
    (prompt_key, asked), (key, given) = prompt, answer
    others = _without(row, prompt_key, key)
    if prompt_key == "instruction" and isinstance(asked, str) and "input" in others:
        asked = "\n".join(filter(None, (asked, get_as(others, "input", str))))
        del others["input"]
    if not _is_side(given):
        raise mismatch("a string or messages", given, (key,))
    first, second = (
        _text_message(role, side) if isinstance(side, str) else read(others | {name: side}, name)
        for role, name, side in (("user", prompt_key, asked), ("assistant", key, given))
    )
    reading = second if isinstance(asked, str) else first
    messages = MessageList([*first.messages, *second.messages], reading.messages.metadata)
    if others and isinstance(asked, str) and isinstance(given, str):
        messages.metadata[DEFAULT_FORMAT] = others
    return Reading(messages, reading.format)


def _text_message(role: str, text: str) -> Reading:
    data = current_backend.encode_json([{"role": role, "content": text}])
    return Reading(read_stored(data, True), DEFAULT_FORMAT)


def _add_earlier_turns(reading: Reading) -> None:
    """As in ChatGLM's rows, which have pairs of a question and its answer under `history`."""
    messages = reading.messages
    parameters = get_as(messages.metadata, reading.format, dict)
    pairs = get_as(parameters, "history", list)
    if pairs and all(type(pair) is list and list(map(type, pair)) == [str, str] for pair in pairs):
        turns = (
            zip(("user", "assistant"), pair, strict=True) for pair in parameters.pop("history")
        )
        start = 1 if messages and messages[0].is_system else 0
        messages[start:start] = [
            _text_message(*text).messages[0] for turn in turns for text in turn
        ]
        if not parameters:
            del messages.metadata[reading.format]


def _add_system_prompt(reading: Reading) -> None:
    messages = reading.messages
    parameters = get_as(messages.metadata, reading.format, dict)
    if get_as(parameters, "system", str) and not (messages and messages[0].is_system):
        messages[:0] = _text_message("system", parameters.pop("system")).messages
        if not parameters:
            del messages.metadata[reading.format]


def is_packed(column: Any) -> bool:
    """Whether the column is JSON text, a list of JSON texts, or an object of parallel lists."""
    first = column[0] if isinstance(column, list) and column else column
    return _is_json_text(first) or _is_transposed(column)


def unpacked(column: Any, key: str) -> Any:
    """The column's messages as a plain list, if they are packed. See `is_packed`."""
    if not is_packed(column):
        return column
    if isinstance(column, str):
        return _parsed(column, (key,))
    if isinstance(column, list):
        return [_parsed(text, (key, index)) for index, text in enumerate(column)]
    return [
        {name: value for name, value in zip(column, values, strict=True) if value is not None}
        for values in zip(*column.values(), strict=True)
    ]


def _is_json_text(value: Any) -> bool:
    return isinstance(value, str) and _OPENS_AS_JSON.match(value) is not None


def _is_transposed(column: Any) -> bool:
    """Whether it is `{"role": [...], "content": [...]}`, as older `datasets` stored a list."""
    speakers = _speaker(column)
    return isinstance(speakers, list) and all(
        isinstance(values, list) and len(values) == len(speakers) for values in column.values()
    )


def _parsed(text: Any, path: tuple[str | int, ...]) -> Any:
    if not isinstance(text, str):
        raise mismatch("a message", text, path)
    try:
        return current_backend.decode_json(text_to_utf8(text))
    except DecodeError as error:
        kind = LimitError if isinstance(error, LimitError) else FormatError
        raise kind(f"{error.reason} in JSON text", format_path(path)) from None
