"""OpenAI's Chat Completions and Responses, and the servers that speak them."""

from collections.abc import AsyncGenerator
from typing import Any

from chatcodec.declarations import server_named
from chatcodec.processor.invokers.failures import ReportedError
from chatcodec.processor.invokers.ready_body import ReadyBodyInvoker
from chatcodec.processor.invokers.schemas import closed, is_strict
from chatcodec.processor.invokers.sdk import Request, with_schema
from chatcodec.processor.response_schema import ResponseSchema


class _OpenAIInvoker(ReadyBodyInvoker):
    _plain_client = "AsyncOpenAI"
    _module = _extra = "openai"

    def _new_client(self) -> Any:
        return self._sdk.AsyncOpenAI()

    def _is_async(self, client: Any) -> bool:
        return hasattr(client, "chat") and not isinstance(client, self._sdk.OpenAI)


class OpenAIChatInvoker(_OpenAIInvoker):
    """Chat Completions, through `openai.AsyncOpenAI`."""

    _format = "openai-chat"

    @property
    def _resource(self) -> Any:
        return self.client.chat.completions

    def _request(self, history: Request, options: Request) -> Request:
        if options.get("n") not in (None, 1):
            raise ValueError("the hyperparameter 'n' must be 1: an invoker returns one reply")
        request = history | options
        if self._schema is not None:
            schema = {"type": "json_schema", "json_schema": _json_schema(self._schema)}
            request = with_schema(request, "response_format", schema)
        return request

    async def _send(self, request: Request) -> Any:
        response = await self._create(request)
        # Gateways report an upstream failure with a 200.
        for owner in (response, *(getattr(response, "choices", None) or ())[:1]):
            _raise_if_failed(owner)
        return response

    async def _stream(self, request: Request) -> AsyncGenerator[Any, None]:
        async with await self._create(request) as chunks:
            async for chunk in chunks:
                for choice in chunk.choices or ():
                    _raise_if_failed(choice)
                yield chunk

    def _for_mode(self, request: Request, is_streamed: bool) -> Request:
        options = request.pop("stream_options", {"include_usage": True})
        if not is_streamed:
            return request
        if "stream_options" in server_named(self.server, self._format).refused_keys:
            options = None
        return request | {"stream": True} | ({} if options is None else {"stream_options": options})


class OpenAIResponsesInvoker(_OpenAIInvoker):
    """The Responses API, through `openai.AsyncOpenAI`. The whole history goes with every call."""

    _format = "openai-responses"
    _history_key = "input"

    @property
    def _resource(self) -> Any:
        return self.client.responses

    def _request(self, history: Request, options: Request) -> Request:
        if options.get("background"):
            raise ValueError("'background' cannot be a hyperparameter: an invoker awaits its reply")
        request = history | options
        if self._schema is not None:
            schema = {"type": "json_schema", **_json_schema(self._schema)}
            request["text"] = with_schema(request.get("text"), "format", schema)
        return request

    async def _send(self, request: Request) -> Any:
        response = await self._create(request)
        _raise_if_failed(response)
        status = getattr(response, "status", None)
        if status in ("failed", "cancelled", "queued", "in_progress"):
            raise ValueError(f"expected a finished response, found a {status} one")
        return response

    async def _stream(self, request: Request) -> AsyncGenerator[Any, None]:
        async with await self._create(request) as events:
            async for event in events:
                if event.type == "error":
                    raise ReportedError({"code": event.code, "message": event.message})
                _raise_if_failed(getattr(event, "response", None))
                yield event

    def _for_mode(self, request: Request, is_streamed: bool) -> Request:
        return request | {"stream": True} if is_streamed else request


def _json_schema(schema: ResponseSchema) -> Request:
    """Strict where it can be. A class's schema is narrowed for that; a written one never is."""
    sent = schema.json_schema
    if isinstance(schema.source, type) and is_strict(narrower := closed(sent)):
        sent = narrower
    return {"name": schema.name, "schema": sent, "strict": is_strict(sent)}


def _raise_if_failed(response: Any) -> None:
    if error := getattr(response, "error", None):
        raise ReportedError(error.to_dict() if hasattr(error, "to_dict") else error)
