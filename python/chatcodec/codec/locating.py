"""Finds the conversation inside other JSON, such as an application's state or a data set's row."""

import re
from contextlib import suppress
from typing import Any

from chatcodec.codec.rows import is_packed, is_paired, unpacked
from chatcodec.codec.wrappers import wrapper_of
from chatcodec.declarations import CONVERSATION_SHARES, DECLARATIONS, LIST_KEYS, LOGS, ROW_OBJECTS
from chatcodec.errors import DecodeError, FormatError, format_path
from chatcodec.formats.detection import Confidence, Signature, detect, list_key_of
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.table import format_named

# An empty array could be anything, so only its key can show that it is the conversation.
_NAMES_A_LIST = re.compile("history|messages|conversation", re.IGNORECASE)


def find_key(value: list[Any] | Json) -> str | None:
    """The one key that could hold the conversation, if the object itself is in no known format."""
    if isinstance(value, list) or list_key_of(value) or "role" in value:
        return None
    found = detect(Signature(value))
    if found.formats:
        return None
    if found.fallback is not None:
        own = format_named(found.fallback).own_lists(value)
        value = {key: item for key, item in value.items() if key not in own}
    keys = [key for key, item in value.items() if _could_be_conversation(item)]
    keys = keys or [key for key, item in value.items() if item == [] and _NAMES_A_LIST.search(key)]
    return _only(keys or [key for key, item in value.items() if _leads_to_conversation(item)])


def hidden_column(row: Json) -> str | None:
    """In a row that failed to read, the column with a conversation that detection missed."""
    if "role" in row and "content" in row:
        return None
    return _only([key for key in row if _is_hidden(row, key)])


def has_conversation(value: Any) -> bool:
    return _could_be_conversation(value) or _leads_to_conversation(value)


def is_data_set(rows: list[Any]) -> bool:
    # A log's lines can look like rows, and an export with one conversation is not a data set.
    return bool(rows) and _is_row(rows[0]) and set(LOGS).isdisjoint(detect(Signature(rows)).formats)


def is_shared_key(key: str | None, format: str) -> bool:
    """Whether `key` is another format's list key, which data sets use for any messages."""
    owners = [it for it in DECLARATIONS.values() if it.items.key == key]
    return any(it.rows.shares_list_key and it.name != format for it in owners)


def _only(keys: list[str]) -> str | None:
    if len(keys) > 1:
        listed = " and ".join(format_path((key,)) for key in keys)
        error = FormatError(f"expected one list of messages, found {listed}", "$")
        raise error._advise("choose one with key=")._of_kind("ambiguous_key") from None
    return keys[0] if keys else None


def _is_hidden(row: Json, key: str) -> bool:
    """Whether the column has messages as JSON text, or other keys misled detection."""
    column = row[key]
    if is_packed(column):
        is_named = key in LIST_KEYS and key != "input"
        with suppress(DecodeError):
            found = unpacked(column, key)
            return _could_be_conversation(found) or (is_named and not found)
        return is_named
    # A column named `role` or `choices` makes a row look like a message or a reply.
    is_misleading = "role" in row or ("choices" in row and not objects_in(row["choices"]))
    return is_misleading and key in LIST_KEYS and _could_be_conversation(column)


def _could_be_conversation(value: Any) -> bool:
    if isinstance(value, dict) and not CONVERSATION_SHARES.isdisjoint(value):
        return True
    if not isinstance(value, list) and not (isinstance(value, dict) and list_key_of(value)):
        return False
    signature = Signature(value)
    if "role" in (keys := signature.message.keys):
        return not keys.isdisjoint(("content", "parts", "tool_calls", "tools"))
    return bool(signature.message.values and detect(signature).formats)


def _leads_to_conversation(value: Any, depth: int = 3) -> bool:
    if not depth or not isinstance(value, dict):
        return False
    return ("role" not in value and any(map(_could_be_conversation, value.values()))) or any(
        _leads_to_conversation(item, depth - 1) for item in value.values()
    )


def _is_row(row: Any) -> bool:
    """Whether the first item of an array holds a conversation, and is not a message of one."""
    if not isinstance(row, dict):
        return _could_be_conversation(row)
    if (
        list_key_of(row)
        or wrapper_of(row)
        or any(isinstance(row.get(key), dict) for key in ROW_OBJECTS)
    ):
        return True
    if "role" in row:
        return "content" not in row and any(_is_hidden(row, key) for key in row)
    found = detect(Signature(row))
    if is_paired(row) or found.fallback or found.confidence == Confidence.DECISIVE:
        return True
    is_message = bool(detect(Signature([row])).formats)
    return not is_message and any(
        _could_be_conversation(row[key]) or _is_hidden(row, key) for key in row
    )
