"""A message as a pydantic field. Only pydantic's own calls import this module."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, cast

from pydantic_core import (
    PydanticCustomError,
    PydanticSerializationUnexpectedValue,
    ValidationError,
    core_schema,
)

from chatcodec.errors import DecodeError, EncodeError, FormatError
from chatcodec.message.values import wrong_type
from chatcodec.message.views import MessageViews

Select: TypeAlias = Callable[[Any], Any]

_PATH_STEP = re.compile(r'\[(\d+)\]|\["((?:[^"\\]|\\.)*)"\]|\.([^.\[]+)')


def message_core_schema(cls: type[Any]) -> core_schema.CoreSchema:
    """Takes a message or its stored dict, and gives the stored dict back."""

    def validate(value: object) -> MessageViews:
        try:
            return _as_message(cls, value)
        except (DecodeError, EncodeError) as error:
            raise validation_error(error, value) from None

    def serialize(value: object, select: Select) -> object:
        if not isinstance(value, MessageViews):
            raise PydanticSerializationUnexpectedValue("expected a Message")
        return select(value.to_dict())

    return core_schema.no_info_plain_validator_function(
        validate,
        ref=f"{cls.__module__}.{cls.__name__}:{id(cls)}",
        serialization=serializer(serialize),
    )


def serializer(serialize: Callable[[object, Select], object]) -> core_schema.SerSchema:
    """`serialize` gets a function that applies a dump's `include` and `exclude` to plain data."""

    def wrapped(value: object, handler: Select, info: core_schema.SerializationInfo) -> object:
        is_whole = info.include is None and info.exclude is None
        return serialize(value, (lambda data: data) if is_whole else handler)

    return core_schema.wrap_serializer_function_ser_schema(
        wrapped, schema=core_schema.any_schema(), info_arg=True
    )


def message_json_schema(cls: type[Any]) -> dict[str, Any]:
    """The outline of the stored format. Later versions add keys, so other keys are allowed."""
    text, flag, free = {"type": "string"}, {"type": "boolean"}, {"type": "object"}
    part = {"type": "object", "properties": {"type": text}, "required": ["type"]}
    call = {
        "type": "object",
        "properties": {"id": text, "name": text, "arguments": free, "raw_arguments": text},
        "required": ["name"],
    }
    parts = {"type": "array", "items": {"anyOf": [text, part]}}
    role = text if cls._role is None else text | {"const": cls._role}
    return {
        "title": cls.__name__,
        "type": "object",
        "properties": {
            "id": text,
            "role": role,
            "content": {"anyOf": [text, parts, {"type": "null"}]},
            "reasoning_content": text,
            "compaction": flag,
            "instructions": flag,
            "tools": {"type": "array", "items": call},
            "usage": free,
            "name": text,
            "model": text,
            "stop_reason": text,
            "annotations": {"type": "array", "items": {}},
            "metadata": free,
            "extensions": free,
        },
        "required": ["role"],
    }


def validation_error(error: DecodeError | EncodeError, value: object) -> ValidationError:
    """The error at its place under the field. pydantic would quote the input, so it gets none."""
    steps = _PATH_STEP.findall(_printable(error.path or "$"))
    place = tuple(int(index) if index else quoted or key for index, quoted, key in steps)
    advice = error._advice
    if isinstance(error, FormatError):
        advice = "read a provider's data with chatcodec.parse()"
    reason = _printable(f"{error.reason}; {advice}" if advice else error.reason)
    kind = PydanticCustomError("chatcodec", "{reason}", {"reason": reason})
    return ValidationError.from_exception_data(
        "chatcodec", [{"type": kind, "loc": place, "input": f"<{type(value).__name__}>"}]
    )


def _printable(text: str) -> str:
    # pydantic cannot hold a lone surrogate, which a key in a path may have.
    return text.encode("utf-8", "backslashreplace").decode()


def _read_unclaimed(cls: type[Any], value: Mapping[str, Any]) -> MessageViews:
    """As `loads` reads a message: without an id, an unknown key marks another format."""
    data = cls._backend.encode_json(value)
    try:
        messages: list[MessageViews] = cls._backend.decode(b"[%b]" % data, list, False)[0]
    except DecodeError as error:
        error.path = "$" + (error.path or "").removeprefix("$[0]")
        raise
    return messages[0]


def _as_message(cls: type[Any], value: object) -> MessageViews:
    message: MessageViews
    if isinstance(value, cls._classes[None]):
        message = value
    elif isinstance(value, MessageViews):
        message = cls.from_json(value.to_json())
    elif isinstance(value, Mapping):
        message = _read_unclaimed(cls, value)
    else:
        raise wrong_type("a message", value, "$")
    if not isinstance(message, cls):
        raise DecodeError(f"expected the role {cls._role}", "$.role")
    return cast(MessageViews, message)
