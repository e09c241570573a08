"""A real `triage serve`, installed on the emulated GitHub behind the fault proxy."""

import json
import os
import subprocess
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sqlalchemy import select

from bot.app.events import key_of
from bot.database.engine import open_database
from bot.database.tables import run_jobs
from bot.run_queue.tokens import create_token
from repro_runner.job import Job
from tests.support.github import APP_ID, BOT, INSTALLATIONS, WEBHOOK_SECRET, free_port, private_key, run_emulator
from tests.support.github_proxy import PATIENCE_SECONDS, exchange, run_proxy
from tests.support.tools import TRIAGE

OPERATOR_TOKEN = "an-operator-token-for-tests"


def eventually(check, seconds=PATIENCE_SECONDS, pause=0.05):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(pause)
    return value


class Server:
    def __init__(self, home, api_url, options=(), **settings):
        self.home, self.port, self.process = Path(home), free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        self.home.mkdir(parents=True, exist_ok=True)
        self.log_file, key_file = self.home / "server.log", self.home / "key.pem"
        key_file.write_text(private_key())
        settings = {
            "home": home,
            "app_id": APP_ID,
            "private_key_file": key_file,
            "webhook_secret": WEBHOOK_SECRET,
            "operator_token": OPERATOR_TOKEN,
            "github_api_url": api_url,
            "write_interval_seconds": 0,
            "train_days": 0,
            "watch_hours": 0,
        } | settings
        self.variables = {f"TRIAGE_{name.upper()}": str(value) for name, value in settings.items() if value is not None}
        self.command = [TRIAGE, "serve", "--port", str(self.port), *options]

    def launch(self):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(self.command, env=os.environ | self.variables, stdout=log, stderr=log)

    def start(self):
        self.launch()
        eventually(self.is_up)

    def is_up(self):
        assert self.process.poll() is None, self.log_file.read_text()
        with suppress(OSError):
            return self.get("/healthz")[0] == 200

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def get(self, path, headers=None):
        status, _, body = exchange(self.url, "GET", path, headers=headers)
        return status, body.decode()

    def page(self):
        return self.get("/operator/", {"Authorization": f"Bearer {OPERATOR_TOKEN}"})[1]

    def metric(self, name):
        lines = self.get("/metrics")[1].splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"triage_{name} "))

    def logs(self):
        return [json.loads(line) for line in self.log_file.read_text().splitlines()]


class Site:
    def __init__(self, folder, emulator, proxy):
        self.folder, self.emulator, self.proxy, self.servers = Path(folder), emulator, proxy, []
        self._bell_repo, self._rung = emulator.create_repo(), threading.Event()
        proxy.watch = self._hear
        self._bell = self._bell_repo.open_issue("0")
        assert self._rung.wait(PATIENCE_SECONDS)

    def add_server(self, options=(), **settings):
        """The first one gets the webhooks."""
        server = Server(self.folder / f"server-{len(self.servers)}", self.proxy.url, options, **settings)
        self.servers.append(server)
        self.proxy.target = self.proxy.target or server.url
        return server

    @property
    def server(self):
        return next(server for server in self.servers if server.url == self.proxy.target)

    def flush(self):
        """Returns once every webhook so far has been passed on: they keep their order, and this one is the last."""
        self._rung.clear()
        self._bell.edit(title=str(time.monotonic_ns()))
        assert self._rung.wait(PATIENCE_SECONDS)

    def settle(self):
        """Returns once the App has had every webhook, those of its own writes too, and has nothing left to do."""
        self.flush()
        while True:
            eventually(lambda: self.server.metric("issues_due") == 0)
            attempts = len(self.proxy.attempts)
            self.flush()
            if attempts == len(self.proxy.attempts) and self.server.metric("issues_due") == 0:
                return

    @contextmanager
    def holding(self):
        """The webhooks of what is done inside are put in the list instead of being delivered."""
        self.flush()
        self.proxy.held = []
        try:
            yield self.proxy.held
            self.flush()
        finally:
            self.proxy.held = None

    @contextmanager
    def recording_comments(self):
        """The list gets every text that the App posts or edits in meanwhile."""
        first, said = len(self.proxy.attempts), []
        yield said
        self.flush()
        comments = (hook.payload.get("comment") for _, hook in self.proxy.attempts[first:])
        said += [comment["body"] for comment in comments if comment and comment["user"]["login"] == BOT]

    def _hear(self, hook):
        is_bell = hook.payload["repository"]["id"] == self._bell_repo.id
        if is_bell:
            self._rung.set()
        return is_bell


@contextmanager
def run_site(folder):
    with ExitStack() as stack:
        proxy = stack.enter_context(run_proxy())
        emulator = stack.enter_context(run_emulator(folder, proxy.hook_url))
        proxy.upstream = emulator.url
        site = Site(folder, emulator, proxy)
        try:
            yield site
        finally:
            for server in site.servers:
                server.kill()


def bug_report(size=4, version="0.10.2"):
    """A real failure of every jax release. Each size gives another script."""
    return f"""Adding two vectors fails on jax {version}, on a CPU.

```python
import jax.numpy as jnp

print(jnp.ones(3) + jnp.ones({size}))
```

```
Traceback (most recent call last):
  File "add.py", line 3, in <module>
    print(jnp.ones(3) + jnp.ones({size}))
TypeError: add got incompatible shapes for broadcasting: (3,), ({size},).
```
"""


def report_on(issue):
    """The body of the App's one comment."""
    (comment,) = issue.comments()
    return comment["body"]


class Backstage:
    """The server's database, and a runner that answers over the real protocol with whatever result it is given."""

    def __init__(self, server):
        self.server = server
        self.engine = open_database(server.home, server.variables.get("TRIAGE_DATABASE_URL"))
        self._token = create_token(self.engine, f"runner-{uuid.uuid4().hex}")

    def rows(self, table, *conditions):
        with self.engine.connect() as connection:
            return connection.execute(select(table).where(*conditions).order_by(*table.primary_key)).all()

    def change(self, statement):
        with self.engine.begin() as connection:
            connection.execute(statement)

    def jobs(self, issue):
        """The task and the state of each of the issue's jobs, oldest first."""
        return [(row.task, row.state) for row in self.rows(run_jobs, run_jobs.c.subject == subject_for(issue))]

    def claim(self, features=()):
        offer = json.loads(self.call("claim", {"host": "tests", "features": features})[1])
        return offer["lease"], Job.model_validate(offer["job"])

    def finish(self, lease, **result):
        return self.call("result", {"lease": lease, "result": result})[0]

    def run_next(self, verdict="reproduced", reason="Reproduced by the test.", features=(), **result):
        lease, job = self.claim(features)
        assert self.finish(lease, verdict=verdict, reason=reason, **result) == 204
        return job

    def call(self, route, message):
        headers = {"Authorization": f"Bearer {self._token}"}
        status, _, body = exchange(self.server.url, "POST", f"/runner/v1/{route}", json.dumps(message), headers)
        return status, body


def subject_for(issue):
    return key_of(INSTALLATIONS[issue.repo.name.partition("/")[0]], issue.repo.id, issue.number)
