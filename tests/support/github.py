"""The `emulate` stand-in for GitHub on loopback, and the people who act on it.

A conftest.py imports the fixtures `emulator` (one for the session) and `repo` (a fresh repository on it).
"""

import base64
import itertools
import json
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from filelock import FileLock
from github import Auth

from tests.support.tools import require_program

NODE_PROJECT = Path(__file__).with_name("github_emulator")
APP_ID = 12345
BOT = "triage[bot]"
WEBHOOK_SECRET = "a-secret-for-tests"
PERMISSIONS = {"issues": "write", "contents": "read", "metadata": "read", "pull_requests": "write", "checks": "write"}
EVENTS = ["issues", "issue_comment", "pull_request"]
INSTALLATIONS = {"acme": 100, "globex": 200}
# `maintainer` administers both organisations. The others have no access.
PEOPLE = ("maintainer", "stranger", "passerby")


def node_modules():
    modules, manifest = NODE_PROJECT / "node_modules", (NODE_PROJECT / "package.json").read_text()
    modules.mkdir(exist_ok=True)
    with FileLock(modules / ".install.lock"):
        stamp = modules / ".installed"
        if not stamp.exists() or stamp.read_text() != manifest:
            options = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
            subprocess.run([require_program("npm"), "install", *options], cwd=NODE_PROJECT, check=True, timeout=240)
            stamp.write_text(manifest)
    return modules


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@cache
def private_key():
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    return key.private_bytes(*pem).decode()


def token_of(login):
    return f"{login}_token"


def _seed(webhook_url):
    installations = [{"installation_id": number, "account": owner} for owner, number in INSTALLATIONS.items()]
    app = {
        "app_id": APP_ID,
        "slug": "triage",
        "name": "Triage",
        "private_key": private_key(),
        "permissions": PERMISSIONS,
        "events": EVENTS,
        "webhook_url": webhook_url,
        "webhook_secret": WEBHOOK_SECRET,
        "installations": installations,
    }
    return {
        "tokens": {token_of(login): {"login": login, "scopes": ["repo", "user", "admin:org"]} for login in PEOPLE},
        "github": {
            "users": [{"login": login} for login in PEOPLE],
            "orgs": [{"login": org, "members": [{"login": "maintainer", "role": "admin"}]} for org in INSTALLATIONS],
            "apps": [app],
        },
    }


class Emulator:
    def __init__(self, url):
        self.url = url
        self._names = (f"widgets-{number}" for number in itertools.count(1))

    def call(self, method, path, body=None, by="maintainer"):
        headers = {"Authorization": f"Bearer {token_of(by)}"}
        response = requests.request(method, self.url + path, json=body, headers=headers, timeout=60)
        response.raise_for_status()
        return response.json() if response.content else None

    def create_repo(self, owner="acme", private=False):
        fields = {"name": next(self._names), "auto_init": True, "private": private}
        created = self.call("POST", f"/orgs/{owner}/repos", fields)
        return Repo(self, created["full_name"], created["id"])

    def app_token(self, permissions=PERMISSIONS):
        """An installation's token, as a workflow's is."""
        signed = Auth.AppAuth(APP_ID, private_key()).token
        url = f"{self.url}/app/installations/{INSTALLATIONS['acme']}/access_tokens"
        headers = {"Authorization": f"Bearer {signed}"}
        return requests.post(url, json={"permissions": permissions}, headers=headers, timeout=60).json()["token"]

    def variables(self, by="maintainer"):
        """The environment that points the `triage` command here."""
        return {"TRIAGE_GITHUB_API_URL": self.url, "GITHUB_TOKEN": token_of(by)}


@dataclass
class Repo:
    emulator: Emulator
    name: str
    id: int

    def call(self, method, path, body=None, by="maintainer"):
        return self.emulator.call(method, f"/repos/{self.name}{path}", body, by)

    def open_issue(self, title, body="", by="maintainer", labels=()):
        created = self.call("POST", "/issues", {"title": title, "body": body, "labels": list(labels)}, by)
        return OpenedIssue(self, created["number"], created["html_url"], by)

    def add_file(self, path, text, branch=None):
        fields = {"message": f"Add {path}", "content": base64.b64encode(text.encode()).decode()}
        self.call("PUT", f"/contents/{path}", fields | ({"branch": branch} if branch else {}))

    def replace_file(self, path, text):
        fields = {"message": f"Change {path}", "content": base64.b64encode(text.encode()).decode()}
        self.call("PUT", f"/contents/{path}", fields | {"sha": self.call("GET", f"/contents/{path}")["sha"]})


@dataclass
class OpenedIssue:
    repo: Repo
    number: int
    url: str
    author: str

    @property
    def path(self):
        return f"/repos/{self.repo.name}/issues/{self.number}"

    def call(self, method, path="", body=None, by="maintainer"):
        return self.repo.emulator.call(method, self.path + path, body, by)

    def edit(self, **fields):
        self.call("PATCH", body=fields, by=self.author)

    def say(self, text, by="maintainer"):
        return self.call("POST", "/comments", {"body": text}, by)["id"]

    def comments(self, by=BOT):
        return [each for each in self.call("GET", "/comments?per_page=100") if each["user"]["login"] == by]

    def labels(self):
        return {label["name"] for label in self.call("GET")["labels"]}


@contextmanager
def run_emulator(folder, webhook_url=None):
    node_modules()
    seed, port = Path(folder) / "seed.json", free_port()
    seed.write_text(json.dumps(_seed(webhook_url)))
    url = f"http://127.0.0.1:{port}"
    command = [require_program("node"), NODE_PROJECT / "serve.mjs", seed, str(port), url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().strip() == "ready", "emulate did not start"
            yield Emulator(url)
        finally:
            process.kill()


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    with run_emulator(tmp_path_factory.mktemp("emulator")) as running:
        yield running


@pytest.fixture
def repo(emulator):
    return emulator.create_repo()
