"""Two ways to walk a person through registration. In both, a failed step can be tried again."""

import base64
from collections.abc import Callable
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from bot.github.registration.credentials import Credentials, save_credentials
from bot.github.registration.manifest import Registration, website_of
from classifiers.errors import TriageError

Say = Callable[[str], None]


def install_url(credentials: Credentials) -> str:
    apps = "github-apps" if credentials.api_url.endswith("/api/v3") else "apps"
    page = credentials.html_url or f"{website_of(credentials.api_url)}/{apps}/{credentials.slug}"
    return f"{page}/installations/new"


def register_by_pasting(registration: Registration, home: Path, say: Say, ask: Callable[[str], str]) -> Credentials:
    """For a browser that cannot reach this machine: the page travels inside its own address."""
    # Browsers refuse to connect to port 9, so the code goes no further than the address bar.
    page = registration.form("http://127.0.0.1:9/")
    say("Paste this whole line into a browser's address bar, and press the button:\n")
    say(f"data:text/html;base64,{base64.b64encode(page.encode()).decode()}\n")
    say("GitHub will then send you to a page that does not load. Copy its address.")
    while True:
        try:
            return _complete(registration, home, ask("That address"))
        except TriageError as error:
            say(str(error))


def register_in_browser(registration: Registration, home: Path, say: Say, port: int) -> Credentials:
    """Serves the page on loopback, and waits there for GitHub's redirect."""
    finished: SimpleQueue[Credentials] = SimpleQueue()

    class Handler(_Pages):
        def do_GET(self) -> None:
            if self.path == f"/{registration.state}":
                self.show(200, registration.form(f"{address}/registered"))
            elif self.path.startswith("/registered?"):
                self.complete()
            else:
                self.show(404, "Open the address that <code>triage setup</code> printed.")

        def complete(self) -> None:
            try:
                credentials = _complete(registration, home, self.path)
            except TriageError as error:
                say(str(error))
                return self.show(400, escape(str(error)))
            try:
                self.show(200, f'Registered. Now <a href="{escape(install_url(credentials))}">install the App</a>.')
            finally:
                finished.put(credentials)

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise TriageError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
    with server:
        address = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        say(f"Open {address}/{registration.state}")
        say("If your browser is on another machine, stop this and add --headless.")
        try:
            return finished.get()
        finally:
            server.shutdown()


def _complete(registration: Registration, home: Path, address: str) -> Credentials:
    credentials = registration.redeem(address)
    save_credentials(home, credentials)
    return credentials


class _Pages(BaseHTTPRequestHandler):
    def show(self, status: int, page: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Referrer-Policy", "no-referrer")
        self.end_headers()
        self.wfile.write(page.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Silent, since an address here holds the code."""
