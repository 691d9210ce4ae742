"""The base of the message classes: the stored bytes, `id`, `role`, `text` and equality."""

import json
from collections.abc import Callable
from itertools import repeat
from typing import Any, NamedTuple, Self

from chatcodec._pure.equality import comparison_form
from chatcodec._pure.parts import StoredPart, type_of
from chatcodec._pure.write import serialize


class _Registered(NamedTuple):
    classes: dict[str | None, type[Any]]
    construct: Callable[..., Any]
    equals_other: Callable[[Any, object], Any]


_registered: _Registered


def register(
    classes: dict[str | None, type[Any]],
    values: dict[str, type[Any]],
    construct: Callable[..., Any],
    equals_other: Callable[[Any, object], Any],
) -> None:
    """Receive the classes of the message layer, which a backend may not import.

    `classes` gives the class for each role, and under `None` the class for any other. `values` has
    the classes of the parts and of usage. The Rust backend creates their instances itself, and
    installs fast paths for their most used members.
    """
    global _registered
    _registered = _Registered(classes, construct, equals_other)


def indexes_containing(messages: list[Any], text: bytes, /) -> list[int]:
    """Those of the messages whose stored JSON has these bytes."""
    return [index for index, message in enumerate(messages) if text in message.to_json()]


def are_messages(items: list[Any], /) -> bool:
    """Whether every item is a message of this backend."""
    return all(map(isinstance, items, repeat(Record)))


class Record:
    """A message's stored JSON, validated and in canonical form."""

    __slots__ = ("__attached", "__json", "__role")
    __json: bytes
    __role: str
    __attached: object

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
        message: Self = _registered.construct(cls, *args, **kwargs)
        return message

    @staticmethod
    def _from_stored(data: bytes, role: str, attached: object) -> "Record":
        classes = _registered.classes
        record: Record = object.__new__(classes.get(role, classes[None]))
        record.__json, record.__role, record.__attached = data, role, attached
        return record

    @property
    def id(self) -> str:
        message_id: str = self.to_dict()["id"]
        return message_id

    @property
    def role(self) -> str:
        return self.__role

    @property
    def text(self) -> str:
        """The texts and the results' texts. An assistant's adjacent texts are one run of prose."""
        pieces: list[str] = []
        after_text = False
        for part in _listed(self.to_dict()["content"]):
            kind = type_of(part)
            if kind in ("text", "tool_result"):
                continues = after_text and kind == "text" and self.__role == "assistant"
                if pieces and not continues:
                    pieces.append("\n")
                pieces.append(_text_of(part))
            after_text = kind == "text"
        return "".join(pieces)

    @property
    def _attached(self) -> Any:
        """Objects that the message carries at run time and never stores."""
        return self.__attached

    def to_json(self) -> bytes:
        """The stored JSON."""
        return self.__json

    def to_dict(self) -> dict[str, Any]:
        """The stored JSON, as fresh Python data."""
        stored: dict[str, Any] = json.loads(self.__json)
        return stored

    def __getitem__(self, key: str, /) -> Any:
        """Look in the dict that the subclass's `_as_dict` gives."""
        return self._as_dict()[key]  # type: ignore[attr-defined]

    def __eq__(self, value: object, /) -> bool:
        if isinstance(value, Record):
            return self.__compared() == value.__compared()
        verdict: bool = _registered.equals_other(self, value)
        return verdict

    def __hash__(self) -> int:
        return hash(self.__compared())

    def __compared(self) -> bytes:
        stored = self.to_dict()
        del stored["id"]
        return comparison_form(serialize(stored))


def _listed(content: str | list[StoredPart] | None) -> list[StoredPart]:
    return [content] if isinstance(content, str) else content or []


def _text_of(part: StoredPart) -> str:
    if isinstance(part, str):
        return part
    if part["type"] == "text":
        text: str = part["text"]
        return text
    texts = [_text_of(item) for item in _listed(part.get("content")) if type_of(item) == "text"]
    if texts:
        return "\n".join(texts)
    value = part.get("value", "")
    return value if isinstance(value, str) else serialize(value).decode()
