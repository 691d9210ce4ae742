"""A `MessageList` as a pydantic field. Only pydantic's own calls import this module."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic_core import PydanticSerializationUnexpectedValue, core_schema

from chatcodec._backend import backend
from chatcodec.errors import DecodeError, EncodeError
from chatcodec.message import Message
from chatcodec.message.members import MessageMembers
from chatcodec.message.pydantic_field import Select, serializer, validation_error
from chatcodec.message.values import checked_mapping, freeze, wrong_type


def list_core_schema(cls: type[Any], handler: Any) -> core_schema.CoreSchema:
    """Takes and gives what the stored format has: an array, or an envelope with metadata."""

    def validate(value: object, validate_items: Callable[[object], list[Message]]) -> object:
        try:
            items, metadata = _opened(value)
        except (DecodeError, EncodeError) as error:
            raise validation_error(error, value) from None
        return cls(validate_items(items), metadata)

    return core_schema.no_info_wrap_validator_function(
        validate,
        core_schema.list_schema(handler.generate_schema(Message)),
        serialization=serializer(_serialize),
    )


def list_json_schema(array: dict[str, Any]) -> dict[str, Any]:
    envelope = {
        "type": "object",
        "properties": {"messages": array, "metadata": {"type": "object"}},
        "required": ["messages"],
        "additionalProperties": False,
    }
    return {"anyOf": [array, envelope]}


def _opened(value: object) -> tuple[list[object], dict[str, Any]]:
    """The items and the metadata."""
    items, metadata, path = value, getattr(value, "metadata", None), "$"
    if isinstance(value, Mapping) and "messages" in value:
        if not value.keys() <= {"messages", "metadata"}:
            raise DecodeError("expected no keys but messages and metadata", "$")
        items, metadata, path = value["messages"], value.get("metadata"), "$.messages"
    if not isinstance(items, list | tuple):
        raise wrong_type("a list of messages", items, path)
    return list(items), _plain(checked_mapping(metadata, "$.metadata"))


def _serialize(value: object, select: Select) -> object:
    if not isinstance(value, list) or not all(isinstance(m, MessageMembers) for m in value):
        raise PydanticSerializationUnexpectedValue("expected a list of messages")
    messages = select([message.to_dict() for message in value])
    metadata = getattr(value, "metadata", None)
    return {"messages": messages, "metadata": _plain(metadata)} if metadata else messages


def _plain(metadata: Mapping[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = backend.decode_json(freeze(metadata, "$.metadata"))
    return plain
