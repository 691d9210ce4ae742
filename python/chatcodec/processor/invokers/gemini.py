"""Google's Gemini API, and Gemini on Vertex AI."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from chatcodec.processor.invokers.failures import secrets_of
from chatcodec.processor.invokers.sdk import Request, SDKInvoker, with_schema


class GeminiInvoker(SDKInvoker):
    """`generateContent`, through `genai.Client(...).aio`. Hyperparameters are its `config`."""

    _format = _extra = "gemini"
    _module = "google.genai"
    _history_key = "contents"
    _flattened_key = "generationConfig"

    @property
    def _aio(self) -> Any:
        """One `genai.Client` holds both clients, so it is accepted too."""
        return self.client.aio if isinstance(self.client, self._sdk.Client) else self.client

    def _new_client(self) -> Any:
        return self._sdk.Client()

    def _is_async(self, client: Any) -> bool:
        return hasattr(getattr(client, "models", None), "generate_content_stream")

    def _request(self, history: Request, options: Request) -> Request:
        config = dict(options)
        # The processor runs the tools, not the SDK.
        config["automatic_function_calling"] = {"disable": True}
        if "systemInstruction" in history:
            if "system_instruction" in config:
                raise ValueError(
                    "'system_instruction' cannot be a hyperparameter: it follows from the messages"
                )
            config["system_instruction"] = history["systemInstruction"]
        if self._schema is not None:
            config["response_mime_type"] = "application/json"
            config = with_schema(config, "response_json_schema", self._schema.json_schema)
        checked = self._sdk.types.GenerateContentConfig.model_validate(config)
        if checked.candidate_count not in (None, 1):
            raise ValueError("'candidate_count' must be 1: an invoker returns one reply")
        return {"contents": history["contents"], "config": checked}

    async def _send(self, request: Request) -> Any:
        return await self._aio.models.generate_content(**request)

    async def _stream(self, request: Request) -> AsyncGenerator[Any, None]:
        # Closing the SDK's generator leaves the connection open, and the model writing, until a
        # garbage collection. Cancelling a task that waits inside it closes the connection at once.
        arrived: asyncio.Queue[Any] = asyncio.Queue()

        async def read() -> None:
            async for chunk in await self._aio.models.generate_content_stream(**request):
                arrived.put_nowait(chunk)

        reader = asyncio.create_task(read())
        reader.add_done_callback(lambda _: arrived.put_nowait(None))
        try:
            while (chunk := await arrived.get()) is not None:
                yield chunk
            reader.result()
        finally:
            reader.cancel()
            await asyncio.gather(reader, return_exceptions=True)

    def _secrets(self) -> set[str]:
        transport = getattr(self._aio, "_api_client", None)
        return secrets_of(transport, getattr(transport, "_http_options", None))

    async def _close_client(self) -> None:
        await self._aio.aclose()
        self.client.close()
