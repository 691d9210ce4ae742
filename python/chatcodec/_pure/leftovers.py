"""The busiest loop of the frameworks' readers."""

from collections.abc import Container
from typing import Any


def leftovers(members: dict[str, Any], known: Container[str], /) -> dict[str, Any]:
    """The members that are not `known` and not blank: null, false or empty. Zero says more."""
    return {
        key: value
        for key, value in members.items()
        if key not in known and (value or type(value) in (int, float))
    }
