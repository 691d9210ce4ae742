"""Functions that a model may call, and running the calls that it makes."""

import asyncio
import contextvars
import inspect
import logging
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeAlias

from chatcodec._extras import require
from chatcodec.message import ToolCall, ToolResult
from chatcodec.message.functions import (
    failure,
    invalid_arguments,
    no_such_tool,
    own_arguments,
    result_of,
    tool_named,
)
from chatcodec.processor.events import Event, EventEmitter

_log = logging.getLogger("chatcodec.processor")

# What every provider accepts.
_LEGAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Tool:
    """A sync or async function that a model may call. Works as a decorator too.

    `parameters`, a JSON schema, and `description` come from its type hints and docstring.
    With ready `parameters`, the function gets the model's arguments as they are, by keyword.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        require("pydantic", "processor")
        from chatcodec.processor.validation import ReadySignature, Signature

        if not callable(function):
            raise TypeError(f"expected a function as a tool, found {type(function).__name__}")
        if isinstance(function, Tool):
            name = function.name if name is None else name
            description = function.description if description is None else description
            if parameters is None and isinstance(function._signature, ReadySignature):
                parameters = function.parameters
            function = function.function
        try:
            self._signature: Signature | ReadySignature = (
                Signature(function) if parameters is None else ReadySignature(function, parameters)
            )
        except TypeError as error:
            shown = name or getattr(function, "__name__", type(function).__name__)
            raise TypeError(f"cannot make a tool of {shown}: {error}") from error
        self.function: Callable[..., Any] = function
        self.name: str = self._signature.name if name is None else name
        self.description: str = self._signature.description if description is None else description
        self.parameters: dict[str, Any] = self._signature.json_schema
        if not _LEGAL_NAME.fullmatch(self.name):
            raise ValueError(
                f"a tool's name is 1 to 64 ASCII letters, digits, _ and -, not {self.name!r}; "
                "give one with Tool(function, name=...)"
            )

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call the function itself, with no checks."""
        return self.function(*args, **kwargs)

    async def run(self, call: ToolCall) -> ToolResult:
        """Answer a call. Invalid arguments and the function's exceptions become error results."""
        from chatcodec.processor.validation import MismatchError, to_json_data

        if (arguments := call.arguments) is None:
            return invalid_arguments(call)
        try:
            try:
                args, keywords = self._signature.bind(own_arguments(arguments, self))
            except MismatchError as error:
                return invalid_arguments(call, str(error))
            outcome = await _outcome(partial(self.function, *args, **keywords))
            if outcome is None:
                # A value of None is unset, and the model would be sent nothing at all.
                return ToolResult(call.id, call.name, content="null")
            return result_of(call, outcome, to_json_data)
        except Exception as error:
            _log.info("tool %s failed", self.name, exc_info=True)
            return failure(call, type(error).__name__, str(error))

    def __repr__(self) -> str:
        return f"Tool({self.name!r})"


ToolLike: TypeAlias = Tool | Callable[..., Any]


def as_tools(tools: Iterable[ToolLike] | None) -> list[Tool]:
    if callable(tools) or isinstance(tools, str):
        raise TypeError(f"expected a list of tools, found one {type(tools).__name__}")
    if isinstance(tools, Mapping):
        tools = [Tool(function, name=name) for name, function in tools.items()]
    by_name: dict[str, Tool] = {}
    for item in tools or ():
        tool = item if isinstance(item, Tool) else Tool(item)
        if tool.name in by_name:
            raise ValueError(f"two tools are named {tool.name!r}; use Tool(function, name=...)")
        by_name[tool.name] = tool
    return list(by_name.values())


async def run_calls(
    calls: Sequence[ToolCall],
    tools: Mapping[str, Tool],
    emitter: EventEmitter | None,
    take: Callable[[ToolResult], Awaitable[None]],
) -> None:
    """Run the calls at once. Results are emitted as they come, and taken in call order."""
    tasks = [asyncio.create_task(_answer(call, tools)) for call in calls]
    try:
        pending, taken = set(tasks), 0
        while pending:
            done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            for result in [task.result() for task in tasks if task in done]:
                if emitter is not None:
                    await emitter.emit(Event("tool_result", result))
            while taken < len(tasks) and tasks[taken] not in pending:
                await take(tasks[taken].result())
                taken += 1
    finally:
        # After a cancellation or a handler's error, no async tool outlives the request.
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _answer(call: ToolCall, tools: Mapping[str, Tool]) -> ToolResult:
    tool = tool_named(call.name, tools)
    return no_such_tool(call) if tool is None else await tool.run(call)


async def _outcome(function: Callable[[], Any]) -> Any:
    outcome = function() if inspect.iscoroutinefunction(function) else await _in_thread(function)
    # A plain function may hide an async one, as a decorator or a lambda does.
    if inspect.isawaitable(outcome):
        outcome = await outcome
    return [item async for item in outcome] if inspect.isasyncgen(outcome) else outcome


async def _in_thread(function: Callable[[], Any]) -> Any:
    def call() -> Any:
        try:
            outcome = function()
        except StopIteration as error:
            # A future cannot hold this one, and would never finish.
            raise RuntimeError("the tool raised StopIteration") from error
        return list(outcome) if inspect.isgenerator(outcome) else outcome

    # The loop's own pool is small: slow tools would queue there, and hold up DNS look-ups.
    executor = ThreadPoolExecutor(1, "chatcodec-tool")
    try:
        return await asyncio.wrap_future(executor.submit(contextvars.copy_context().run, call))
    finally:
        executor.shutdown(wait=False)
