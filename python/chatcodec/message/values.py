"""Checking and freezing the values that messages and parts are built from."""

from collections.abc import Mapping
from typing import Any, NoReturn, TypeVar

from chatcodec._backend import current_backend, is_switched
from chatcodec._json import depth_of, text_to_utf8
from chatcodec.errors import BuildLimitError, BuildTypeError, DecodeError, EncodeError
from chatcodec.vocabulary import MAX_FREE_DEPTH, TOO_DEEP

_T = TypeVar("_T")


class FixedClass:
    """Makes `__class__` read-only, even for `object.__setattr__`."""

    __slots__ = ()
    __class__ = property(type)


class Immutable(FixedClass):
    """Refuses assignment. Subclasses fill their slots through `_fill`."""

    __slots__ = ()

    def _fill(self, **slots: object) -> None:
        for name, value in slots.items():
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable")


class ReadOnlyDict(dict[str, Any]):
    """A view whose top level refuses changes, since they could not reach the message."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(
            "messages are immutable: make a changed copy with "
            "with_metadata(), with_extension() or replace()"
        )

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class JsonView(ReadOnlyDict):
    """A call or usage in `Message.extra`: a dict for `json.dumps`, with `source`'s attributes."""

    __slots__ = ("source",)

    def __init__(self, stored: Mapping[str, Any], source: object) -> None:
        super().__init__(stored)
        self.source = source

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.source, name)

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) if isinstance(other, dict) else self.source == other

    def __ne__(self, other: object) -> bool:
        return not self == other


def make(cls: type[_T], /, *args: Any, **keywords: Any) -> _T:
    """Construct a part or a `Usage`, bypassing Rust's constructor under `chatcodec.reference`."""
    if not is_switched():
        return cls(*args, **keywords)
    made: _T = type.__call__(cls, *args, **keywords)
    return made


def wrong_type(wanted: str, value: object, path: str) -> BuildTypeError:
    found = "None" if value is None else type(value).__name__
    return BuildTypeError(f"expected {wanted}, found {found}", path)


def checked_text(value: object, path: str) -> str:
    """A plain string as it reads back once stored: adjacent surrogate halves are one character."""
    if not isinstance(value, str):
        raise wrong_type("a string", value, path)
    if type(value) is str and value.isascii():
        return value
    text: str = current_backend.decode_json(current_backend.encode_json(value))
    return text


def optional_text(value: object, path: str) -> str | None:
    return None if value is None else checked_text(value, path)


def optional_id(value: object, path: str) -> str | None:
    return str(value) if type(value) is int else optional_text(value, path)


def checked_mapping(value: object, path: str) -> Mapping[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise wrong_type("a mapping", value, path)
    return value


def freeze(value: object, path: str) -> bytes:
    """Free JSON as bytes, which nothing can change afterwards."""
    try:
        data = current_backend.encode_json(value)
    except EncodeError as error:
        raise error._under(path) from None
    if _too_deep(data):
        raise BuildLimitError(TOO_DEEP, path)
    return data


def parse_arguments(text: str) -> dict[str, Any] | None:
    """Parse a call's argument text. `None` unless it is a JSON object, or blank."""
    if not text.strip(" \t\r\n"):
        return {}
    data = text_to_utf8(text)
    try:
        value = current_backend.decode_json(data)
    except DecodeError:
        return None
    return value if isinstance(value, dict) and not _too_deep(data) else None


def _too_deep(data: bytes) -> bool:
    if len(data) <= 2 * MAX_FREE_DEPTH or data.count(b"[") + data.count(b"{") <= MAX_FREE_DEPTH:
        return False
    return depth_of(current_backend.decode_json(data)) > MAX_FREE_DEPTH
