"""Decoded JSON to messages: finds the list, detects its format, reads it."""

import re
from contextlib import suppress
from typing import Any

from chatcodec._twin import BACKEND, current_twin
from chatcodec.codec.direct import CHAT, Reading, read_provider
from chatcodec.codec.rows import answer_key, is_packed, is_paired, read_pair, unpacked
from chatcodec.codec.stored import read_stored
from chatcodec.errors import DecodeError, EncodeError, FormatError, LimitError, format_path
from chatcodec.formats.interface import CERTAIN, NO, POSSIBLE, Conversation, Format, Json
from chatcodec.formats.logs.openings import log_among
from chatcodec.formats.recognition import (
    OTEL_ATTRIBUTES,
    has_template_calls,
    is_answered,
    is_in_doubt,
    recognised,
)
from chatcodec.formats.shared.building import built
from chatcodec.formats.shared.marks import LIST_KEYS, Marks, list_key_of
from chatcodec.formats.shared.nodes import mismatch
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.streaming import provider_error
from chatcodec.formats.table import check_format, foreign_formats, format_named
from chatcodec.history import MessageList
from chatcodec.vocabulary import AI_SDK_KEYS, FORMATS, PROVIDERS, STORED

# An empty array could be anything, so only its key can show that it is the conversation.
_NAMES_A_LIST = re.compile("history|messages|conversation", re.IGNORECASE)
_KEYS_OF_PLAIN_CHAT = frozenset(("role", "content", "name", "reasoning_content"))


def read_document(
    value: Any, format: str, key: str | None = None, stored_error: DecodeError | None = None
) -> Reading:
    """Read decoded JSON. `stored_error` is what the stored format's reader said of its bytes."""
    check_format(format)
    if not isinstance(value, list | dict):
        raise stored_error or mismatch("an array or an object", value, ())
    if isinstance(value, dict) and (answer := answer_key(value, key, _has_conversation)):
        return read_pair(value, answer, lambda row, column: _read_state(row, column, format))
    if key is None:
        key = _find_key(value)
    elif isinstance(value, list) and _is_data_set(value):
        raise _found_data_set()
    elif not isinstance(value, dict):
        raise mismatch(f"an object with the key {key!r}", value, ())
    elif key not in value:
        raise FormatError("expected a list of messages, found nothing", format_path((key,)))
    if key is not None and key != list_key_of(value):
        return _read_state(value, key, format)
    try:
        return _read(value, format, stored_error)
    except DecodeError as error:
        if isinstance(error, LimitError):
            raise
        if isinstance(value, list) and _is_data_set(value):
            raise _found_data_set() from None
        if isinstance(value, dict) and (column := _column_apart(value)):
            return _read_state(value, column, format)
        if has_template_calls(marks := Marks(value)) and format == "auto":
            return _read_as(format_named("huggingface"), value)
        if _best(marks)[1]:
            raise
        # Data sets also keep other formats' messages under ShareGPT's key.
        is_borrowed = marks.list_key == "conversations" and format != "sharegpt"
        if is_borrowed and isinstance(value, dict):
            return _read_state(value, "conversations", format)
        raise


def _found_data_set() -> DecodeError:
    error = FormatError("expected one conversation, found a data set of them", "$[0]")
    return error._advise("read it with chatcodec.iter_conversations()")._of_kind("data_set")


def _column_apart(row: Json) -> str | None:
    """In a row that could not be read whole: a packed column, or one among misleading keys."""
    is_message = "role" in row and "content" in row
    keys = [key for key in row if not is_message and _is_column_apart(row, key)]
    if len(keys) > 1:
        raise _ambiguous(keys) from None
    return keys[0] if keys else None


def _is_column_apart(row: Json, key: str) -> bool:
    column = row[key]
    if is_packed(column):
        is_named = key in LIST_KEYS and key != "input"
        with suppress(DecodeError):
            return _could_be_conversation(found := unpacked(column, key)) or (
                is_named and not found
            )
        return is_named
    # A column may be named as a reply's or a message's key is.
    is_misleading = "role" in row or ("choices" in row and not objects_in(row["choices"]))
    return is_misleading and key in LIST_KEYS and _could_be_conversation(column)


def build(conversation: Conversation, format: str) -> MessageList:
    """The messages for a reader's stored dicts."""
    messages = built(conversation.messages)
    beside = {format: conversation.beside} if conversation.beside else {}
    if beside or conversation.metadata:
        messages.metadata = conversation.metadata | beside
    return messages


def _read_state(state: Json, key: str, format: str) -> Reading:
    """Read the conversation under one key of an application's state."""
    others = {name: item for name, item in state.items() if name != key}
    held = unpacked(state[key], key)
    try:
        reading = read_document(held, format)
        if reading.format == "huggingface" and isinstance(held, list):
            # Its images may be in another column.
            reading = _read_as(format_named(reading.format), others | {"messages": held})
            others = {name: item for name, item in others.items() if name == "messages"}
    except DecodeError as error:
        raise error._under(format_path((key,))) from None
    if reading.format == STORED and format == "auto" and _is_plain_chat(Marks(held)):
        reading = reading._replace(format=CHAT)
    _keep_beside(reading, others)
    return reading


def _keep_beside(reading: Reading, beside: Json) -> None:
    if beside:
        metadata = reading.messages.metadata
        earlier = metadata.get(reading.format)
        metadata[reading.format] = beside | (earlier if isinstance(earlier, dict) else {})


def _find_key(value: list[Any] | Json) -> str | None:
    """The only key that could hold the conversation, in an object that is no format's own."""
    if isinstance(value, list) or list_key_of(value) or "role" in value:
        return None
    marks = Marks(value)
    if (_scored(marks) if is_in_doubt(marks) else _best(marks))[1]:
        return None
    if is_answered(value) and recognised(marks):
        value = {key: item for key, item in value.items() if not _is_alpacas(key, item)}
    keys = [key for key, item in value.items() if _could_be_conversation(item)]
    keys = keys or [key for key, item in value.items() if item == [] and _NAMES_A_LIST.search(key)]
    keys = keys or [key for key, item in value.items() if _leads_to_conversation(item)]
    if len(keys) > 1:
        raise _ambiguous(keys)
    return keys[0] if keys else None


def _is_alpacas(key: str, column: Any) -> bool:
    """Whether a column beside an instruction and its answer can only be what came before them."""
    turns = objects_in(column)
    is_plain = all("role" in turn and isinstance(turn.get("content"), str) for turn in turns)
    return column == [] or (key == "history" and isinstance(column, list) and is_plain)


def _ambiguous(keys: list[str]) -> DecodeError:
    error = FormatError(f"expected one list of messages, found {_listed(keys)}", "$")
    return error._advise("choose one with key=")._of_kind("ambiguous_key")


def _could_be_conversation(value: Any) -> bool:
    if isinstance(value, dict) and not OTEL_ATTRIBUTES.isdisjoint(value):
        return True
    if not isinstance(value, list) and not (isinstance(value, dict) and list_key_of(value)):
        return False
    marks = Marks(value)
    if marks.has("role"):
        return marks.has("content", "parts", "tool_calls", "tools")
    return bool(marks.messages and _best(marks)[1])


def _has_conversation(value: Any) -> bool:
    return _could_be_conversation(value) or _leads_to_conversation(value)


def _leads_to_conversation(value: Any, depth: int = 3) -> bool:
    if not depth or not isinstance(value, dict):
        return False
    return ("role" not in value and any(map(_could_be_conversation, value.values()))) or any(
        _leads_to_conversation(item, depth - 1) for item in value.values()
    )


def _is_data_set(rows: list[Any]) -> bool:
    # A log's lines hold all sorts of things, and an export of one conversation is read as that.
    return bool(rows) and _holds_conversation(rows[0]) and not log_among(Marks(rows).messages)


def _holds_conversation(row: Any) -> bool:
    if not isinstance(row, dict):
        return _could_be_conversation(row)
    if list_key_of(row) or isinstance(row.get("mapping"), dict):
        return True
    if "role" in row:
        return "content" not in row and any(_is_column_apart(row, key) for key in row)
    if is_paired(row) or recognised(Marks(row)):
        return True
    is_message = bool(_best(Marks([row]))[1])
    return not is_message and any(
        _could_be_conversation(row[key]) or _is_column_apart(row, key) for key in row
    )


def _read(value: Any, format: str, stored_error: DecodeError | None) -> Reading:
    if format == STORED:
        return _read_stored(value, True, stored_error)
    if format != "auto":
        return _read_as(format_named(format), value)

    has_beside = isinstance(value, dict) and bool(list_key_of(value) and _beside_stored(value))
    if not has_beside and stored_error is None:
        try:
            return _read_stored(value, False, None)
        except DecodeError as error:
            stored_error = error
    marks = Marks(value)
    if is_in_doubt(marks) and (reading := _read_by_score(marks)):
        return reading
    score, formats = _best(marks)
    if score > POSSIBLE:
        return _read_tied(formats, value)
    if marks.has(*AI_SDK_KEYS) and all("id" in message for message in marks.messages):
        with suppress(DecodeError):
            return _read_stored(value, True, None)
    if has_beside and marks.list_key == "messages":
        try:
            return _read_stored(value, False, stored_error, _is_plain_chat(marks))
        except DecodeError as error:
            stored_error = error
    if stored_error is not None and not isinstance(stored_error, FormatError):
        raise stored_error
    if not formats and "error" in marks.keys and value["error"]:
        raise provider_error("the provider", value["error"])
    if not formats:
        raise _unrecognised(stored_error)
    return _read_tied(formats[:1] if formats[0].name == CHAT else formats, value)


def _best(marks: Marks) -> tuple[int, list[Format]]:
    if name := recognised(marks):
        return CERTAIN, [format_named(name)]
    return _scored(marks)


def _scored(marks: Marks) -> tuple[int, list[Format]]:
    scores = [(format.score(marks), format) for format in foreign_formats()]
    best = max(score for score, _ in scores)
    return best, [format for score, format in scores if score == best != NO]


def _read_by_score(marks: Marks) -> Reading | None:
    """An answered instruction may have columns named `input`, `model` or `choices`."""
    is_row = is_answered(marks.value)
    formats = [it for it in _scored(marks)[1] if not (is_row and it.name == "openai-responses")]
    with suppress(FormatError):
        if formats and ((reading := _read_tied(formats, marks.value)).messages or not is_row):
            return reading
    return None


def _read_as(format: Format, value: Any) -> Reading:
    if format.name in PROVIDERS and BACKEND == "rust":
        with suppress(EncodeError):
            if reading := read_provider(current_twin.encode_json(value), format.name):
                return reading
    conversation = format.read(value)
    return Reading(build(conversation, format.name), format.name, conversation.is_reply)


def _read_tied(formats: list[Format], value: Any) -> Reading:
    """Formats that score alike must also read alike."""
    if len(formats) == 1:
        return _read_as(formats[0], value)
    try:
        first, *others = [_read_as(format, value) for format in formats]
        if all(other.messages == first.messages for other in others):
            return first
    except FormatError:
        pass
    names = " and ".join(format.name for format in formats)
    error = FormatError(f"expected one format, found marks of {names}", "$")
    raise error._advise("choose one with format=")


def _unrecognised(stored_error: DecodeError | None) -> FormatError:
    reason = f"expected one of the formats {', '.join(FORMATS)}, found none of them"
    error = FormatError(reason, "$")
    if stored_error is not None:
        error = FormatError(reason, stored_error.path, stored_error.offset, stored_error.line)
    return error._advise("name one with format= to learn what does not fit")


def _is_plain_chat(marks: Marks) -> bool:
    """Whether the stored format and OpenAI chat read these messages alike."""
    return marks.message_keys <= _KEYS_OF_PLAIN_CHAT and not marks.has_stored_marks


def _beside_stored(envelope: Json) -> Json:
    beside = {key: item for key, item in envelope.items() if key != "messages"}
    if isinstance(beside.get("metadata"), dict | None):
        beside.pop("metadata", None)
    return beside


def _read_stored(
    value: Any, claimed: bool, stored_error: DecodeError | None, is_chat: bool = False
) -> Reading:
    beside: Json = {}
    if isinstance(value, dict) and list_key_of(value) == "messages":
        beside = _beside_stored(value)
        metadata = None if "metadata" in beside else value.get("metadata")
        if is_chat and metadata:
            beside, metadata = beside | {"metadata": metadata}, None
        value = {"messages": value["messages"], "metadata": metadata}
    try:
        messages = read_stored(current_twin.encode_json(value), claimed)
    except DecodeError as error:
        # Only the error from the caller's own bytes has a true offset.
        if stored_error is not None and stored_error.path == error.path:
            raise stored_error from None
        error.offset = error.line = None
        raise
    reading = Reading(messages, CHAT if is_chat else STORED)
    _keep_beside(reading, beside)
    return reading


def _listed(keys: list[str]) -> str:
    return " and ".join(format_path((key,)) for key in keys)
