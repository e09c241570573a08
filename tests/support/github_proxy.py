"""Stands between `emulate` and the App, on loopback, and adds what it lacks.

That is git, faults, reactions, a little GraphQL, tokens that expire, the size limit of a comment, and the log of
webhook deliveries.
"""

import hashlib
import hmac
import http.client
import json
import queue
import re
import threading
import uuid
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support.github import BOT, WEBHOOK_SECRET
from tests.support.github_git import GitHost
from tests.support.github_pulls import Pulls

PATIENCE_SECONDS = 120


def exchange(url, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE_SECONDS)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, dict(response.getheaders()), response.read()
    finally:
        connection.close()


def signature(body, secret=WEBHOOK_SECRET):
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


@dataclass
class Hook:
    event: str
    payload: dict
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))

    def send(self, url):
        """The status of the answer, or 0 where there was none."""
        body = json.dumps(self.payload).encode()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": self.event,
            "X-GitHub-Delivery": self.guid,
            "X-Hub-Signature-256": signature(body),
        }
        try:
            return exchange(url, "POST", "/webhook", body, headers)[0]
        except (OSError, http.client.HTTPException):
            return 0


@dataclass
class Fault:
    """Answers the next `times` matching requests in GitHub's place. Status 0 drops the connection."""

    method: str
    path: str
    """A pattern for the end of the path."""
    status: int = 502
    message: str = "Fault"
    headers: dict = field(default_factory=dict)
    times: float = 1
    fields: dict = field(default_factory=dict)
    """More of the answer's body."""
    carried_out: bool = False
    """The request reaches GitHub, and only the answer is lost."""
    stall: threading.Event | None = None
    """Nothing is answered until this is set."""
    late: bool = False
    """The request reaches GitHub only after the stall."""
    reached: threading.Event = field(default_factory=threading.Event)


class Proxy:
    def __init__(self):
        self.url = self.hook_url = self.upstream = self.target = None
        self.git, self.pulls = GitHost(), Pulls(self)
        self.faults = []
        self.chance_fault = lambda method, path: None
        self.requests = []
        self.reactions = defaultdict(set)
        self.attempts = []
        self.held = None
        """While this is a list, emulate's webhooks are put in it and not delivered."""
        self.watch = lambda hook: False
        """Sees each of emulate's webhooks first, and swallows it by returning true."""
        self._tokens, self._expired = set(), set()
        self._edited = {}
        self._lock = threading.Lock()
        self._outbox = queue.Queue()

    def fail(self, *arguments, **options):
        self.faults.append(fault := Fault(*arguments, **options))
        return fault

    def expire_tokens(self):
        self._expired |= self._tokens

    def writes(self, repo):
        return [(method, path) for method, path in self.requests if method != "GET" and f"/{repo}/" in path]

    def announce(self, event, payload):
        """Queues a webhook behind those that emulate has sent."""
        self.pulls.mark(payload)
        if (event, payload.get("action")) == ("issues", "edited"):
            issue = payload["issue"]
            self._edited[payload["repository"]["full_name"], issue["number"]] = issue["updated_at"]
        self._outbox.put((Hook(event, payload), False))

    def deliver(self, hook):
        status = hook.send(self.target) if self.target else 0
        with self._lock:
            entry = {"id": len(self.attempts), "guid": hook.guid, "status_code": status}
            self.attempts.append((entry | {"delivered_at": datetime.now(UTC).isoformat()}, hook))
        return status

    def _post_office(self):
        while item := self._outbox.get():
            hook, is_repeat = item
            if is_repeat or not self.watch(hook):
                (self.deliver if is_repeat or self.held is None else self.held.append)(hook)

    def _take_fault(self, method, path):
        with self._lock:
            self.requests.append((method, path))
            for fault in self.faults:
                if fault.times > 0 and fault.method in (method, "*") and re.search(fault.path + "$", path):
                    fault.times -= 1
                    return fault
            return self.chance_fault(method, path)

    def answer(self, method, target, body, headers):
        fault = self._take_fault(method, urlsplit(target).path)
        if fault is None:
            return self._as_github(method, target, body, headers)
        if fault.carried_out:
            self._as_github(method, target, body, headers)
        fault.reached.set()
        if fault.stall:
            fault.stall.wait(PATIENCE_SECONDS)
        if fault.late:
            return self._as_github(method, target, body, headers)
        return _json(fault.status, {"message": fault.message, **fault.fields}, fault.headers)

    def _as_github(self, method, target, body, headers):
        path, token = urlsplit(target).path, headers.get("Authorization", "")
        if served := self.git.serve(method, target, body, headers):
            return served
        if token in self._expired:
            return _json(401, {"message": "Bad credentials"})
        if "ghs_" in token:
            self._tokens.add(token)
        if found := re.search(r"/issues/comments/(\d+)/reactions$", path):
            if method == "GET":
                return _json(200, [{"content": it, "user": {"login": BOT}} for it in self.reactions[int(found[1])]])
            self.reactions[int(found[1])].add(json.loads(body)["content"])
            return _json(201, {})
        if path == "/graphql":
            return self._graphql(json.loads(body)["variables"])
        if path == "/app/hook/deliveries":
            return self._deliveries(parse_qs(urlsplit(target).query))
        if found := re.fullmatch(r"/app/hook/deliveries/(\d+)/attempts", path):
            self._outbox.put((self.attempts[int(found[1])][1], True))
            return _json(202, {})
        if body and "/comments" in path and len(json.loads(body)["body"]) > 65_536:
            return _json(422, {"message": "Body is too long (maximum is 65536 characters)"})

        def forward(other_body=body):
            sized = headers | {"Content-Length": str(len(other_body or b""))}
            status, _, content = exchange(self.upstream, method, target, other_body, sized)
            return status, json.loads(content)

        served = self.pulls.serve(method, path, forward)
        return _json(*served) if served else exchange(self.upstream, method, target, body, headers)

    def _graphql(self, asked):
        """The two queries that we make."""
        if not asked:
            return _json(200, {"data": {"viewer": {"login": BOT}}})
        edited = self._edited.get((f"{asked['owner']}/{asked['name']}", asked["number"]))
        return _json(200, {"data": {"repository": {"issueOrPullRequest": {"lastEditedAt": edited}}}})

    def _deliveries(self, query):
        end = int(query.get("cursor", [len(self.attempts)])[0])
        start = max(0, end - int(query["per_page"][0]))
        link = f'<{self.url}/app/hook/deliveries?per_page={query["per_page"][0]}&cursor={start}>; rel="next"'
        return _json(200, [entry for entry, _ in reversed(self.attempts[start:end])], {"Link": link} if start else {})


def _json(status, value, headers=None):
    return status, {"Content-Type": "application/json", **(headers or {})}, json.dumps(value).encode()


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, content = self.server.answer(self.command, self.path, body or None, dict(self.headers))
        if not status:
            return
        with suppress(ConnectionError):  # The caller was killed.
            self.send_response(status)
            for name, value in headers.items():
                if name.lower() not in ("content-length", "transfer-encoding", "connection", "keep-alive", "date"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def log_message(self, *arguments):
        pass


@contextmanager
def _serving(kind, answer):
    with kind(("127.0.0.1", 0), _Handler) as server:
        server.socket.listen(1024)
        server.answer = answer
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def run_proxy():
    """Set its `upstream` to emulate's address and its `target` to the App's."""
    proxy = Proxy()

    def receive(method, path, body, headers):
        event = {name.lower(): value for name, value in headers.items()}["x-github-event"]
        proxy.announce(event, json.loads(body))
        return _json(202, {})

    with ExitStack() as stack:
        proxy.url = stack.enter_context(_serving(ThreadingHTTPServer, proxy.answer))
        # One thread, so that webhooks keep their order.
        proxy.hook_url = stack.enter_context(_serving(HTTPServer, receive))
        threading.Thread(target=proxy._post_office, daemon=True).start()
        stack.callback(proxy._outbox.put, None)
        yield proxy
