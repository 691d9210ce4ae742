"""Typed access to another format's JSON, with errors that name the place."""

from collections.abc import Container, Iterator
from typing import Any, TypeVar

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.errors import DecodeError, FormatError, Path, format_path

_T = TypeVar("_T")

_TYPE_NAMES: dict[type, str] = {
    type(None): "nothing",
    bool: "a boolean",
    int: "a whole number",
    float: "a number",
    str: "a string",
    list: "an array",
    dict: "an object",
}
_MAX_COUNT = 2**60


def mismatch(wanted: str, value: object, path: Path) -> FormatError:
    found = "an empty string" if value == "" else _TYPE_NAMES[type(value)]
    return FormatError(f"expected {wanted}, found {found}", format_path(path))


def without_blanks(members: dict[str, Any], known: Container[str] = ()) -> dict[str, Any]:
    """The members that are not `known`, null, false or empty. Zero is kept."""
    return {
        key: value
        for key, value in members.items()
        if key not in known and (value or type(value) in (int, float))
    }


class Node:
    """A JSON object being read. It tracks which members were taken, and `rest` gives the others.

    Null and absent are the same. The object itself is never changed.
    """

    __slots__ = ("_children", "_left", "path", "value")

    def __init__(self, value: object, path: Path = (), wanted: str = "an object") -> None:
        if not isinstance(value, dict):
            raise mismatch(wanted, value, path)
        self.value: dict[str, Any] = value
        self.path = path
        self._left = dict(value)
        self._children: dict[str, Node] = {}

    def has(self, key: str) -> bool:
        return self.value.get(key) is not None

    def take(self, key: str) -> Any:
        """A member of any type."""
        return self._left.pop(key, None)

    def drop(self, *keys: str) -> None:
        for key in keys:
            self._left.pop(key, None)

    def optional(self, key: str, kind: type[_T]) -> _T | None:
        value = self._left.pop(key, None)
        if value is None or type(value) is kind:
            return value
        raise mismatch(_TYPE_NAMES[kind], value, (*self.path, key))

    def required(self, key: str, kind: type[_T]) -> _T:
        value = self._left.pop(key, None)
        if type(value) is not kind:
            raise mismatch(_TYPE_NAMES[kind], value, (*self.path, key))
        return value

    def identifier(self, key: str) -> str | None:
        """An id, which may be a whole number. An empty one is none."""
        if type(self._left.get(key)) is int:
            return str(self._left.pop(key))
        return self.optional(key, str) or None

    def count(self, key: str) -> int:
        """A number of tokens, or 0."""
        value = self._left.pop(key, None)
        if value is None:
            return 0
        if type(value) not in (int, float) or not 0 <= value <= _MAX_COUNT or value % 1:
            raise mismatch("a count", value, (*self.path, key))
        return int(value)

    def child(self, key: str, *, required: bool = False) -> "Node":
        """A nested object, empty if absent. What is not taken from it appears in this `rest`."""
        value = self._left.pop(key, None)
        node = type(self)({} if value is None and not required else value, (*self.path, key))
        self._children[key] = node
        return node

    def items(self, key: str, wanted: str = "an object") -> Iterator["Node"]:
        """The objects in an array, of which there are none if it is absent."""
        values = enumerate(self.optional(key, list) or ())
        return (type(self)(value, (*self.path, key, index), wanted) for index, value in values)

    def rest(self) -> dict[str, Any]:
        """The members that were not taken and are not blank, nested as they were."""
        nested = {key: child.rest() for key, child in self._children.items()}
        return without_blanks(self._left | nested)

    def error(self, reason: str, *steps: str | int) -> FormatError:
        return FormatError(reason, format_path((*self.path, *steps)))


def nodes(values: list[Any], path: Path, wanted: str = "an object") -> Iterator[Node]:
    return (Node(value, (*path, index), wanted) for index, value in enumerate(values))


def split_envelope(value: object, key: str) -> tuple[list[Any], Path | None, dict[str, Any]]:
    """Split a list, an object with `key`, or one message into messages, path and other keys.

    The path is the list's, or `None` for one message. `item_path` gives a message's own.
    """
    if isinstance(value, list):
        return value, (), {}
    if not isinstance(value, dict):
        raise mismatch("an array or an object", value, ())
    if key not in value:
        return [value], None, {}
    if not isinstance(value[key], list):
        raise mismatch("an array", value[key], (key,))
    return value[key], (key,), {name: item for name, item in value.items() if name != key}


def item_path(path: Path | None, index: int) -> Path:
    return () if path is None else (*path, index)


def message_nodes(value: object, key: str) -> tuple[list[Node], dict[str, Any]]:
    """The messages that `split_envelope` finds, as nodes, and the other top-level keys."""
    items, path, parameters = split_envelope(value, key)
    return [
        Node(item, item_path(path, at), "a message") for at, item in enumerate(items)
    ], parameters


def get_as(members: dict[str, Any], key: str, kind: type[_T]) -> _T:
    """`members[key]` if it has this type, or else the type's empty value. For untrusted data."""
    value = members.get(key)
    return value if type(value) is kind else kind()


def json_in(text: str, otherwise: Any = None) -> Any:
    """The value of JSON text."""
    try:
        return current_backend.decode_json(text_to_utf8(text))
    except DecodeError:
        return otherwise
