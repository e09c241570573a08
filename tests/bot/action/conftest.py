import json

import pytest

from bot.action import posting, running
from bot.action.event import read_event
from bot.action.settings import ActionSettings
from tests.support.github_actions import event_of, workflow_variables
from tests.support.github_site import run_site
from tests.support.linked_files import link_server  # noqa: F401
from tests.support.project import RAISES, WORKS, report
from tests.support.tools import require_program
from tests.support.wheel_index import serve_wheels


@pytest.fixture(scope="session")
def _site(tmp_path_factory):
    with run_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def site(_site):
    yield _site
    _site.proxy.faults.clear()


@pytest.fixture(scope="session")
def lab_variables():
    """Widget 1.0 has the bug, and 1.1 does not."""
    require_program("bwrap")
    with serve_wheels() as index:
        index.add("widget", "1.0", "2025-01-01", code=RAISES)
        index.add("widget", "1.1", "2025-02-01", code=WORKS)
        yield {"TRIAGE_INDEX_URL": index.url, "TRIAGE_PYTHON_DOWNLOADS": "never"}


class Jobs:
    """The two commands, called in this process. Runs are real."""

    def __init__(self, site, folder, monkeypatch):
        self.site, self.folder, self.monkeypatch = site, folder, monkeypatch
        self.repo, self.file = site.emulator.create_repo(), folder / "results.json"
        self.token = site.emulator.app_token()

    def policy(self, text=""):
        self.repo.add_file(".github/triage.yml", "project: {package: widget, source: false}\n" + text)

    def open(self, body=None, by="stranger"):
        """The issue and its event."""
        opened = []
        event = event_of(self.site, lambda: opened.append(self.repo.open_issue("It fails", body or report(), by)))
        return opened[0], event

    def say(self, issue, text, by="maintainer"):
        return event_of(self.site, lambda: issue.say(text, by))

    def edit(self, issue, body):
        return event_of(self.site, lambda: issue.edit(body=body))

    def reaction(self, event):
        return "".join(self.site.proxy.reactions[event.payload["comment"]["id"]])

    def run(self, event):
        """The tasks that were run."""
        running.run(*self._start(event), self.file)
        return [entry["job"]["task"] for entry in json.loads(self.file.read_text())["entries"]]

    def post(self, event):
        """The writes that were made."""
        before = len(self.site.proxy.writes(self.repo.name))
        posting.post(*self._start(event), self.file)
        return self.site.proxy.writes(self.repo.name)[before:]

    def both(self, event):
        tasks = self.run(event)
        self.post(event)
        return tasks

    def _start(self, event):
        variables = workflow_variables(event, self.site.proxy.url, self.folder) | {"GITHUB_TOKEN": self.token}
        for name, value in variables.items():
            self.monkeypatch.setenv(name, value)
        return read_event(), ActionSettings()


@pytest.fixture
def bare_jobs(site, lab_variables, tmp_path, tmp_path_factory, monkeypatch):
    for name, value in (lab_variables | {"TRIAGE_HOME": str(tmp_path_factory.getbasetemp() / "action-home")}).items():
        monkeypatch.setenv(name, value)
    return Jobs(site, tmp_path, monkeypatch)


@pytest.fixture
def jobs(bare_jobs):
    bare_jobs.policy()
    return bare_jobs
