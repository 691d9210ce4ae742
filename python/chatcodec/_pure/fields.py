"""Typed access to the members of one JSON object, with errors that name the member."""

from typing import Any, TypeVar

from chatcodec._json import depth_of
from chatcodec.errors import DecodeError, FormatError, LimitError, Path
from chatcodec.vocabulary import MAX_COUNT, MAX_FREE_DEPTH, TOO_DEEP

_T = TypeVar("_T")

_TYPE_NAMES = {
    type(None): "null",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "an array",
    dict: "an object",
}


class SchemaError(Exception):
    """Valid JSON that is not a valid message. The path starts at the message."""

    def __init__(self, reason: str, path: Path, kind: type[DecodeError] = DecodeError) -> None:
        self.reason, self.path, self.kind = reason, path, kind


def mismatch(wanted: str, value: object, path: Path) -> SchemaError:
    return SchemaError(f"expected {wanted}, found {_TYPE_NAMES[type(value)]}", path)


def foreign(what: str, path: Path) -> SchemaError:
    return SchemaError(f"expected the chatcodec format, found {what}", path, FormatError)


class Fields:
    """An object being checked. Null and absent are the same."""

    def __init__(self, value: object, path: Path, wanted: str) -> None:
        if not isinstance(value, dict):
            raise mismatch(wanted, value, path)
        self.members: dict[str, Any] = value
        self.path = path

    def optional(self, key: str, kind: type[_T]) -> _T | None:
        value = self.members.get(key)
        if value is None or type(value) is kind:
            return value
        raise mismatch(_TYPE_NAMES[kind], value, (*self.path, key))

    def required_string(self, key: str) -> str:
        value = self.optional(key, str)
        if value is None:
            raise SchemaError("expected a string, found nothing", (*self.path, key))
        return value

    def identifier(self) -> str | None:
        """An id. Databases hand out whole numbers, which become their digits."""
        value = self.members.get("id")
        return str(value) if type(value) is int else self.optional("id", str)

    def flag(self, key: str) -> bool | None:
        return self.optional(key, bool) or None

    def count(self, key: str) -> int | None:
        value = self.members.get(key)
        if value is None or (type(value) is int and 0 <= value <= MAX_COUNT):
            return value
        raise mismatch("a whole number from 0 to 2**63 - 1", value, (*self.path, key))

    def any_json(self, key: str) -> Any:
        value = self.members.get(key)
        if depth_of(value) > MAX_FREE_DEPTH:
            raise SchemaError(TOO_DEEP, (*self.path, key), LimitError)
        return value

    def collection(self, key: str, kind: type[Any]) -> Any:
        """An array or object with any JSON in it. An empty one counts as unset."""
        return self.any_json(key) if self.optional(key, kind) else None

    def unknown(
        self, known: tuple[str, ...], foreign_keys: frozenset[str], ours: bool
    ) -> dict[str, Any]:
        """The members outside `known`, which a later version may have written.

        Raises for a key of another format, and for any unknown key unless the message is `ours`.
        """
        members = {}
        for key in self.members:
            if key in known:
                continue
            if key in foreign_keys:
                raise foreign("a key of another format", (*self.path, key))
            if not ours:
                raise foreign("an unknown key on a message with no id", (*self.path, key))
            members[key] = self.any_json(key)
        return members


def without_unset(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value is not None}
