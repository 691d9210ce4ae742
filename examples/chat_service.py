"""A chat service: streaming, paging, edit and regenerate, and any provider on each turn.

    pip install fastapi httpx uvicorn
    MODEL_URL=http://127.0.0.1:8080 MODEL=smollm2 uvicorn --factory chat_service:create_app

`MODEL_URL` is a llama.cpp server, which speaks all three APIs. There is no log-in here.
"""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Literal

import httpx
from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel

import chatcodec as cc
from chatcodec.store import ConflictError, Entry, StoreError, open_async_store

PATHS = {
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "anthropic": "/v1/messages",
}
SERVERS = {"openai-responses": "llama.cpp"}
SYSTEM = cc.SystemMessage("Answer briefly.")
WINDOW_TOKENS = 1500
REPLY_TOKENS = 64


class Turn(BaseModel):
    provider: Literal["openai-chat", "openai-responses", "anthropic"]
    # Without a text, the last question is answered again.
    text: str | None = None


def create_app(
    models: httpx.AsyncClient | None = None, database: str | os.PathLike[str] = "chats.db"
) -> FastAPI:
    models = models or httpx.AsyncClient(base_url=os.environ["MODEL_URL"], timeout=120)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with models, await open_async_store(database) as app.state.store:
            yield

    app = FastAPI(lifespan=lifespan)

    @app.exception_handler(StoreError)
    async def refuse(request: Request, error: StoreError) -> JSONResponse:
        return JSONResponse(
            {"detail": str(error)}, 409 if isinstance(error, ConflictError) else 400
        )

    @app.get("/chats")
    async def chats() -> list[Entry]:
        return await app.state.store.recent()

    @app.get("/chats/{chat}")
    async def page(
        chat: str, last: Annotated[int, Query(ge=1, le=200)] = 20, before: str | None = None
    ) -> Response:
        messages = await app.state.store.load(chat, last, before=before)
        return Response(cc.dumps(list(messages)), media_type="application/json")

    @app.post("/chats/{chat}/forks/{new_chat}")
    async def fork(chat: str, new_chat: str, before: str) -> int:
        """To edit, fork before a question and ask another. To regenerate, fork before a reply."""
        return await app.state.store.fork(chat, new_chat, before=before)

    @app.post("/chats/{chat}")
    async def ask(chat: str, turn: Turn) -> StreamingResponse:
        history = await app.state.store.load(chat)
        length = len(history)
        if turn.text is not None:
            history.append(cc.UserMessage(turn.text))
        if history.last is None or not history.last.is_user:
            raise HTTPException(422, "there is no question to answer")
        events = answer(chat, history, length, turn.provider)
        return StreamingResponse(events, media_type="text/event-stream")

    async def answer(
        chat: str, history: cc.MessageList, length: int, provider: str
    ) -> AsyncIterator[str]:
        body = cc.request(
            cc.MessageList([SYSTEM, *history]).repair().fit(WINDOW_TOKENS),
            provider,
            model=os.environ.get("MODEL", "smollm2"),
            max_tokens=REPLY_TOKENS,
            cache=True,
            server=SERVERS.get(provider),
            stream=True,
        )
        reply, headers = cc.Accumulator(provider), {"content-type": "application/json"}
        try:
            async with models.stream("POST", PATHS[provider], content=body, headers=headers) as sse:
                async for chunk in sse.raise_for_status().aiter_bytes():
                    for delta in reply.feed_bytes(chunk):
                        yield event(**{delta.kind: delta.text})
            # This raises if the connection was cut, so that half a reply is never saved.
            for delta in reply.feed_bytes(b""):
                yield event(**{delta.kind: delta.text})
            history.append(reply.message())
            # The question and its answer are saved together, unless another turn or an edit
            # was quicker. An edit can leave the length as it was, so the last id is checked too.
            last_id = history[length - 1].id if length else None
            await app.state.store.append(
                chat, history[length:], expect_length=length, expect_last=last_id
            )
        except (httpx.HTTPError, cc.ChatCodecError) as error:
            yield event(error=str(error))
        else:
            # A reply that hit the token limit keeps its stop reason, and the client is told.
            yield event(saved=history[-1].id, is_unfinished=history[-1].is_unfinished)

    return app


def event(**data: str | bool) -> str:
    return f"data: {json.dumps(data)}\n\n"
