"""Typed extensions: dataclasses that travel with a message as JSON, under a registered name."""

import enum
import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from chatcodec.errors import BuildTypeError, DecodeError

_T = TypeVar("_T")

_names: dict[type[Any], str] = {}
# For a class defined in a function, the other local classes, which its annotations may name.
_neighbours: dict[type[Any], dict[str, type[Any]]] = {}


def extension(name: str) -> Callable[[type[_T]], type[_T]]:
    """Register a dataclass as the extension called `name`, such as `"acme.cache"`."""
    if not isinstance(name, str) or not name:
        raise TypeError('extension() takes a name: write @extension("acme.cache")')

    def register(cls: type[_T]) -> type[_T]:
        if not isinstance(cls, type) or not _is_dataclass(cls):
            raise TypeError("@extension goes on a dataclass, above @dataclass")
        _names[cls] = name
        if "<locals>" in cls.__qualname__:
            _note_neighbours({**sys._getframe(1).f_locals, cls.__name__: cls})
        return cls

    return register


def _note_neighbours(variables: Mapping[str, Any]) -> None:
    classes = _classes_in(variables)
    for cls in classes.values():
        if "<locals>" in cls.__qualname__:
            _neighbours[cls] = _neighbours.get(cls, {}) | classes | _classes_in(vars(cls))


def _classes_in(variables: Mapping[str, Any]) -> dict[str, type[Any]]:
    return {name: value for name, value in variables.items() if isinstance(value, type)}


def name_of(cls: object) -> str:
    if not isinstance(cls, type) or cls not in _names:
        found = cls.__name__ if isinstance(cls, type) else f"an instance of {type(cls).__name__}"
        wanted = "a class registered with @chatcodec.extension"
        raise BuildTypeError(f"expected {wanted}, found {found}", "$.extensions")
    return _names[cls]


def to_json_data(value: Any) -> Any:
    """A dataclass as plain data. What is still not JSON is refused when the message is built."""
    if _is_dataclass(type(value)):
        return {name: to_json_data(getattr(value, name)) for name in _field_names(type(value))}
    if isinstance(value, enum.Enum):
        return to_json_data(value.value)
    if isinstance(value, list | tuple):
        return [to_json_data(item) for item in value]
    if isinstance(value, Mapping):
        return {key: to_json_data(item) for key, item in value.items()}
    return value


def from_json_data(hint: Any, data: Any, path: str) -> Any:
    """Plain data as the type that `hint` names. A hint that JSON cannot check passes it through."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return _first_fitting(arguments, data, path)
    if not isinstance(origin, type) or origin is Any:
        return data
    if _is_dataclass(origin):
        return _instance(origin, _expect(data, dict, path), path)
    if issubclass(origin, enum.Enum):
        for member in origin:
            if to_json_data(member) == data:
                return member
        raise DecodeError(f"expected a value of {origin.__name__}", path)
    if issubclass(origin, tuple) and hasattr(origin, "_fields"):
        field_hints = _type_hints(origin)
        shape = types.GenericAlias(tuple, tuple(field_hints.get(f, Any) for f in origin._fields))
        return origin(*from_json_data(shape, data, path))
    if origin in (list, tuple, Sequence):
        items = _expect(data, list, path)
        fixed = origin is tuple and arguments and arguments[-1] is not ...
        hints = arguments if fixed else (arguments[:1] or (Any,)) * len(items)
        if len(hints) != len(items):
            raise DecodeError(f"expected {len(hints)} items, found {len(items)}", path)
        typed = [from_json_data(hints[i], item, f"{path}[{i}]") for i, item in enumerate(items)]
        return tuple(typed) if origin is tuple else typed
    if origin in (dict, Mapping):
        inner = arguments[1] if arguments else Any
        members = _expect(data, dict, path).items()
        return {key: from_json_data(inner, item, f"{path}.{key}") for key, item in members}
    if origin is float and type(data) is int:
        return data
    return _expect(data, origin, path) if origin in (str, int, float, bool, type(None)) else data


def _is_dataclass(cls: type[Any]) -> bool:
    return hasattr(cls, "__dataclass_fields__")


def _field_names(cls: type[Any]) -> list[str]:
    import dataclasses  # Slow to import, and already loaded by whoever has a dataclass.

    return [field.name for field in dataclasses.fields(cls)]


def _expect(data: Any, kind: type[Any], path: str) -> Any:
    if type(data) is not kind:
        raise DecodeError(f"expected {kind.__name__}, found {type(data).__name__}", path)
    return data


def _first_fitting(hints: tuple[Any, ...], data: Any, path: str) -> Any:
    """Prefers a type that has a place for all the data, since dataclasses ignore other keys."""
    errors, fitting = [], []
    for hint in hints:
        try:
            fitting.append(from_json_data(hint, data, path))
        except DecodeError as error:
            errors.append(error)
    if not fitting:
        raise errors[0]
    return next((value for value in fitting if to_json_data(value) == data), fitting[0])


def _type_hints(cls: type[Any]) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls, localns=_neighbours.get(cls))
    except NameError:  # An annotation may name what only a type checker imports.
        return {}


def _instance(cls: type[Any], data: dict[str, Any], path: str) -> Any:
    fields = cls.__dataclass_fields__
    # A default of `None` allows `None`, whatever the annotation says.
    unset = {name for name in data.keys() & fields if data[name] is fields[name].default is None}
    hints = _type_hints(cls) | dict.fromkeys(unset, Any)
    values = {
        name: from_json_data(hints.get(name, Any), data[name], f"{path}.{name}")
        for name in _field_names(cls)
        if name in data
    }
    try:
        instance = cls(**{name: value for name, value in values.items() if fields[name].init})
    except TypeError as error:
        raise DecodeError(f"expected the fields of {cls.__name__}: {error}", path) from error
    for name, value in values.items():
        if not fields[name].init:
            object.__setattr__(instance, name, value)
    return instance
