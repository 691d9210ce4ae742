"""Turn a reply's text into a value."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from chatcodec._backend import backend
from chatcodec._json import text_to_utf8
from chatcodec.errors import DecodeError

_T = TypeVar("_T")


class BaseOutputParser(ABC, Generic[_T]):
    """Subclass this, and `process` returns what `parse` makes of the final text."""

    @abstractmethod
    def parse(self, result: str) -> _T:
        """The value that the text stands for."""


class JSONOutputParser(BaseOutputParser[dict[str, Any]]):
    """Reads from the first `{` to the last `}`, so prose or a code fence may surround them."""

    def parse(self, result: str) -> dict[str, Any]:
        start, end = result.find("{"), result.rfind("}")
        if not 0 <= start < end:
            raise DecodeError("expected a JSON object in the reply, found no pair of braces")
        try:
            value: dict[str, Any] = backend.decode_json(text_to_utf8(result[start : end + 1]))
        except DecodeError as error:
            raise error._advise("the place counts from the reply's first brace") from None
        return value
