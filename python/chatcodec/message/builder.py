"""Building a tool message step by step, and its results as plain responses."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, Self, TypeVar

from chatcodec.message.parts import Part, Text, ToolResponse, ToolResult
from chatcodec.message.values import checked_mapping, wrong_type

_Built = TypeVar("_Built")
_T = TypeVar("_T")


def response_of(result: ToolResult) -> ToolResponse:
    texts = [part.text for part in result.content or () if isinstance(part, Text)]
    if texts:
        return ToolResponse(result.id, result.name, "".join(texts))
    return ToolResponse(result.id, result.name, None if result.value is None else result.text)


class ToolMessageBuilder(Generic[_Built]):
    """Collects results and other parts. Each method but `build` returns the builder."""

    def __init__(self, build: Callable[..., _Built]) -> None:
        self._build = build
        self._parts: list[Part] = []
        self._metadata: dict[str, Any] = {}
        self._responses: list[ToolResponse] | None = None

    def result(self, result: ToolResult) -> Self:
        """Add a result."""
        return self.results([result])

    def results(self, results: Iterable[ToolResult]) -> Self:
        """Add results."""
        self._parts += _checked(results, ToolResult)
        return self

    def parts(self, parts: Iterable[Part]) -> Self:
        """Add parts of any kind."""
        self._parts += _checked(parts, Part)
        return self

    def responses(self, responses: Iterable[ToolResponse]) -> Self:
        """Replace all results by these, where the first result stood. The last call wins."""
        self._responses = _checked(responses, ToolResponse)
        return self

    def metadata(self, metadata: Mapping[str, Any]) -> Self:
        """Replace the metadata."""
        if metadata is None:
            raise wrong_type("a mapping", metadata, "$.metadata")
        self._metadata = dict(checked_mapping(metadata, "$.metadata"))
        return self

    def build(self) -> _Built:
        """The message. The builder can go on being used."""
        parts = self._parts
        if self._responses is not None:
            is_result = [isinstance(part, ToolResult) for part in parts]
            first = is_result.index(True) if any(is_result) else len(parts)
            parts = [part for part in parts if not isinstance(part, ToolResult)]
            parts[first:first] = [response._result() for response in self._responses]
        return self._build(parts=parts, metadata=self._metadata)


def _checked(items: Iterable[_T], kind: type[Any]) -> list[_T]:
    if items is None:
        raise wrong_type(f"a list of {kind.__name__}", items, "$.content")
    checked = list(items)
    for index, item in enumerate(checked):
        if not isinstance(item, kind):
            raise wrong_type(f"a {kind.__name__}", item, f"$.content[{index}]")
    return checked
