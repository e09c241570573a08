"""A package index on loopback, of tiny wheels that a test makes."""

import hashlib
import io
import json
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

JSON = "application/vnd.pypi.simple.v1+json"
TOKEN = "t0ken-in-the-path"


class WheelIndex:
    def __init__(self, url):
        self.url = f"{url}/{TOKEN}/simple/"
        self.pages = {}
        self.files = {}
        self.requests = []
        self.before_download = lambda: None
        self.outage = lambda path: None
        """May give a status and an HTML page to answer with."""
        self.add("pip", "24.0", "2024-02-03")

    def add(
        self, name, version, day, *, requires=(), python=None, tag="py3-none-any", code="", yanked=False, submodules=()
    ):
        module = name.replace("-", "_")
        metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
        metadata += [f"Requires-Python: {python}"] if python else []
        metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
        info = f"{module}-{version}.dist-info"
        members = {
            f"{module}/__init__.py": f"__version__ = {version!r}\n{code}\n",
            f"{info}/METADATA": "\n".join(metadata) + "\n",
            f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        }
        members |= {f"{module}/{part}.py": text for part, text in dict(submodules).items()}
        members[f"{info}/RECORD"] = "".join(f"{it},,{len(text.encode())}\n" for it, text in members.items())
        members[f"{info}/RECORD"] += f"{info}/RECORD,,\n"
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as wheel:
            for member, text in members.items():
                wheel.writestr(member, text)
        filename = f"{module}-{version}-{tag}.whl"
        self.files[f"{filename}.metadata"] = members[f"{info}/METADATA"].encode()
        details = {"requires-python": python, "yanked": yanked, "core-metadata": True}
        self.add_file(name, filename, day, archive.getvalue(), **details)

    def add_file(self, name, filename, day, content, **details):
        self.files[filename] = content
        entry = {
            "filename": filename,
            "url": f"/files/{filename}",
            "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
            "upload-time": day and f"{day}T12:00:00Z",
        }
        self.pages.setdefault(name, []).append(entry | details)

    def answer(self, path):
        self.requests.append(path)
        kind, _, name = path.strip("/").partition("/")
        if kind == "simple" and name in self.pages:
            return json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": self.pages[name]}).encode()
        if name.endswith(".whl"):
            self.before_download()
        return self.files.get(name)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if outage := self.server.index.outage(self.path):
            self._send(outage[0], "text/html", outage[1])
            return
        body = self.server.index.answer(self.path.removeprefix(f"/{TOKEN}"))
        # As the public index's own application does, it gives JSON only where that is ranked above HTML.
        accepted = parse_accept_header(self.headers.get("Accept"), MIMEAccept)
        if body and "/simple/" in self.path and accepted[JSON] <= accepted["application/vnd.pypi.simple.v1+html"]:
            body = None
        self._send(404 if body is None else 200, JSON, body or b"")

    def _send(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve_wheels():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.index = WheelIndex(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.index
        server.shutdown()
