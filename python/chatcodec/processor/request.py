"""One request: the prompt, the model, the tool loop and the parser."""

import inspect
import logging
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from time import perf_counter
from typing import Any

from chatcodec.errors import printable
from chatcodec.history import MessageList
from chatcodec.history.items import MessageLike
from chatcodec.message import Message, ToolCall, ToolMessage
from chatcodec.message.functions import not_run
from chatcodec.message.parts import Content
from chatcodec.message.stop_reasons import ending_of, reason_of
from chatcodec.processor.errors import InvokerRuntimeError, PendingToolCallsWarning
from chatcodec.processor.events import Event, EventEmitter
from chatcodec.processor.invokers.base import BaseLMInvoker, as_output
from chatcodec.processor.output import LMOutput
from chatcodec.processor.parsers import BaseOutputParser
from chatcodec.processor.progress import Progress
from chatcodec.processor.prompt import PromptBuilder, copy_history
from chatcodec.processor.response_schema import SchemaLike
from chatcodec.processor.tools import ToolLike, as_tools, run_calls

_log = logging.getLogger("chatcodec.processor")

_RESERVED_KEYS = frozenset(
    (
        *("history", "extra_contents", "hyperparameters"),
        *("event_emitter", "auto_execute_tools", "max_lm_calls"),
    )
)


class LMRequestProcessor:
    """Formats a prompt, calls a model, runs the tools that it asks for, and parses its answer.

    It keeps nothing between requests, so one processor can serve many at once.
    """

    def __init__(
        self,
        prompt_builder: PromptBuilder,
        lm_invoker: BaseLMInvoker,
        output_parser: BaseOutputParser[Any] | None = None,
    ) -> None:
        self.prompt_builder = prompt_builder
        self.lm_invoker = lm_invoker
        self.output_parser = output_parser
        self.tool_dict = {tool.name: tool for tool in as_tools(lm_invoker.tools)}

    def set_tools(self, tools: Iterable[ToolLike] | None) -> None:
        """Replace the invoker's tools and `tool_dict`. Takes plain functions too."""
        checked = as_tools(tools)
        self.lm_invoker.set_tools(checked)
        self.tool_dict = {tool.name: tool for tool in checked}

    def clear_tools(self) -> None:
        self.lm_invoker.clear_tools()
        self.tool_dict = {}

    def set_response_schema(self, response_schema: SchemaLike | None) -> None:
        """Ask for replies that fit a JSON schema, a dataclass or a pydantic model."""
        self.lm_invoker.set_response_schema(response_schema)

    def clear_response_schema(self) -> None:
        self.lm_invoker.clear_response_schema()

    async def process(
        self,
        /,
        prompt_kwargs: Mapping[str, Any] | None = None,
        history: Iterable[MessageLike] | None = None,
        extra_contents: Content = None,
        hyperparameters: Mapping[str, Any] | None = None,
        event_emitter: EventEmitter | None = None,
        auto_execute_tools: bool = True,
        max_lm_calls: int = 5,
        *,
        on_message: Callable[[Message], object] | None = None,
        _progress: Progress | None = None,
        **kwargs: Any,
    ) -> Any:
        """An `LMOutput`, or the parser's value if there is a parser. `kwargs` fill the templates.

        `history` is never changed. `prompt_kwargs` is deprecated: give the values as keywords.
        `on_message`, sync or async, is given each of the output's `messages` once it is finished.
        """
        earlier = copy_history(history)
        if on_message is not None and not callable(on_message):
            raise TypeError(f"expected a function as on_message, found {type(on_message).__name__}")
        values = _template_values(prompt_kwargs, kwargs)
        prompt = MessageList(self.prompt_builder.format(earlier, extra_contents, **values))
        progress = _progress or Progress()
        asked = _added(prompt, earlier) if progress.asked is None else progress.asked
        exchange, replies = progress.exchange, 0
        # The calls of one turn, which pauses may spread over several replies.
        calls: list[ToolCall] = []

        async def add(messages: Sequence[Message]) -> None:
            exchange.extend(messages)
            await deliver(messages, on_message)

        if progress.asked is None:
            await deliver(asked, on_message)
        while True:
            reply = await self._invoke(prompt + exchange, hyperparameters, event_emitter)
            replies += 1
            progress.asked = asked
            progress.usage += reply.usage
            progress.duration += reply.duration or 0.0
            await add(reply.messages)
            calls += reply.tool_calls
            if reply.message.is_unfinished:
                reason = reason_of(reply.message.stop_reason, reply.message.extensions)
                await add(_declined(calls, reason))
                break
            is_paused = ending_of(reply.message.stop_reason) == "paused"
            if not (is_paused or (auto_execute_tools and calls)):
                break
            if replies >= max_lm_calls:
                _warn_of_pending(calls, max_lm_calls)
                break
            if not is_paused:
                progress.is_running_tools = True
                await run_calls(
                    calls, self.tool_dict, event_emitter, lambda result: add([ToolMessage(result)])
                )
                calls, progress.is_running_tools = [], False
        if self.output_parser is not None:
            if reply.message.is_unfinished:
                # The parser's value could not show that it was made from half a reply.
                cause = f"the reply did not finish (stop reason: {reason!r})"
                raise InvokerRuntimeError(f"{cause}, so it was not parsed", partial=reply.message)
            parsed = self.output_parser.parse(reply.text)
            return await parsed if inspect.isawaitable(parsed) else parsed
        return LMOutput(
            reply.message,
            structured_output=reply.structured_output,
            usage=progress.usage,
            duration=progress.duration,
            messages=asked + exchange,
        )

    async def _invoke(
        self,
        messages: MessageList,
        hyperparameters: Mapping[str, Any] | None,
        emitter: EventEmitter | None,
    ) -> LMOutput:
        schema = getattr(self.lm_invoker, "_schema", None)
        started = perf_counter()
        returned = await self.lm_invoker.invoke(messages, hyperparameters, emitter)
        reply = as_output(returned, schema, perf_counter() - started)
        if emitter is not None and not reply.message.is_unfinished:
            for call in reply.tool_calls:
                await emitter.emit(Event("tool_call", call))
        return reply


async def deliver(
    messages: Iterable[Message], on_message: Callable[[Message], object] | None
) -> None:
    for message in messages:
        if on_message is not None and inspect.isawaitable(outcome := on_message(message)):
            await outcome


def _template_values(
    prompt_kwargs: Mapping[str, Any] | None, keywords: dict[str, Any]
) -> dict[str, Any]:
    if prompt_kwargs is None:
        return keywords
    if not isinstance(prompt_kwargs, Mapping):
        raise TypeError(
            f"expected a mapping as prompt_kwargs, found {type(prompt_kwargs).__name__}; "
            "give the templates' values, and history=, as keywords"
        )
    _log.warning("prompt_kwargs is deprecated: give the templates' values as keywords")
    return {k: v for k, v in prompt_kwargs.items() if k not in _RESERVED_KEYS} | keywords


def _added(prompt: Sequence[Message], history: Sequence[Message]) -> list[Message]:
    """The prompt's new messages after the history, except the template's system message."""
    known = {message.id for message in history}
    start = len(prompt)
    while start and prompt[start - 1].id not in known and not prompt[start - 1].is_system:
        start -= 1
    return list(prompt[start:])


def _declined(calls: Sequence[ToolCall], stop_reason: str | None) -> list[Message]:
    """Error results for the calls of an unfinished reply, so that the history can be sent again."""
    if calls:
        cause = f"the reply did not finish (stop reason: {stop_reason!r})"
        text = f"{cause}, so its tool calls were not run: {_names(calls)}"
        warnings.warn(text, PendingToolCallsWarning, stacklevel=3)
    return [ToolMessage(not_run(call, stop_reason)) for call in calls]


def _warn_of_pending(calls: Sequence[ToolCall], max_lm_calls: int) -> None:
    pending = f"tool calls pending, which were not run: {_names(calls)}"
    text = f"reached max_lm_calls={max_lm_calls} with {pending if calls else 'the turn paused'}"
    warnings.warn(text, PendingToolCallsWarning, stacklevel=3)


def _names(calls: Sequence[ToolCall]) -> str:
    return ", ".join(printable(call.name) for call in calls)
