"""A project with no profile, whose releases each test writes, on a loopback index. uv and the sandbox are real."""

from datetime import datetime

import pytest

from bot.policy.model import Policy
from bot.triage.guidance import read_guidance
from bot.triage.visit import Visit
from classifiers.issue import Issue
from repro_runner.context import Context
from repro_runner.execute import execute
from repro_runner.job import Limits
from repro_runner.replay.replay import replay
from tests.support.lab import make_lab
from tests.support.reports import AS_OF
from tests.support.wheel_index import serve_wheels

ERROR = "ValueError: the stride does not divide the window"
RAISES = "def work(): raise ValueError('the stride does not divide the window')"
WORKS = "def work(): return 1"


def fenced(text, language=""):
    return f"```{language}\n{text}\n```\n\n"


def report(script="import widget\nwidget.work()", log=ERROR, words="", version="1.0"):
    return fenced(script, "python") + (fenced(log) if log else "") + f"{words}\n\nI use widget {version}."


class Project:
    def __init__(self, index, home):
        self.index, self.home = index, home

    def release(self, *sources, **details):
        """Releases 1.0, 1.1 and so on, a month apart."""
        for source in sources:
            minor = len(self.index.pages.get("widget", ()))
            self.index.add("widget", f"1.{minor}", f"2025-{minor + 1:02}-01", code=source, **details)

    def visit(self, body, title="It goes wrong", script=None, refs=(), day=None):
        issue = Issue(title=title, body=body, created_at=day and datetime.fromisoformat(day))
        return Visit.read(issue, Policy(), guidance=read_guidance("widget", script, refs))

    def lab(self, **settings):
        return make_lab(self.home, **{"index_url": self.index.url, **settings})

    def triage(self, body, *, task="replay", limits=Limits(), settings=None, **fields):  # noqa: B008
        visit = self.visit(body, **fields)
        job = visit.job(limits, AS_OF).but(task=task)
        return visit.report(execute(job, self.lab(**settings or {}), lambda step: None))

    def start(self, body, **fields):
        return replay(Context(self.visit(body, **fields).job(as_of=AS_OF), self.lab(), lambda step: None))


@pytest.fixture
def project(tmp_path):
    with serve_wheels() as index:
        yield Project(index, tmp_path)
