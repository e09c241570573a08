"""A project whose repository each test writes. git, uv and the sandbox are real."""

import pytest

from repro_runner.execute import execute
from repro_runner.job import Limits, Proposal
from tests.support.project import Project, report
from tests.support.reports import AS_OF
from tests.support.repository import GitRepository
from tests.support.wheel_index import serve_wheels


class SourceProject(Project):
    def __init__(self, index, home):
        super().__init__(index, home / "home")
        self.repository, self.steps = GitRepository(home / "widget"), []

    def publish(self, code, version, **details):
        """A tag, and its wheel on the index."""
        day = str(self.repository.time.date())
        self.index.add("widget", version, day, code=code, **details)
        return self.repository.commit(f"__version__ = {version!r}\n{code}", tag=f"v{version}")

    def triage(self, body=None, *, task="replay", path=None, verify=None, issue=None, settings=None, **fields):
        visit = self.visit(body or report(), **fields)
        path = path or self.repository.path
        job = visit.job(Limits(), AS_OF).but(task=task, source=visit.source(str(path), "some/widget").but(issue=issue))
        if verify:
            job = job.but(task="verify", proposal=Proposal(base=verify[0], head=verify[1]))
        result = execute(job, self.lab(**settings or {}), self.steps.append, lambda: path)
        return visit.report(result, repository_url="https://example.com/some/widget")


@pytest.fixture
def project(tmp_path):
    with serve_wheels() as index:
        yield SourceProject(index, tmp_path)
