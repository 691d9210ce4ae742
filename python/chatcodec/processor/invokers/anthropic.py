"""Anthropic's Messages API."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from chatcodec.message import Message
from chatcodec.processor.invokers.ready_body import ReadyBodyInvoker
from chatcodec.processor.invokers.schemas import has_open_object
from chatcodec.processor.invokers.sdk import Request, with_schema
from chatcodec.processor.invokers.turns import start_of_turn

# Past this the SDK expects ten minutes of output, and refuses to wait for it unstreamed.
_MOST_UNSTREAMED_TOKENS = 21_333


class AnthropicInvoker(ReadyBodyInvoker):
    """The Messages API, through `anthropic.AsyncAnthropic`."""

    _format = _module = _extra = "anthropic"
    _plain_client = "AsyncAnthropic"

    @property
    def _resource(self) -> Any:
        return self.client.messages

    def _new_client(self) -> Any:
        return self._sdk.AsyncAnthropic()

    def _is_async(self, client: Any) -> bool:
        # The clients for Bedrock and Vertex share only this base with the plain one.
        bases = [cls.__name__ for cls in type(client).__mro__]
        return hasattr(client, "messages") and "SyncAPIClient" not in bases

    def _request(self, history: Request, options: Request) -> Request:
        request = history | options
        if self._schema is not None:
            schema = {"type": "json_schema", "schema": self._adapt_schema(self._schema.json_schema)}
            request["output_config"] = with_schema(request.get("output_config"), "format", schema)
        return request

    def _with_continuation(self, messages: Sequence[Message], options: Request) -> Request:
        """Add the turn's container, where code that called a tool or was paused is waiting."""
        given, container_id = options.get("container"), _container_of_turn(messages)
        if container_id is None or isinstance(given, str):
            return options
        return options | {"container": {"id": container_id, **given} if given else container_id}

    def _adapt_schema(self, schema: Request) -> Request:
        # The SDK would turn a mapping into an object that must be empty. A refusal is better.
        if not has_open_object(schema):
            with suppress(ValueError):
                return dict(self._sdk.transform_schema(schema))
        return schema

    def _must_stream(self, request: Request) -> bool:
        limit = request["max_tokens"]
        # The SDK has a lower limit for some slow models.
        lower = getattr(self._sdk._constants, "MODEL_NONSTREAMING_TOKENS", {})
        return isinstance(limit, int) and limit > lower.get(
            request["model"], _MOST_UNSTREAMED_TOKENS
        )

    def _for_mode(self, request: Request, is_streamed: bool) -> Request:
        return request | {"stream": True} if is_streamed else request

    async def _send(self, request: Request) -> Any:
        return await self._create(request)

    async def _stream(self, request: Request) -> AsyncGenerator[Any, None]:
        async with await self._create(request) as events:
            async for event in events:
                yield event


def _container_of_turn(messages: Sequence[Message]) -> str | None:
    for message in reversed(messages[start_of_turn(messages) :]):
        match message.extensions:
            case {"anthropic": {"$reply": {"container": {"id": str(container_id), **rest}}}}:
                return None if _is_past(rest.get("expires_at")) else container_id
    return None


def _is_past(time: Any) -> bool:
    try:
        return datetime.fromisoformat(time) < datetime.now(UTC)
    except (TypeError, ValueError):
        return False
