"""The endpoint that the Vercel AI SDK's `useChat` calls, in front of an OpenAI-style server.

UPSTREAM_URL=http://127.0.0.1:8080 UPSTREAM_MODEL=smollm2 uvicorn --factory use_chat:create_app
"""

import os

import httpx
from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, StreamingResponse

import chatcodec as cc


def create_app():
    app, model, key = FastAPI(), os.environ["UPSTREAM_MODEL"], os.getenv("UPSTREAM_KEY", "none")
    headers = {"content-type": "application/json", "authorization": f"Bearer {key}"}
    upstream = httpx.AsyncClient(base_url=os.environ["UPSTREAM_URL"], headers=headers, timeout=600)

    async def events(body, emitter):
        reply = cc.Accumulator("openai-chat")
        try:
            async with upstream.stream("POST", "/v1/chat/completions", content=body) as answer:
                async for chunk in answer.raise_for_status().aiter_bytes():
                    yield b"".join(map(emitter.feed, reply.feed_bytes(chunk)))
            yield b"".join(map(emitter.feed, reply.feed_bytes(b""))) + emitter.end(reply.message())
        except (httpx.HTTPError, cc.ChatCodecError) as error:
            yield emitter.fail(error)

    @app.post("/api/chat")
    async def chat(http: Request):
        # A page of another site cannot send this type unless the server allows it.
        if not http.headers.get("content-type", "").startswith("application/json"):
            return PlainTextResponse("expected application/json", 415)
        try:
            history = cc.loads(await http.body(), format="vercel-ai").repair()
            body = cc.request(history, "openai-chat", model=model, stream=True)
        except cc.ChatCodecError as error:
            return PlainTextResponse(str(error), 400)
        emitter, version = cc.Emitter("vercel-ai"), {"x-vercel-ai-ui-message-stream": "v1"}
        return StreamingResponse(events(body, emitter), 200, version, emitter.content_type)

    return app
