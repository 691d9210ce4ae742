"""Python data and SDK objects as plain JSON data. No SDK is imported."""

import dataclasses
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import EncodeError, FormatError, LimitError
from chatcodec.formats.shared.media import to_base64
from chatcodec.message.members import MessageMembers

# The keys under which SDKs hold bytes or datetimes. Under other keys these are refused.
_BINARY_KEYS = frozenset(
    (
        *("bytes", "data", "images", "redactedContent", "thoughtSignature", "thought_signature"),
        *("sdkBlob", "sdk_blob", "continuationToken", "continuation_token"),
    )
)
_TIME_KEYS = frozenset(("timestamp", "createTime", "create_time", "created_at", "expires_at"))
# Keys that SDK helpers add to a reply. They repeat it, or hold the caller's own objects.
_SDK_ONLY_KEYS = frozenset(
    ("parsed", "snapshot", "sdkHttpResponse", "automaticFunctionCallingHistory")
)
_DEEPEST = 300


def plain_data(obj: object) -> Any:
    """A copy of `obj` made of dicts, lists, strings, numbers, booleans and `None`."""
    return current_backend.decode_json(plain_json(obj))


def plain_json(obj: object) -> bytes:
    """The same as `plain_data`, serialized."""
    try:
        return current_backend.encode_json(obj)
    except EncodeError:
        pass
    try:
        return current_backend.encode_json(_converted(obj, None, False, ()))
    except EncodeError as error:
        kind = LimitError if isinstance(error, LimitError) else FormatError
        raise kind(error.reason, error.path)._advise(error._advice) from None


def is_sdk_object(value: object) -> bool:
    return not isinstance(value, type) and (
        hasattr(value, "model_dump") or dataclasses.is_dataclass(value)
    )


def _converted(value: Any, key: object, in_object: bool, parents: tuple[int, ...]) -> Any:
    """What cannot be converted is left for the encoder to refuse, which knows the path."""
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in parents or len(parents) > _DEEPEST:
        return value
    parents = (*parents, id(value))
    if isinstance(value, bytes | bytearray | memoryview):
        return to_base64(bytes(value)) if in_object or key in _BINARY_KEYS else value
    if isinstance(value, datetime):
        return value.isoformat() if in_object or key in _TIME_KEYS else value
    if isinstance(value, timedelta):
        return _iso_duration(value) if in_object else value
    if isinstance(value, Decimal):
        return str(value) if in_object else value
    if isinstance(value, MessageMembers):
        return value.to_dict()
    if (members := _members_of(value)) is not None:
        return _converted(members, key, True, parents)
    if isinstance(value, Mapping):
        return {name: _converted(item, name, in_object, parents) for name, item in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [_converted(item, key, in_object, parents) for item in value]
    return value


def _iso_duration(duration: timedelta) -> str:
    seconds, micros = divmod(abs(duration) // timedelta(microseconds=1), 10**6)
    fraction = f".{micros:06}".rstrip("0") if micros else ""
    return f"{'-' * (duration < timedelta(0))}PT{seconds}{fraction}S"


def _members_of(value: Any) -> Any:
    if isinstance(value, type):
        return None
    if hasattr(value, "model_dump"):
        # Models with `to_dict` know which nulls the server sent, and some must be sent back.
        unsent = "exclude_unset" if hasattr(value, "to_dict") else "exclude_none"
        members = value.model_dump(by_alias=True, warnings=False, **{unsent: True})
        if isinstance(members, dict):
            return {key: item for key, item in members.items() if key not in _SDK_ONLY_KEYS}
        return members
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None
