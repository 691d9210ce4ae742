"""Puts values into a request's body and takes them out, by their paths of keys."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from chatcodec.errors import EncodeError, Path, format_path
from chatcodec.formats.interface import Json


def nested(path: Sequence[str], value: Any) -> Any:
    for key in reversed(path):
        value = {key: value}
    return value


def merge(body: Json, more: Mapping[str, Any], aliases: Mapping[str, str], path: Path = ()) -> None:
    """Add `more` to the body. Neither `more` nor the objects under `body` are changed."""
    for given, value in more.items():
        key = given if given in body else aliases.get(given, given)
        if key not in body and aliases:
            key = next((alias for alias in body if aliases.get(alias) == key), key)
        if key not in body or body[key] is None:
            body[key if key in body else given] = value
        elif isinstance(body[key], dict) and isinstance(value, dict):
            body[key] = dict(body[key])
            merge(body[key], value, aliases, (*path, given))
        elif value is not None and body[key] != value:
            reason = "this parameter would overwrite what another argument says"
            raise EncodeError(reason, format_path((*path, given)))


def take(body: Json, path: Sequence[str]) -> Any:
    """Remove a value, and the objects that this leaves empty."""
    if len(path) == 1:
        return body.pop(path[0], None)
    inner = body.get(path[0])
    if type(inner) is not dict or path[1] not in inner:
        return None
    value = take(inner, path[1:])
    if not inner:
        del body[path[0]]
    return value


def leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value that is no object, or an empty one, with its path."""
    if type(value) is dict and value:
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif path:
        yield path, value
