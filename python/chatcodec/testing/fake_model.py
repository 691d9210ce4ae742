"""A scripted model behind the six providers' APIs, on loopback."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self, TypeAlias
from urllib.parse import unquote

from chatcodec.codec.counting import count_tokens
from chatcodec.declarations import DECLARATIONS, PROVIDERS
from chatcodec.errors import ChatCodecError
from chatcodec.exchange.accumulator import deltas_of
from chatcodec.exchange.bridge import Bridge
from chatcodec.exchange.emitter import Emitter
from chatcodec.exchange.reply import checked_reply, reply
from chatcodec.exchange.request import Request
from chatcodec.formats.streaming import Delta
from chatcodec.history.items import MessageLike
from chatcodec.message import AssistantMessage, Message, Usage
from chatcodec.vocabulary import MAX_MESSAGE_BYTES

Scripted: TypeAlias = str | MessageLike

_UNPAIRED = ("unanswered_call", "orphaned_result", "misplaced_result")
# Each path's pattern, its format, and whether the path itself asks for a stream.
_ROUTES = [
    (re.escape(path.partition("?")[0]).replace(r"\{model\}", "(?P<model>.+)"), name, is_streamed)
    for name in PROVIDERS
    for is_streamed, path in enumerate(DECLARATIONS[name].endpoint[:2])
    if isinstance(path, str) and path
]
_WORDS = re.compile(r"\S*\s+|\S+")


class FakeModel:
    """Serves all six providers' APIs at their real paths under `url`, inside a `with` block.

    `replies` are strings and messages to give in turn, or a function from a `Request` to one.
    `requests` has those that came. A history whose calls and results do not pair up gets a 400.
    """

    __module__ = "chatcodec.testing"

    def __init__(self, replies: Iterable[Scripted] | Callable[[Request], Scripted]) -> None:
        self.requests: list[Request] = []
        self._function = replies if callable(replies) else None
        listed = () if callable(replies) else [replies] if isinstance(replies, str) else replies
        self._replies = iter([_as_message(item) for item in listed])
        self._server: _Server | None = None

    @property
    def url(self) -> str:
        """Such as `http://127.0.0.1:50123`. OpenAI's SDK wants `/v1` after it."""
        if self._server is None:
            raise ValueError("a FakeModel has a URL only inside its with block")
        return f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._server is not None:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def _answer(self, path: str, body: bytes) -> tuple[int, str, Iterable[bytes]]:
        """The status, the content type and the chunks of the body."""
        routes = ((re.fullmatch(pattern, path), name, flag) for pattern, name, flag in _ROUTES)
        found, format, is_streamed = next((it for it in routes if it[0]), (None, PROVIDERS[0], 0))
        if found is None:
            return _refusal(format, 404, "no provider has this path")
        try:
            request = Request.loads(body, format)
        except ChatCodecError as error:
            return _refusal(format, 400, str(error))
        if found.groupdict():
            request = request.replace(model=unquote(found["model"]), stream=bool(is_streamed))
        self.requests.append(request)
        for problem in request.messages.check():
            if problem.kind in _UNPAIRED:
                words = f"{problem.kind.replace('_', ' ')} {problem.call_id!r}"
                return _refusal(format, 400, f"message {problem.index} has an {words}")
        try:
            given = self._function(request) if self._function else next(self._replies, None)
            if given is None:
                return _refusal(format, 400, "the fake model has no reply left")
            message = _completed(_as_message(given), request)
        except Exception as error:
            return _refusal(format, 500, f"the fake model's function raised {error!r}")
        if not request.stream:
            return 200, "application/json", [reply(message, format, on_loss="ignore")]
        emitter = Emitter(format, model=message.model, on_loss="ignore")
        return 200, emitter.content_type, _streamed(message, emitter)


def _as_message(given: Scripted) -> Message:
    return AssistantMessage(given) if isinstance(given, str) else checked_reply(given)


def _completed(message: Message, request: Request) -> Message:
    """The message with the model and the usage that a real reply would have."""
    estimate = Usage(count_tokens([*request.messages, *request.tools]), count_tokens(message))
    return message.replace(model=message.model or request.model, usage=message.usage or estimate)


def _streamed(message: Message, emitter: Emitter) -> Iterator[bytes]:
    # A signature must be sent with its thought, which `end` does for a whole message.
    is_signed = any(part.extensions for part in message.parts)
    for delta in () if is_signed else deltas_of(message):
        for word in _WORDS.findall(delta.text):
            yield emitter.feed(Delta(delta.kind, word, delta.index, delta.id, delta.name))
    yield emitter.end(message)


def _refusal(format: str, status: int, words: str) -> tuple[int, str, list[bytes]]:
    status, body = Bridge(format, format).error(status, {"message": words})
    return status, "application/json", [body]


class _Server(ThreadingHTTPServer):
    model: FakeModel


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() and len(length) < 12 else 0
        body = self.rfile.read(min(size, MAX_MESSAGE_BYTES))
        status, content_type, chunks = self.server.model._answer(self.path.partition("?")[0], body)
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        if isinstance(chunks, list):
            self.send_header("Content-Length", str(sum(map(len, chunks))))
        self.end_headers()
        try:
            for chunk in chunks:
                self.wfile.write(chunk)
        except ConnectionError:
            pass  # The client stopped reading.

    def log_message(self, format: str, *args: Any) -> None:
        pass
