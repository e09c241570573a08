"""A loopback server that stands for every host that linked scripts are fetched from. No test asks any other."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bot.sources.attachments import GITHUB_HOSTS

GIST = "https://gist.github.com/someone/0123456789abcdef"
GIST_PATH = "/api.github.com/gists/0123456789abcdef"


def gist_of(files):
    return 200, {}, json.dumps({"files": {name: {"content": text} for name, text in files.items()}}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        status, headers, body = self.server.replies.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body or b"")
            while body is None and not self.server.done.wait(0.01):
                self.wfile.write(b"#")

    def log_message(self, *args):
        pass


@pytest.fixture
def link_server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.requests, server.done = {}, [], threading.Event()
        server.origin = f"http://127.0.0.1:{server.server_port}"
        for host in GITHUB_HOSTS:
            monkeypatch.setitem(GITHUB_HOSTS, host, f"{server.origin}/{host}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()
