"""For each provider: its real SDK aimed at a loopback URL, and small replies in its spelling."""

import json
import ssl

import anthropic
import httpx2
import ollama
import openai
from google import genai

from chatcodec.processor import (
    AnthropicInvoker,
    GeminiInvoker,
    OllamaInvoker,
    OpenAIChatInvoker,
    OpenAIResponsesInvoker,
)
from tests.processor.loopback import Reply, json_reply

KEY = "made-up-secret-0123456789"
# Loading the system's certificates for each client would be most of these tests' time.
_TRANSPORT = {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "trust_env": False}


class Provider:
    """`text` and `call` give a whole reply, and `events` streams "Hi there"."""

    def __repr__(self):
        return self.format

    def invoker(self, url, timeout=30, **options):
        return self.invoker_class("a-model", client=self.client(url, timeout), **options)

    def stream(self, events, ending="whole"):
        body = "".join(map(self.frame, events)).encode()
        return Reply(body, content_type="text/event-stream", ending=ending)

    def frame(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    def error(self, status, message="no"):
        return json_reply({"error": {"code": status, "message": message}}, status)


class Chat(Provider):
    format = "openai-chat"
    invoker_class = OpenAIChatInvoker

    def client(self, url, timeout, retries=0):
        transport = openai.DefaultAsyncHttpxClient(**_TRANSPORT)
        return openai.AsyncOpenAI(
            base_url=url, api_key=KEY, max_retries=retries, timeout=timeout, http_client=transport
        )

    def text(self, text):
        return self._reply({"content": text})

    def call(self, name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        return self._reply({"tool_calls": [{"id": "c1", "type": "function", "function": function}]})

    def events(self):
        steps = [({"content": "Hi"}, None), ({"content": " there"}, None), ({}, "stop")]
        return [
            {
                "object": "chat.completion.chunk",
                "choices": [{"index": 0, "delta": delta, "finish_reason": reason}],
            }
            for delta, reason in steps
        ]

    def overload_event(self):
        return {"error": {"type": "server_error", "message": "The engine is overloaded"}}

    def _reply(self, message):
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7}
        return json_reply({"object": "chat.completion", "choices": [choice], "usage": usage})


class Responses(Chat):
    format = "openai-responses"
    invoker_class = OpenAIResponsesInvoker

    def text(self, text):
        return json_reply(self._response([self._item(text)]))

    def call(self, name, arguments):
        item = {"type": "function_call", "call_id": "c1", "name": name}
        return json_reply(self._response([item | {"arguments": json.dumps(arguments)}]))

    def events(self):
        place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
        item = self._item("") | {"content": []}
        return [
            {"type": "response.output_item.added", "output_index": 0, "item": item},
            {"type": "response.content_part.added", **place, "part": self._item("")["content"][0]},
            {"type": "response.output_text.delta", **place, "delta": "Hi"},
            {"type": "response.output_text.delta", **place, "delta": " there"},
            {"type": "response.completed", "response": self._response([self._item("Hi there")])},
        ]

    def overload_event(self):
        return {"type": "error", "code": "server_is_overloaded", "message": "Try later"}

    def _item(self, text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return {"type": "message", "id": "msg_1", "role": "assistant", "content": content}

    def _response(self, output):
        usage = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
        return {"object": "response", "status": "completed", "output": output, "usage": usage}


class Anthropic(Provider):
    format = "anthropic"
    invoker_class = AnthropicInvoker

    def client(self, url, timeout):
        transport = anthropic.DefaultAsyncHttpxClient(**_TRANSPORT)
        return anthropic.AsyncAnthropic(
            base_url=url, api_key=KEY, max_retries=0, timeout=timeout, http_client=transport
        )

    def text(self, text):
        return json_reply(self._message([{"type": "text", "text": text}]))

    def call(self, name, arguments):
        block = {"type": "tool_use", "id": "c1", "name": name, "input": arguments}
        return json_reply(self._message([block]))

    def events(self):
        delta = {"type": "content_block_delta", "index": 0}
        block = {"type": "text", "text": ""}
        return [
            {"type": "message_start", "message": self._message([])},
            {"type": "content_block_start", "index": 0, "content_block": block},
            delta | {"delta": {"type": "text_delta", "text": "Hi"}},
            delta | {"delta": {"type": "text_delta", "text": " there"}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_stop"},
        ]

    def overload_event(self):
        return {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}

    def _message(self, content):
        usage = {"input_tokens": 5, "output_tokens": 2}
        return {"type": "message", "role": "assistant", "content": content, "usage": usage}


class Gemini(Provider):
    format = "gemini"
    invoker_class = GeminiInvoker

    def client(self, url, timeout):
        options = {"base_url": url, "timeout": int(timeout * 1000)}
        # Left to itself the SDK takes aiohttp if that is installed, and sleeps after a refusal.
        options |= {"httpx_async_client": httpx2.AsyncClient(**_TRANSPORT)}
        options |= {"client_args": _TRANSPORT, "async_client_args": _TRANSPORT}
        return genai.Client(api_key=KEY, vertexai=False, http_options=options).aio

    def text(self, text):
        return json_reply(self._response({"text": text}))

    def call(self, name, arguments):
        return json_reply(self._response({"functionCall": {"name": name, "args": arguments}}))

    def events(self):
        steps = [("Hi", None), (" there", None), ("", "STOP")]
        return [self._response({"text": text}, reason) for text, reason in steps]

    def overload_event(self):
        return {"error": {"code": 503, "message": "Try later", "status": "UNAVAILABLE"}}

    def _response(self, part, reason="STOP"):
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": reason}
        usage = {"promptTokenCount": 5, "candidatesTokenCount": 2}
        return {"candidates": [candidate], "usageMetadata": usage}


class Ollama(Provider):
    format = "ollama"
    invoker_class = OllamaInvoker

    def client(self, url, timeout):
        headers = {"Authorization": f"Bearer {KEY}"}
        return ollama.AsyncClient(url, timeout=timeout, headers=headers, **_TRANSPORT)

    def text(self, text):
        return json_reply(self._response({"content": text}))

    def call(self, name, arguments):
        call = {"function": {"name": name, "arguments": arguments}}
        return json_reply(self._response({"content": "", "tool_calls": [call]}))

    def events(self):
        steps = [("Hi", False), (" there", False), ("", True)]
        return [self._response({"content": text}, done) for text, done in steps]

    def overload_event(self):
        return {"error": "server busy, please try again"}

    def frame(self, event):
        return json.dumps(event) + "\n"

    def error(self, status, message="no"):
        return json_reply({"error": message}, status)

    def _response(self, message, done=True):
        counts = {"prompt_eval_count": 5, "eval_count": 2} if done else {}
        return {"message": {"role": "assistant", **message}, "done": done, **counts}


PROVIDERS = CHAT, RESPONSES, ANTHROPIC, GEMINI, OLLAMA = (
    Chat(),
    Responses(),
    Anthropic(),
    Gemini(),
    Ollama(),
)
