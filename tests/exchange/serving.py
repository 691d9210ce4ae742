"""Runs an example's application on loopback."""

import runpy
import socket
import threading
from contextlib import contextmanager

import uvicorn

from tests.docs.pages import ROOT


@contextmanager
def serving(example, **options):
    """Gives the URL. The example reads its upstream from the environment."""
    app = runpy.run_path(str(ROOT / "examples" / f"{example}.py"))["create_app"](**options)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
