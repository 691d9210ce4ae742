"""An HTTP server on loopback that answers from a queue, and keeps the requests."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    content_type: str = "application/json"
    # "whole"; "broken" drops the connection inside the body; "stalled" waits there for ever;
    # "silent" never starts.
    ending: str = "whole"


def json_reply(data, status=200):
    return Reply(json.dumps(data).encode(), status)


class LoopbackServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = []
        self.requests = []
        self.headers = []
        self.hung_up = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(json.loads(body))
        self.server.headers.append(self.headers)
        reply = self.server.replies.pop(0)
        if reply.ending != "silent":
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Content-Length", str(len(reply.body) + (reply.ending != "whole")))
            self.end_headers()
            self.wfile.write(reply.body)
        if reply.ending in ("silent", "stalled"):
            self.rfile.read(1)
            self.server.hung_up.set()

    def log_message(self, *arguments):
        pass
