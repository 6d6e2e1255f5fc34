"""A stand-in for the archive on the loopback interface."""

import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from clusterrates.kepler.addresses import ARCHIVE, GITHUB


class Busy(NamedTuple):
    """A fault: this status, with a Retry-After header if one is given."""

    status: int
    retry_after: int | str | None = None


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rsplit("/", 1)[-1]
        self.server.requests[name] += 1
        self.server.paths[name] = self.path
        content = self.server.files.get(name)
        content = content() if callable(content) else content
        fault = self.server.faults[name].pop(0) if self.server.faults.get(name) else None
        if time.time() < self.server.closed_until:
            self.server.too_early += 1
        if content is None or fault == "failed":
            self.send_error(404 if content is None else 503)
            return
        if isinstance(fault, Busy):
            self.refuse(fault)
            return
        if fault == "plain message":
            content = b"Too many requests. Slow down."
        if fault == "web page":
            content = b"\n<!DOCTYPE html><html><body>Down for maintenance</body></html>"
        if fault == "short":
            content = content[: len(content) // 2]
        self.send_response(200)
        if fault != "truncated without length":
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault and fault.startswith("truncated") else content)

    def refuse(self, busy):
        self.send_response(busy.status)
        if busy.retry_after is not None:
            self.send_header("Retry-After", str(busy.retry_after))
        if isinstance(busy.retry_after, int):
            self.server.closed_until = time.time() + busy.retry_after
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(files, faults=None):
    """Serve `files` by name. A file's `faults` spoil its first responses, one each.

    The server's `too_early` counts the requests that came before a Retry-After had passed.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests, server.paths = files, faults or {}, Counter(), {}
        server.closed_until, server.too_early = 0, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def no_network():
    """The address of a port that is ours and refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


def mirrors(url):
    return {ARCHIVE: f"{url}/archive", GITHUB: f"{url}/github"}


def go_direct(monkeypatch):
    """Skip any proxy, and our own pauses between tries."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("clusterrates.kepler.transfer.PAUSE", 0)
