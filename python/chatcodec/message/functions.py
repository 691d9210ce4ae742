"""Tool calls bound to the functions that answer them."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar, final

from chatcodec.message.extensions import to_json_data
from chatcodec.message.parts import Part, ToolCall, ToolResponse, ToolResult
from chatcodec.message.stop_reasons import is_unfinished

Tool: TypeAlias = Callable[..., Any]
Tools: TypeAlias = Mapping[str, Tool] | Iterable[Tool]
_T = TypeVar("_T")


@final
class BoundCall:
    """A call and its tool. Calling it runs the tool and gives a `ToolResult`."""

    __slots__ = ("_call", "_stop_reason", "_tool")

    def __init__(self, call: ToolCall, tool: Tool | None, stop_reason: str | None) -> None:
        self._call, self._tool, self._stop_reason = call, tool, stop_reason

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
        call, arguments = self._call, self.arguments
        if is_unfinished(self._stop_reason):
            return not_run(call, self._stop_reason)
        if self._tool is None:
            return no_such_tool(call)
        if arguments is None:
            return invalid_arguments(call)
        try:
            outcome = self._tool(**own_arguments(arguments, self._tool))
            if not isinstance(outcome, Awaitable):
                return result_of(call, outcome, to_json_data)
        except Exception as error:
            return failure(call, type(error).__name__, str(error))
        if isinstance(outcome, Coroutine):
            outcome.close()
        raise TypeError(
            f"the tool {self.name} is async: use `await chatcodec.processor.Tool(tool).run(call)`"
        )

    def __repr__(self) -> str:
        return f"BoundCall({self._call!r})"


def result_of(call: ToolCall, outcome: Any, to_data: Callable[[Any], object]) -> ToolResult:
    """What a tool returned, as the answer to `call`: its own result, its parts, or its JSON."""
    if isinstance(outcome, ToolResponse):
        outcome = outcome._result()
    if isinstance(outcome, ToolResult):
        return ToolResult(
            call.id,
            call.name,
            outcome.value,
            content=outcome.content,
            is_error=outcome.is_error,
            extensions=outcome.extensions,
        )
    items = outcome if isinstance(outcome, list | tuple) else [outcome]
    if any(isinstance(item, Part) for item in items):
        return ToolResult(call.id, call.name, content=outcome)
    return ToolResult(call.id, call.name, to_data(outcome))


def failure(call: ToolCall, kind: str, message: str) -> ToolResult:
    value = {"error": True, "type": kind, "message": message}
    return ToolResult(call.id, call.name, value, is_error=True)


def no_such_tool(call: ToolCall) -> ToolResult:
    return failure(call, "NoSuchToolError", f"tool not found: {call.name}")


def not_run(call: ToolCall, stop_reason: str | None) -> ToolResult:
    """The answer to a call of an unfinished reply, whose arguments may only look whole."""
    reason = f"the call was not run, since its reply did not finish (stop reason: {stop_reason})"
    return failure(call, "UnfinishedReplyError", reason)


def invalid_arguments(
    call: ToolCall, reason: str = "the arguments are not a JSON object"
) -> ToolResult:
    return failure(call, "InvalidArgumentsError", reason)


def bind(
    calls: Iterable[ToolCall], tools: Tools | None, stop_reason: str | None
) -> tuple[BoundCall, ...]:
    by_name = tools if isinstance(tools, Mapping) else {_name_of(t): t for t in tools or ()}
    return tuple(BoundCall(call, tool_named(call.name, by_name), stop_reason) for call in calls)


def tool_named(called: str, tools: Mapping[str, _T]) -> _T | None:
    """The tool that a model means, though its name may have been respelled for the provider."""
    if called in tools or not tools:
        return tools.get(called)
    # Imported late, since `import chatcodec` reads no declaration.
    from chatcodec.declarations.names import defined_name

    return tools.get(defined_name(called, tools))


def own_arguments(arguments: dict[str, Any], tool: object) -> dict[str, Any]:
    """The arguments under the names in the tool's `parameters`, if it has such a schema."""
    if (schema := getattr(tool, "parameters", None)) is None:
        return arguments
    from chatcodec.declarations.names import defined_arguments

    return defined_arguments(arguments, schema)


def _name_of(tool: Tool) -> str:
    name = getattr(tool, "name", None) or getattr(tool, "__name__", None)
    if not isinstance(name, str):
        raise TypeError(f"a tool needs a name or __name__, and this {type(tool).__name__} has none")
    return name
