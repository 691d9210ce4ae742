"""Messages in LangGraph state: a serializer for checkpointers, and a reducer.

LangGraph's own serializer knows no `Message`, and takes a `MessageList` for a plain list.
"""

import copy
import dataclasses
import logging
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from chatcodec._extras import require
from chatcodec.codec.stored import as_messages, read_stored, write_stored
from chatcodec.history import MessageList
from chatcodec.message import AssistantMessage, Message, Part, Usage
from chatcodec.message.members import MessageMembers

if not TYPE_CHECKING:
    require("langgraph", "langgraph")

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send

__all__ = ["Serializer", "add_messages"]

_COLLECTIONS = (list, tuple, set, frozenset, deque)


def add_messages(left: Iterable[Message] | None, right: Message | Iterable[Message]) -> MessageList:
    """A reducer. A message replaces the one with its id, or is appended. Metadata is merged."""
    merged = MessageList(_messages_of(left), {**_metadata_of(left), **_metadata_of(right)})
    places = {message.id: index for index, message in enumerate(merged)}
    for message in _messages_of(right):
        if message.id in places:
            merged[places[message.id]] = message
        else:
            places[message.id] = len(merged)
            merged.append(message)
    return merged


class Serializer(JsonPlusSerializer):
    """LangGraph's serializer, with the same options, which also keeps chatcodec's objects whole.

    Give it to a checkpointer: `SqliteSaver(connection, serde=Serializer())`.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        vars(self).update(vars(self.with_msgpack_allowlist([Stored])))
        # LangGraph logs each unlisted type, but an allowlist of only ours would block all others.
        logging.getLogger(JsonPlusSerializer.__module__).addFilter(_is_about_another_type)

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        return super().dumps_typed(_packed(obj, set()))


class Stored:
    """Wraps one of our objects in a checkpoint. Saved checkpoints name this class and its keys.

    LangGraph saves `_asdict()` and later calls the class with it, which gives the object itself.
    """

    __slots__ = ("_fields",)
    _fields: dict[str, Any]

    def __new__(cls, kind: str, data: bytes) -> Any:
        if kind == "list":
            return read_stored(data, claimed=True)
        message = Message.from_json(data)
        if kind == "part":
            return message.parts[0]
        return message.usage if kind == "usage" else message

    @classmethod
    def wrap(cls, kind: str, data: bytes) -> "Stored":
        stored = object.__new__(cls)
        stored._fields = {"kind": kind, "data": data}
        return stored

    def _asdict(self) -> dict[str, Any]:
        return self._fields

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, tuple(self._fields.values())


def _is_about_another_type(record: logging.LogRecord) -> bool:
    is_ours = isinstance(record.args, tuple) and record.args[:2] == (__name__, Stored.__name__)
    return not (is_ours and "unregistered" in str(record.msg))


def _messages_of(update: object) -> list[Message]:
    """As for LangGraph's reducer, an update may be one message's dict."""
    if update is None:
        return []
    return as_messages(update)


def _metadata_of(messages: object) -> dict[str, Any]:
    return messages.metadata if isinstance(messages, MessageList) else {}


def _packed(value: Any, parents: set[int]) -> Any:
    """`value` with a `Stored` for each of our objects. What holds none is returned as it is."""
    if value is None or isinstance(value, str | bytes | int | float) or id(value) in parents:
        return value
    if isinstance(value, MessageList):
        return Stored.wrap("list", write_stored(value))
    if isinstance(value, MessageMembers):
        return Stored.wrap("message", value.to_json())
    # Inside a message, these are checked on the way back like anything else that is loaded.
    if isinstance(value, Part):
        return Stored.wrap("part", AssistantMessage(value, id="-").to_json())
    if isinstance(value, Usage):
        return Stored.wrap("usage", AssistantMessage(usage=value, id="-").to_json())

    parents.add(id(value))
    members = _members(value)
    packed = {key: _packed(member, parents) for key, member in members.items()}
    parents.remove(id(value))
    changed = {key: member for key, member in packed.items() if member is not members[key]}
    return _rebuilt(value, packed, changed) if changed else value


def _members(value: Any) -> dict[Any, Any]:
    """What LangGraph would save of a container or an object."""
    if isinstance(value, dict):
        return value
    if isinstance(value, _COLLECTIONS):
        return dict(enumerate(value))
    if isinstance(value, Send):
        return {"arg": value.arg}
    if isinstance(value, type):
        return {}
    if _is_model(value):
        return {**vars(value), **(value.model_extra or {})}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {}


def _rebuilt(value: Any, members: dict[Any, Any], changed: dict[Any, Any]) -> Any:
    if isinstance(value, dict):
        return members
    if isinstance(value, _COLLECTIONS):
        make = getattr(value, "_make", type(value))
        return make(members.values())
    clone = copy.copy(value)
    if _is_model(value):
        # A model is saved as its dump, in which messages would be plain data: not always savable.
        saved = {key: member for key, member in changed.items() if not _is_excluded(value, key)}
        dump = value.model_dump(exclude=set(changed)) | saved
        changed = {"model_dump": lambda: dump}
    for name, member in changed.items():
        object.__setattr__(clone, name, member)
    return clone


def _is_model(value: object) -> bool:
    return hasattr(value, "model_dump") and hasattr(value, "model_extra")


def _is_excluded(model: Any, name: str) -> bool:
    return bool(getattr(type(model).model_fields.get(name), "exclude", False))
