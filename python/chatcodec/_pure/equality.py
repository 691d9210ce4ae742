"""The form in which JSON is compared: keys sorted, and whole floats as integers."""

import json
from typing import Any

from chatcodec._pure.write import serialize


def comparison_form(data: bytes, /) -> bytes:
    """Bytes that are the same for two canonical JSON texts exactly when their values are equal."""
    return serialize(_sorted(json.loads(data)))


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: _sorted(value[key]) for key in sorted(value, key=lambda key: serialize(key)[1:-1])
        }
    if isinstance(value, list):
        return [_sorted(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
