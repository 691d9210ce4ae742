"""What the invokers on official SDKs share: render, send, read the reply, translate errors."""

import logging
from abc import abstractmethod
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing
from time import perf_counter
from types import SimpleNamespace
from typing import Any, ClassVar, Self, TypeAlias, cast

from chatcodec._backend import current_backend
from chatcodec._extras import require
from chatcodec.codec.losses import report_losses
from chatcodec.codec.parse import parse
from chatcodec.codec.tool_specs import NO_TOOLS, ToolSpec, write_tools
from chatcodec.codec.write import write
from chatcodec.declarations import server_named
from chatcodec.declarations.names import renamings
from chatcodec.errors import ChatCodecError, LossError, OnLoss
from chatcodec.exchange.accumulator import Accumulator
from chatcodec.exchange.keys import merge
from chatcodec.exchange.parameter_writer import NEUTRAL, write_parameters
from chatcodec.exchange.request_writer import start_body
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.output import Output
from chatcodec.formats.table import format_named
from chatcodec.message import Message
from chatcodec.message.media_files import StrPath
from chatcodec.processor.errors import BaseInvokerError, ProviderInvalidArgsError
from chatcodec.processor.events import Event, EventEmitter
from chatcodec.processor.invokers.base import BaseLMInvoker, as_output
from chatcodec.processor.invokers.failures import raise_if_no_answer, secrets_of, translate
from chatcodec.processor.invokers.turns import is_about_stale_thinking, with_less_thinking
from chatcodec.processor.output import LMOutput
from chatcodec.processor.prompt import copy_history
from chatcodec.processor.response_schema import SchemaLike
from chatcodec.processor.tools import ToolLike, as_tools

_log = logging.getLogger("chatcodec.processor")

Request: TypeAlias = dict[str, Any]


class SDKInvoker(BaseLMInvoker):
    """A model behind an SDK's async client. Retries and timeouts are that client's."""

    _format: ClassVar[str]
    _module: ClassVar[str]
    _extra: ClassVar[str]
    _history_key: ClassVar[str] = "messages"
    # The object of the body whose members the SDK takes as arguments of their own.
    _flattened_key: ClassVar[str] = ""
    server: str | None = None

    def __init__(
        self,
        model: str,
        *,
        client: Any = None,
        tools: Iterable[ToolLike] | None = None,
        response_schema: SchemaLike | None = None,
        default_hyperparameters: Mapping[str, Any] | None = None,
        on_loss: OnLoss = "warn",
        file_root: StrPath | None = None,
        server: str | None = None,
    ) -> None:
        """Without `client`, the SDK makes one from its environment variables.

        `on_loss`, `file_root` and `server` are those of `chatcodec.render`.
        """
        self._sdk = require(self._module, self._extra)
        if not isinstance(model, str):
            raise TypeError(f"expected a model's name, found {type(model).__name__}")
        server_named(server, self._format)
        super().__init__(tools=tools, response_schema=response_schema)
        self.model = model
        self.default_hyperparameters = dict(default_hyperparameters or {})
        self.on_loss = on_loss
        self.file_root = file_root
        self.server = server
        self._owns_client = client is None
        try:
            self.client = self._new_client() if client is None else client
        except Exception as error:
            raise translate(error, self._place, ()) from error
        if not self._is_async(self.client):
            raise TypeError(
                f"{type(self).__name__} needs the async client of {self._module}, "
                f"found {type(client).__name__}"
            )

    async def invoke(
        self,
        messages: Sequence[Message],
        hyperparameters: Mapping[str, Any] | None = None,
        event_emitter: EventEmitter | None = None,
    ) -> LMOutput:
        """Call the model once. With an emitter, stream, and emit its text and thinking."""
        schema, on_loss, started = self._schema, self.on_loss, perf_counter()
        sent: Sequence[Message] = copy_history(messages)
        options = self._with_continuation(
            sent, {**self.default_hyperparameters, **(hyperparameters or {})}
        )
        output = Output(self._format, server=self.server)
        options = self._with_neutral(_with_tools(options, self._definitions(output)), output)
        report_losses(output.losses, on_loss)
        while True:
            request = self._prepared(sent, options, on_loss, event_emitter is not None)
            try:
                if event_emitter is None and not self._must_stream(request):
                    reply = await self._whole_reply(request)
                else:
                    reply = await self._streamed_reply(request, event_emitter or EventEmitter())
                break
            except ProviderInvalidArgsError as error:
                fewer = self._without_refused_thinking(sent, error)
                if fewer is None:
                    raise
            # The other losses have been reported.
            sent, on_loss = fewer, "ignore"
        raise_if_no_answer(reply, self._place)
        return as_output(reply, schema, perf_counter() - started)

    async def aclose(self) -> None:
        """Close the client, if this invoker made it."""
        if self._owns_client:
            await self._close_client()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return self._place

    @abstractmethod
    def _new_client(self) -> Any: ...

    @abstractmethod
    def _is_async(self, client: Any) -> bool: ...

    @abstractmethod
    def _request(self, history: Request, options: Request) -> Request:
        """The SDK's arguments, but for the model."""

    @abstractmethod
    async def _send(self, request: Request) -> Any:
        """The SDK's reply."""

    @abstractmethod
    def _stream(self, request: Request) -> AsyncGenerator[Any, None]:
        """The SDK's events. Closing the generator releases the connection."""

    def _with_continuation(self, messages: Sequence[Message], options: Request) -> Request:
        """The hyperparameters, with what the provider needs to go on with the last turn."""
        return options

    def _must_stream(self, request: Request) -> bool:
        return False

    def _for_mode(self, request: Request, is_streamed: bool) -> Request:
        """The request, with the keys that say whether to stream."""
        return request

    def _secrets(self) -> set[str]:
        return secrets_of(self.client)

    async def _close_client(self) -> None:
        await self.client.close()

    @property
    def _place(self) -> str:
        return f"{type(self).__name__}({self.model!r})"

    @property
    def _provider(self) -> Provider:
        return cast(Provider, format_named(self._format))

    def _with_neutral(self, options: Request, output: Output) -> Request:
        """The hyperparameters, with the neutral ones where the provider has them."""
        declared, model = self._provider.declaration, options.get("model", self.model)
        names = [*NEUTRAL, "schema"]
        names += [] if isinstance(options.get("reasoning"), Mapping) else ["reasoning"]
        # Where the provider takes this key itself, it goes as it is.
        limits = declared.parameters.get("max_tokens")
        paths = (declared.request.max_tokens, *(limits.other_paths if limits else ()))
        names += [] if ["max_tokens"] in paths else ["max_tokens"]
        body = {key: value for key, value in options.items() if key not in names}
        # An SDK's mark for a key that is left out is false.
        neutral = {k: v for k in names if (v := options.get(k)) or type(v) in (int, float, bool)}
        limit = start_body(self._provider, output, None, neutral.pop("max_tokens", None), NO_TOOLS)
        merge(body, limit, {})
        write_parameters(body, neutral, declared, output, model)
        return {**body.pop(self._flattened_key, {}), **body} if self._flattened_key else body

    def _definitions(self, output: Output) -> list[Any]:
        """The tools' definitions, as `chatcodec.request` writes them."""
        tools = as_tools(self.tools)
        renamed = renamings([tool.name for tool in tools], self._provider.declaration.tools.names)
        for _ in renamed:
            output.lose("such a tool name: respelled", "$.tools")
        specs = [ToolSpec(renamed.get(t.name, t.name), t.description, t.parameters) for t in tools]
        return write_tools(specs, self._provider, output)[0]

    def _without_refused_thinking(
        self, messages: Sequence[Message], error: ProviderInvalidArgsError
    ) -> list[Message] | None:
        """What to send in place of these, if the error is about their thinking."""
        if self.on_loss == "raise" or not is_about_stale_thinking(error):
            return None
        fewer = with_less_thinking(messages)
        if fewer is not None:
            reason = f"{self._format} refused signed thinking as stale: sent again without it"
            _log.warning("%s: %s", self._place, reason)
            if callable(self.on_loss):
                self.on_loss(LossError(reason, "$"))
        return fewer

    def _prepared(
        self, messages: Sequence[Message], options: Request, on_loss: OnLoss, is_streamed: bool
    ) -> Request:
        data = write(messages, self._format, "request", on_loss, self.file_root, self.server)
        return self._full_request(current_backend.decode_json(data), dict(options), is_streamed)

    def _full_request(self, history: Request, options: Request, is_streamed: bool) -> Request:
        for key in ("stream", self._history_key, *history):
            if key in options:
                source = "an event_emitter" if key == "stream" else "the messages"
                raise ValueError(f"{key!r} cannot be a hyperparameter: it follows from {source}")
        request = {"model": options.pop("model", self.model)} | self._request(history, options)
        return self._for_mode(request, is_streamed or self._must_stream(request))

    async def _whole_reply(self, request: Request) -> Message:
        try:
            response = await self._send(request)
            if isinstance(response, str | bytes):
                raise ValueError("the reply is not JSON; check the client's base URL")
            replies = [message for message in parse(response, self._format) if message.is_assistant]
            if len(replies) != 1:
                raise ValueError(f"expected one reply, found {len(replies)}")
        except Exception as error:
            raise self._failure(error, request) from error
        return replies[0]

    async def _streamed_reply(self, request: Request, emitter: EventEmitter) -> Message:
        accumulator = Accumulator(self._format)
        # Emitting stays outside `_deltas`, so that a handler's error is never the provider's.
        async with aclosing(self._deltas(request, accumulator)) as deltas:
            async for delta in deltas:
                await emitter.emit(delta)
        return accumulator.message()

    async def _deltas(
        self, request: Request, accumulator: Accumulator
    ) -> AsyncGenerator[Event, None]:
        try:
            async with aclosing(self._stream(request)) as events:
                async for event in events:
                    for delta in accumulator.feed(event):
                        if delta.kind in ("text", "thinking") and delta.text:
                            yield Event(delta.kind, delta.text)
            # The SDKs take a connection that closes early for the end of the reply.
            if not accumulator.has_ended:
                raise ConnectionError("the stream ended before the reply was complete")
        except Exception as error:
            failure = self._failure(error, request)
            failure.partial = _partial_reply(accumulator)
            raise failure from error

    def _failure(self, error: Exception, request: Request) -> BaseInvokerError:
        headers = SimpleNamespace(headers=request.get("extra_headers"))
        return translate(error, self._place, self._secrets() | secrets_of(headers))


def _with_tools(options: Request, definitions: list[Any]) -> Request:
    """Add our tools to any among the hyperparameters, such as a provider's built-in ones."""
    tools = [*definitions, *(options.get("tools") or ())]
    others = {key: value for key, value in options.items() if key != "tools"}
    return others | {"tools": tools} if tools else others


def with_schema(options: Request | None, key: str, schema: object) -> Request:
    """The response schema under `key`, where it must not silently replace a hyperparameter."""
    if options and options.get(key):
        raise ValueError(f"{key!r} cannot be a hyperparameter: it follows from the response schema")
    return {**(options or {}), key: schema}


def _partial_reply(accumulator: Accumulator) -> Message | None:
    try:
        message = accumulator.message()
    except ChatCodecError:
        return None
    if not message.parts:
        return None
    # An SDK raises for an error event itself, so the accumulator may have seen only a good ending.
    return message if message.is_unfinished else message.replace(stop_reason="error")
