"""Tool calls bound to the functions that answer them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, final

from chatcodec.message.parts import Part, ToolCall, ToolResult

Tool: TypeAlias = Callable[..., Any]
Tools: TypeAlias = Mapping[str, Tool] | Iterable[Tool]


@final
class BoundCall:
    """A call and its tool. Calling it runs the tool and gives a `ToolResult`."""

    __slots__ = ("_call", "_tool")

    def __init__(self, call: ToolCall, tool: Tool | None) -> None:
        self._call, self._tool = call, tool

    @property
    def id(self) -> str | None:
        return self._call.id

    @property
    def name(self) -> str:
        return self._call.name

    @property
    def arguments(self) -> dict[str, Any] | None:
        return self._call.arguments

    def __call__(self) -> ToolResult:
        """Run the tool. The model's mistakes and the tool's exceptions become error results."""
        arguments = self.arguments
        if self._tool is None:
            return self._failure("NoSuchToolError", f"tool not found: {self.name}")
        if arguments is None:
            return self._failure("InvalidArgumentsError", "the arguments are not a JSON object")
        try:
            outcome = self._tool(**arguments)
        except Exception as error:
            return self._failure(type(error).__name__, str(error))
        if isinstance(outcome, ToolResult):
            return ToolResult(
                self.id,
                self.name,
                outcome.value,
                content=outcome.content,
                is_error=outcome.is_error,
                extensions=outcome.extensions,
            )
        items = outcome if isinstance(outcome, list | tuple) else [outcome]
        if any(isinstance(item, Part) for item in items):
            return ToolResult(self.id, self.name, content=outcome)
        return ToolResult(self.id, self.name, outcome)

    def __repr__(self) -> str:
        return f"BoundCall({self._call!r})"

    def _failure(self, kind: str, message: str) -> ToolResult:
        value = {"error": True, "type": kind, "message": message}
        return ToolResult(self.id, self.name, value, is_error=True)


def bind(calls: Iterable[ToolCall], tools: Tools | None) -> tuple[BoundCall, ...]:
    by_name = tools if isinstance(tools, Mapping) else {_name_of(t): t for t in tools or ()}
    return tuple(BoundCall(call, by_name.get(call.name)) for call in calls)


def _name_of(tool: Tool) -> str:
    name = getattr(tool, "name", None) or getattr(tool, "__name__", None)
    if not isinstance(name, str):
        raise TypeError(f"a tool needs a name or __name__, and this {type(tool).__name__} has none")
    return name
