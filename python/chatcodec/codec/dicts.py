"""Dicts and SDK objects to messages and back, for the methods of `Message` and `MessageList`."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import groupby
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.codec.bare_lists import bare_list
from chatcodec.codec.parse import read_object
from chatcodec.codec.read import Reading
from chatcodec.codec.render import render
from chatcodec.codec.sdk_objects import is_sdk_object
from chatcodec.codec.tool_specs import definition_of
from chatcodec.declarations import DEFAULT_FORMAT
from chatcodec.errors import BuildFormatError, BuildLimitError, DecodeError, LimitError
from chatcodec.formats.detection import list_key_of
from chatcodec.formats.interface import Json
from chatcodec.formats.streaming import StreamError
from chatcodec.formats.table import format_named
from chatcodec.message import Message, Raw
from chatcodec.message.values import wrong_type


def read_item(item: object) -> list[Message]:
    """The messages in one message or reply. Some formats keep several in one."""
    return _read_alone(item, "$").messages


def read_items(items: list[Any], start: int) -> list[Message]:
    """Read neighbours together, since they may be parts of one reply, or show their format.

    `start` is the index of the first, for errors.
    """
    if len(items) > 1 and (whole := _read_together(items)) is not None:
        return whole
    readings = [_read_alone(item, f"$[{index}]") for index, item in enumerate(items, start)]
    messages: list[Message] = []
    for _, group in groupby(zip(items, readings, strict=True), lambda pair: pair[1].format):
        alike, alone = zip(*group, strict=True)
        joined = _read_together(list(alike)) if 1 < len(alike) < len(items) else None
        messages += joined or [message for reading in alone for message in reading.messages]
    return messages


def _read_together(items: list[Any]) -> list[Message] | None:
    """`None` if an item is bad, or the items are in several formats."""
    try:
        whole = read_object(items, "auto")
        for item in {_shape(item): item for item in items}.values():
            alone = read_object(item, "auto")
            if not alone.is_reply and isinstance(item, dict) and list_key_of(item):
                return None
            if alone.format != whole.format:
                among_others = read_object([item], whole.format).messages
                if _known_parts(alone.messages) > _known_parts(among_others):
                    return None
    except DecodeError:
        return None
    return whole.messages


def _shape(item: object) -> Hashable:
    """Equal for items that have the same keys, and so are in the same format."""
    if not isinstance(item, dict):
        return type(item).__qualname__
    content = item.get("content")
    if not isinstance(content, list):
        return tuple(item)
    return (*item, frozenset(tuple(part) for part in content if isinstance(part, dict)))


def _known_parts(messages: Iterable[Message]) -> int:
    return sum(not isinstance(part, Raw) for message in messages for part in message.parts)


def _read_alone(item: object, path: str) -> Reading:
    if not isinstance(item, Mapping) and not is_sdk_object(item):
        raise wrong_type("a message", item, path)
    try:
        reading = read_object(item, "auto")
    except StreamError:
        raise
    except DecodeError as error:
        kind = BuildLimitError if isinstance(error, LimitError) else BuildFormatError
        # Some readers count a lone message as the first of a list.
        inner = (error.path or "$").replace("$[0]", "$", 1)
        raise kind(error.reason, inner)._under(path)._advise(error._advice) from None
    has_list = isinstance(item, Mapping) and list_key_of(dict(item))
    if not reading.is_reply and (has_list or reading.messages.metadata or not reading.messages):
        refusal = BuildFormatError("expected a message, found a request or a conversation", path)
        raise refusal._advise("read it with chatcodec.parse()")
    return reading


def as_dict(message: Message) -> Json:
    """One message by itself, in the default format."""
    return format_named(DEFAULT_FORMAT).write_message(message)


def to_dicts(messages: Iterable[Message], format: str | None, /, **options: Any) -> list[Any]:
    format = DEFAULT_FORMAT if format is None else format
    return bare_list(render(messages, format, **options), format)


def tool_texts(tools: Any) -> list[str]:
    """The JSON of each tool's definition, for counting its tokens."""
    if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable):
        raise wrong_type("a list of tools", tools, "$.tools")
    definitions = (definition_of(tool, f"$.tools[{index}]") for index, tool in enumerate(tools))
    return [current_backend.encode_json(definition).decode() for definition in definitions]
