"""Reads decoded JSON in Python: finds the messages, detects their format, and calls its reader.

Top-level keys other than the messages, such as `model`, are "parameters". They are kept in
`MessageList.metadata[format]`, so that the same format can write them back.
"""

from contextlib import suppress
from typing import Any

from chatcodec._backend import BACKEND, current_backend
from chatcodec.codec.answers import read_answered
from chatcodec.codec.locating import (
    find_key,
    has_conversation,
    hidden_column,
    is_data_set,
    is_shared_key,
)
from chatcodec.codec.read import Reading, read
from chatcodec.codec.rows import answer_key, read_pair, unpacked
from chatcodec.codec.stored import read_stored
from chatcodec.codec.wrappers import read_wrapped
from chatcodec.declarations import DECLARATIONS, DEFAULT_FORMAT, PROVIDERS
from chatcodec.errors import DecodeError, EncodeError, FormatError, LimitError, format_path
from chatcodec.formats.detection import Confidence, Signature, detect, list_key_of
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.building import build_messages
from chatcodec.formats.shared.nodes import mismatch
from chatcodec.formats.streaming import provider_error
from chatcodec.formats.table import check_format, format_named
from chatcodec.formats.unread import refuse_unread
from chatcodec.history import MessageList
from chatcodec.vocabulary import AI_SDK_KEYS, STORED

# Messages with only these keys are valid in both the stored format and the default one.
_PLAIN_KEYS = frozenset(("role", "content", "name", "reasoning_content"))


def read_value(
    value: Any, format: str, key: str | None = None, stored_error: DecodeError | None = None
) -> Reading:
    """Read a conversation, from under `key` if that is given.

    `stored_error` is the error from reading the value's bytes as the stored format, if the caller
    tried that. It saves a second try, and has the true offset.
    """
    check_format(format)
    if not isinstance(value, list | dict):
        raise stored_error or mismatch("an array or an object", value, ())
    if format == "auto" and key is None:
        refuse_unread(value)
    if (
        isinstance(value, dict)
        and key is None
        and (call := read_wrapped(value, format, read_value))
    ):
        return call
    if isinstance(value, dict) and (answered := read_answered(value, format, key, read_value)):
        return answered
    # A data set's row may have its prompt and its answer in two columns.
    if isinstance(value, dict) and (answer := answer_key(value, key, has_conversation)):
        return read_pair(value, answer, lambda row, column: _read_under(row, column, format))
    if key is None:
        key = find_key(value)
    elif isinstance(value, list) and is_data_set(value):
        raise _found_data_set()
    elif not isinstance(value, dict):
        raise mismatch(f"an object with the key {key!r}", value, ())
    elif key not in value:
        raise FormatError("expected a list of messages, found nothing", format_path((key,)))
    if key is not None and key != list_key_of(value):
        return _read_under(value, key, format)
    try:
        if format == "auto":
            return _read_detected(value, stored_error)
        if format == STORED:
            return _read_stored(value, True, stored_error)
        return _read_as(format, value)
    except DecodeError as error:
        if isinstance(error, LimitError):
            raise
        # The value may be a data set, or a row with the conversation in one column.
        if isinstance(value, list) and is_data_set(value):
            raise _found_data_set() from None
        if isinstance(value, dict) and (key := _key_to_try(value, format)):
            return _read_under(value, key, format)
        raise


def build(conversation: Conversation, format: str) -> MessageList:
    """A `MessageList` of what a reader found, with the parameters in its metadata."""
    messages = build_messages(conversation.messages)
    parameters = {format: conversation.parameters} if conversation.parameters else {}
    if parameters or conversation.metadata:
        messages.metadata = conversation.metadata | parameters
    return messages


def _found_data_set() -> DecodeError:
    error = FormatError("expected one conversation, found a data set of them", "$[0]")
    return error._advise("read it with chatcodec.iter_conversations()")._of_kind("data_set")


def _key_to_try(row: Json, format: str) -> str | None:
    """The key that may still hold a conversation in an object that failed to read."""
    if column := hidden_column(row):
        return column
    key = list_key_of(row)
    return key if is_shared_key(key, format) and not detect(Signature(row)).formats else None


def _read_under(state: Json, key: str, format: str) -> Reading:
    """Read the conversation under one key of an application's state, or in one column of a row."""
    others = {name: item for name, item in state.items() if name != key}
    column = unpacked(state[key], key)
    try:
        reading = read_value(column, format)
        declared = DECLARATIONS.get(reading.format)
        if declared and declared.rows.reads_other_columns and isinstance(column, list):
            # Read again with the whole row, since another column may hold the images.
            reading = _read_as(reading.format, others | {declared.items.key: column})
            others = {name: item for name, item in others.items() if name == declared.items.key}
    except DecodeError as error:
        raise error._under(format_path((key,))) from None
    if reading.format == STORED and format == "auto" and _is_plain(Signature(column)):
        reading = reading._replace(format=DEFAULT_FORMAT)
    _keep_parameters(reading, others)
    return reading


def _keep_parameters(reading: Reading, parameters: Json) -> None:
    """Add parameters to the metadata. Those that the reader found win."""
    if parameters:
        metadata = reading.messages.metadata
        earlier = metadata.get(reading.format)
        metadata[reading.format] = parameters | (earlier if isinstance(earlier, dict) else {})


def _read_detected(value: Any, stored_error: DecodeError | None) -> Reading:
    """Detect the format and read the value.

    The order is: the stored format, if the value has no other top-level keys; a format that the
    value points to; `_read_unmarked`; a fallback format, if those fail or find no message.
    """
    has_parameters = isinstance(value, dict) and bool(list_key_of(value) and _unstored_keys(value))
    if not has_parameters and stored_error is None:
        try:
            return _read_stored(value, False, None)
        except DecodeError as error:
            stored_error = error
    signature = Signature(value)
    confidence, formats, fallback = detect(signature)
    try:
        if confidence > Confidence.POSSIBLE:
            reading = _read_tied(formats, value)
        else:
            reading = _read_unmarked(value, signature, formats, has_parameters, stored_error)
    except DecodeError as error:
        if fallback is None or isinstance(error, LimitError):
            raise
    else:
        if reading.messages or fallback is None:
            return reading
    return _read_as(fallback, value)


def _read_unmarked(
    value: Any,
    signature: Signature,
    possible: list[str],
    has_parameters: bool,
    stored_error: DecodeError | None,
) -> Reading:
    """Read a value that points to no format: as the stored one, else as the first `possible`."""
    messages = signature.message
    # An earlier version could store these keys, so with ids the messages may still be ours.
    if not AI_SDK_KEYS.isdisjoint(messages.keys) and all("id" in it for it in messages.values):
        with suppress(DecodeError):
            return _read_stored(value, True, None)
    if has_parameters and list_key_of(value) == "messages":
        try:
            return _read_stored(value, False, stored_error, _is_plain(signature))
        except DecodeError as error:
            stored_error = error
    if stored_error is not None and not isinstance(stored_error, FormatError):
        raise stored_error
    if possible:
        return _read_as(possible[0], value)
    if isinstance(value, dict) and value.get("error"):
        raise provider_error("the provider", value["error"])
    raise _unrecognised(stored_error)


def _read_as(format: str, value: Any) -> Reading:
    def in_python(_: object) -> Reading:
        conversation = format_named(format).read(value)
        return Reading(build(conversation, format), format, conversation.is_reply)

    # Encoding the value again for Rust is far quicker than running the Python reader.
    if format in PROVIDERS and BACKEND == "rust":
        with suppress(EncodeError):
            return read(current_backend.encode_json(value), format, None, in_python)
    return in_python(None)


def _read_tied(formats: list[str], value: Any) -> Reading:
    """Read with each of the equally likely formats. They must all give the same messages."""
    if len(formats) == 1:
        return _read_as(formats[0], value)
    with suppress(FormatError):
        first, *others = [_read_as(format, value) for format in formats]
        if all(other.messages == first.messages for other in others):
            return first
    error = FormatError(f"expected one format, found marks of {' and '.join(formats)}", "$")
    raise error._advise("choose one with format=")


def _unrecognised(stored_error: DecodeError | None) -> FormatError:
    reason = "expected a conversation, found JSON in no format that chatcodec knows"
    error = FormatError(reason, "$")
    if stored_error is not None:
        error = FormatError(reason, stored_error.path, stored_error.offset, stored_error.line)
    return error._advise("name one with format= to learn what does not fit")


def _is_plain(signature: Signature) -> bool:
    """Whether the stored format and the default one read these messages alike."""
    return signature.message.keys <= _PLAIN_KEYS and not signature.meets(STORED, "@stored")


def _unstored_keys(envelope: Json) -> Json:
    """The top-level keys other than `messages` and an object under `metadata`."""
    parameters = {key: item for key, item in envelope.items() if key != "messages"}
    if isinstance(parameters.get("metadata"), dict | None):
        parameters.pop("metadata", None)
    return parameters


def _read_stored(
    value: Any, claimed: bool, stored_error: DecodeError | None, is_plain: bool = False
) -> Reading:
    """Read as the stored format. `claimed` accepts unknown keys on messages with no id.

    With `is_plain`, the result counts as the default format, where `metadata` is a parameter.
    """
    parameters: Json = {}
    if isinstance(value, dict) and list_key_of(value) == "messages":
        parameters = _unstored_keys(value)
        metadata = None if "metadata" in parameters else value.get("metadata")
        if is_plain and metadata:
            parameters, metadata = parameters | {"metadata": metadata}, None
        value = {"messages": value["messages"], "metadata": metadata}
    try:
        messages = read_stored(current_backend.encode_json(value), claimed)
    except DecodeError as error:
        # This error's offset is in re-encoded bytes. Only `stored_error` has the true one.
        if stored_error is not None and stored_error.path == error.path:
            raise stored_error from None
        error.offset = error.line = None
        raise
    reading = Reading(messages, DEFAULT_FORMAT if is_plain else STORED)
    _keep_parameters(reading, parameters)
    return reading
