"""Ollama's own chat API."""

from binascii import a2b_base64
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from chatcodec.formats.shared.output import Output
from chatcodec.processor.invokers.failures import secrets_of
from chatcodec.processor.invokers.schemas import flattened
from chatcodec.processor.invokers.sdk import Request, SDKInvoker, with_schema

_CHAT_ARGUMENTS = ("tools", "think", "format", "keep_alive", "logprobs", "top_logprobs")


class OllamaInvoker(SDKInvoker):
    """`/api/chat`, through `ollama.AsyncClient`. Other hyperparameters become its `options`."""

    _format = _module = _extra = "ollama"

    def _new_client(self) -> Any:
        return self._sdk.AsyncClient()

    def _is_async(self, client: Any) -> bool:
        return callable(getattr(client, "chat", None)) and not isinstance(client, self._sdk.Client)

    def _definitions(self, output: Output) -> list[Any]:
        tools = super()._definitions(output)
        for function in (tool["function"] for tool in tools):
            function["parameters"] = flattened(function["parameters"])
        return tools

    def _request(self, history: Request, options: Request) -> Request:
        rest = dict(options)
        request = {key: rest.pop(key) for key in _CHAT_ARGUMENTS if key in rest}
        given = dict(rest.pop("options", None) or {})
        if model_options := {k: v for k, v in (given | rest).items() if v is not None}:
            request["options"] = model_options
        if self._schema is not None:
            request = with_schema(request, "format", self._schema.json_schema)
        return request | {"messages": list(map(_with_image_bytes, history["messages"]))}

    async def _send(self, request: Request) -> Any:
        return await self.client.chat(**request)

    async def _stream(self, request: Request) -> AsyncGenerator[Any, None]:
        async with aclosing(await self.client.chat(**request, stream=True)) as chunks:
            async for chunk in chunks:
                yield chunk

    def _secrets(self) -> set[str]:
        return secrets_of(getattr(self.client, "_client", None))


def _with_image_bytes(message: Request) -> Request:
    """Pass images as bytes. The SDK reads a string as a path if such a file exists."""
    if not message.get("images"):
        return message
    return message | {"images": [a2b_base64(image) for image in message["images"]]}
