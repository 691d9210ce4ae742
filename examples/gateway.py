"""Six providers' APIs from one upstream, with a log: `uvicorn --factory gateway:create_app`."""

import os
from contextlib import aclosing, suppress

import httpx
from fastapi import BackgroundTasks, FastAPI, Request, Response
from fastapi.responses import StreamingResponse

import chatcodec as cc
from chatcodec.store import open_async_store

APIS = {"completions": "openai-chat", "responses": "openai-responses", "messages": "anthropic"}
APIS |= {"chat": "ollama", "generateContent": "gemini", "streamGenerateContent": "gemini"}
APIS |= {"converse": "bedrock", "converse-stream": "bedrock"}


def create_app(provider="openai-chat", server=None, database="gateway.db"):
    app, model, key = FastAPI(), os.environ["UPSTREAM_MODEL"], os.getenv("UPSTREAM_KEY", "none")
    headers = {"content-type": "application/json", "authorization": f"Bearer {key}"}  # Ours alone.
    headers["connection"] = "close"  # llama.cpp drops a kept one after a stream, without saying so.
    upstream = httpx.AsyncClient(base_url=os.environ["UPSTREAM_URL"], headers=headers, timeout=600)

    async def log(asked, bridge):
        async with await open_async_store(database) as store:
            await store.append((reply := bridge.message()).id, [*asked.messages, reply])

    async def relay(bridge, answer):
        async with aclosing(answer):
            with suppress(httpx.HTTPError):  # The last `feed` tells the client of a cut.
                async for chunk in answer.aiter_bytes():
                    yield bridge.feed(chunk)
        yield bridge.feed(b"")

    @app.post("/{path:path}")
    async def serve(path: str, http: Request, afterwards: BackgroundTasks):
        client = APIS.get(action := path.replace(":", "/").rpartition("/")[2])
        if client is None or "origin" in http.headers:  # No web page may spend your money.
            return Response(status_code=404)
        bridge, answer = cc.Bridge(client, provider, server=server), None
        in_url = {"stream": "stream" in action} if client in ("gemini", "bedrock") else {}
        try:
            asked = cc.Request.loads(await http.body(), client)
            body = bridge.request(asked, model=model, **in_url)
            sent = upstream.build_request("POST", bridge.path, content=body)
            if (answer := await upstream.send(sent, stream=bridge.stream)).is_error:
                status, body = bridge.error(answer.status_code, await answer.aread())
            elif bridge.stream:
                afterwards.add_task(log, asked, bridge)  # It runs even if the client hangs up.
                return StreamingResponse(relay(bridge, answer), media_type=bridge.content_type)
            else:
                status, body = 200, bridge.reply(answer.content)
                afterwards.add_task(log, asked, bridge)
        except (cc.ChatCodecError, httpx.HTTPError) as error:
            is_clients = answer is None and isinstance(error, cc.ChatCodecError)
            status, body = bridge.error(400 if is_clients else 502, str(error))
        return Response(body, status, media_type=bridge.content_type)

    return app
