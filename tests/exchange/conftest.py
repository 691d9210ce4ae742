import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import chatcodec as cc
from tests.exchange.clients import CLIENTS, MODEL


class Gateway(HTTPServer):
    """A bridge on loopback, with a canned answer of the provider behind it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.client = cache(lambda name: CLIENTS[name](f"http://127.0.0.1:{self.server_port}"))

    def prepare(self, client, provider, answer, status=200):
        """`answer` is a whole body, or the chunks of a stream. Returns the client's SDK."""
        self.formats, self.answer, self.status = (client, provider), answer, status
        return self.client(client)

    def respond(self, path, body):
        bridge = self.bridge = cc.Bridge(*self.formats, on_loss="ignore")
        in_url = {"model": MODEL, "stream": "stream" in path.lower()} if MODEL in path else {}
        self.sent = json.loads(bridge.request(body, **in_url))
        if self.status != 200:
            return bridge.error(self.status, self.answer)
        if bridge.stream:
            return 200, b"".join(map(bridge.feed, [*self.answer, b""]))
        return 200, bridge.reply(self.answer)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer = self.server.respond(self.path, body)
        self.send_response(status)
        self.send_header("Content-Type", self.server.bridge.content_type)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module", autouse=True)
def _no_proxy():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="module")
def gateway(_no_proxy):
    with Gateway() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
