"""Turns whatever is given as messages into messages: dicts and SDK objects are read."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any, TypeAlias

from chatcodec._backend import current_backend
from chatcodec.message import Message
from chatcodec.message.dicts import Unparsed, dict_codec
from chatcodec.message.members import MessageMembers
from chatcodec.message.values import wrong_type

MessageLike: TypeAlias = Message | Unparsed


def messages_in(given: Any) -> list[Message]:
    """The messages in an iterable, or in one item. A list of messages is returned as it is."""
    if not isinstance(given, list):
        if isinstance(given, MessageMembers | Mapping) or hasattr(given, "model_dump"):
            return messages_of_item(given)
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            raise wrong_type("a list of messages", given, "$")
        given = list(given)
    if current_backend.are_messages(given):
        return given  # type: ignore[no-any-return]
    messages: list[Any] = []
    start = 0
    for is_message, group in groupby(given, lambda item: isinstance(item, MessageMembers)):
        run = list(group)
        messages += run if is_message else dict_codec().read_items(run, start)
        start += len(run)
    return messages


def messages_of_item(item: Any) -> list[Message]:
    return [item] if isinstance(item, MessageMembers) else dict_codec().read_item(item)  # type: ignore[list-item]
