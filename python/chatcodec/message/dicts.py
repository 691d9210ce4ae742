"""Lets messages and lists of them stand in for dicts, without knowing any provider's spelling.

The codec, a higher layer, does the reading and writing. The package registers it here.
"""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias


class SdkObject(Protocol):
    """A provider's SDK's message or reply."""

    def model_dump(self) -> Any: ...


Unparsed: TypeAlias = Mapping[str, Any] | SdkObject


class DictCodec(Protocol):
    """What `codec/dicts.py` provides, and documents."""

    def read_item(self, item: object, /) -> list[Any]: ...
    def read_items(self, items: list[Any], start: int, /) -> list[Any]: ...
    def as_dict(self, message: Any, /) -> dict[str, Any]: ...
    def to_dicts(self, messages: Any, format: str | None, /, **options: Any) -> list[Any]: ...
    def tool_texts(self, tools: Any, /) -> list[str]: ...


_load: Callable[[], DictCodec]


def register(load: Callable[[], DictCodec]) -> None:
    """`load` is called at each use, so that `import chatcodec` need not import the formats."""
    global _load
    _load = load


def dict_codec() -> DictCodec:
    return _load()
