"""Converts Arrow values to JSON, by their type.

A struct's nulls become absent keys, since one struct type has every key that any row has.
"""

import math
from binascii import b2a_base64
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.files.tables import pyarrow

# Converts a value from `to_pylist` that is not null. `None` means that no conversion is needed.
Converter = Callable[[Any], Any] | None

_EPOCH = datetime(1970, 1, 1)
_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
# Some writers do not mark their strings as such.
_TEXT_KEYS = (
    *("role", "content", "text", "from", "value", "name", "type", "arguments"),
    *("prompt", "completion", "chosen", "rejected", "instruction", "input", "output"),
)


def is_list(kind: Any) -> bool:
    types = pyarrow().types
    tests = (types.is_list, types.is_large_list, types.is_fixed_size_list)
    return any(test(kind) for test in (*tests, types.is_list_view, types.is_large_list_view))


def plain_type(kind: Any) -> Any:
    """The type to cast to first. Python's own times hold neither nanoseconds nor every year."""
    pa = pyarrow()
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return pa.int64()
    if pa.types.is_date(kind) or pa.types.is_time(kind):
        return pa.string()
    if pa.types.is_float16(kind):
        return pa.float32()
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(plain_type(field.type)) for field in kind])
    if pa.types.is_map(kind):
        key, item = plain_type(kind.key_type), plain_type(kind.item_type)
        return kind if (key, item) == (kind.key_type, kind.item_type) else pa.map_(key, item)
    if is_list(kind) and (item := plain_type(kind.value_type)) != kind.value_type:
        return pa.large_list(kind.value_field.with_type(item))
    return kind


def converter_for(kind: Any, key: str) -> Converter:
    """`key` names the column or the member that has this type."""
    pa = pyarrow()
    types = pa.types
    if isinstance(kind, pa.BaseExtensionType):
        named: dict[str, Converter] = {"arrow.json": _json, "arrow.uuid": str}
        return named.get(kind.extension_name) or converter_for(kind.storage_type, key)
    if types.is_dictionary(kind):
        return converter_for(kind.value_type, key)
    if types.is_struct(kind):
        return _struct({field.name: converter_for(field.type, field.name) for field in kind})
    if types.is_map(kind):
        name, item = converter_for(kind.key_type, "name") or str, converter_for(kind.item_type, key)
        return lambda pairs: {str(name(key)): _given(item, value) for key, value in pairs}
    if is_list(kind):
        item = converter_for(kind.value_type, key)
        return item and (lambda values: [_given(item, value) for value in values])
    if types.is_timestamp(kind):
        return lambda count: _time(count, _DIGITS[kind.unit], "" if kind.tz is None else "Z")
    if types.is_duration(kind):
        return lambda count: count / 10 ** _DIGITS[kind.unit]
    if types.is_floating(kind):
        return _number
    if types.is_decimal(kind):
        return lambda number: format(number, "f")
    tests = (types.is_binary, types.is_large_binary, types.is_binary_view)
    if any(test(kind) for test in (*tests, types.is_fixed_size_binary)):
        return lambda data: _bytes(data, key)
    return None


def _given(convert: Converter, value: Any) -> Any:
    return value if value is None or convert is None else convert(value)


def _struct(members: dict[str, Converter]) -> Converter:
    changed = [(key, convert) for key, convert in members.items() if convert]

    def convert_struct(struct: dict[str, Any]) -> dict[str, Any]:
        for key, convert in changed:
            if struct[key] is not None:
                struct[key] = convert(struct[key])
        return {key: value for key, value in struct.items() if value is not None}

    return convert_struct


def _json(text: str) -> Any:
    return current_backend.decode_json(text_to_utf8(text))


def _number(number: float) -> float | None:
    """pandas stores a missing value as NaN."""
    return None if math.isnan(number) else number


def _time(count: int, digits: int, zone: str) -> str | int:
    seconds, fraction = divmod(count, 10**digits)
    try:
        whole = (_EPOCH + timedelta(seconds=seconds)).isoformat()
    except OverflowError:
        return count
    return f"{whole}.{fraction:0{digits}}{zone}" if fraction else whole + zone


def _bytes(data: bytes, key: str) -> str:
    if key in _TEXT_KEYS or (key not in ("bytes", "data") and data.startswith((b"[{", b'{"'))):
        try:
            return data.decode()
        except UnicodeDecodeError:
            pass
    return b2a_base64(data, newline=False).decode()
