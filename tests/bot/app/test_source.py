"""The project's own commits, from end to end: a real server, runner, sandbox and git."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from bot.database.engine import open_database
from bot.run_queue.tokens import create_token
from tests.support.github import INSTALLATIONS
from tests.support.github_proxy import Hook
from tests.support.github_site import Backstage, eventually, report_on
from tests.support.project import RAISES, WORKS, report
from tests.support.repository import PYPROJECT, GitRepository
from tests.support.tools import TRIAGE, require_program
from tests.support.wheel_index import serve_wheels


@pytest.fixture
def index():
    require_program("bwrap")
    with serve_wheels() as index:
        yield index


def hosted_widget(site, folder):
    repo, history = site.emulator.create_repo(), GitRepository(folder / "widget")
    repo.add_file("pyproject.toml", PYPROJECT)
    return repo, history, site.proxy.git.host(repo, history.path)


@contextmanager
def separate_runner(server, home, index):
    engine = open_database(server.home)
    given = {
        "HOME": home,
        "RUNNER_TOKEN": create_token(engine, "r"),
        "INDEX_URL": index.url,
        "PYTHON_DOWNLOADS": "never",
    }
    engine.dispose()
    variables = os.environ | {f"TRIAGE_{name}": str(value) for name, value in given.items()}
    with subprocess.Popen([TRIAGE, "runner", "--server", server.url], env=variables) as runner:
        try:
            yield
        finally:
            runner.kill()


def test_from_an_issue_to_the_commit_to_blame_and_the_pull_request_that_fixes_it(site, index, tmp_path):
    repo, history, hosted = hosted_widget(site, tmp_path)
    history.commit(WORKS, tag="v1.0")
    history.pad(2)
    culprit = history.commit(RAISES, "Check the stride (#7)")
    history.commit(tag="v1.1")
    history.pad(1)
    index.add("widget", "1.0", "2025-01-01", code=WORKS)
    index.add("widget", "1.1", "2025-01-02", code=RAISES)

    with separate_runner(site.server, tmp_path / "runner", index):
        issue = repo.open_issue("work() fails", report(version="1.1"), by="stranger")
        issue.say("/triage bisect")
        eventually(lambda: "Broken by" in "".join(each["body"] for each in issue.comments()))
        assert f"/{repo.name}/commit/{culprit})" in report_on(issue)

        proposals = [hosted.propose(**{"widget/__init__.py": code}) for code in (WORKS, RAISES + " # A remark.")]
        pulls = [site.proxy.pulls.open(repo, commit, f"Fixes #{issue.number}") for commit in proposals]
        for pull in pulls:
            pull.say("/triage verify")
        eventually(lambda: all(any(run["conclusion"] for run in pull.check_runs()) for pull in pulls))
    site.settle()
    (fixes,), (fails,) = (pull.check_runs() for pull in pulls)
    assert (fixes["conclusion"], fails["conclusion"]) == ("success", "failure")
    assert f"is right on the head, {proposals[0][:7]}" in fixes["output"]["summary"]
    assert issue.labels() == {"triage: reproduced"}

    (mirror,) = site.server.home.glob(f"cache/*/*-{repo.id}.git")
    removed = {"repositories_removed": [{"id": repo.id, "full_name": repo.name}]}
    payload = {"action": "removed", "installation": {"id": INSTALLATIONS["acme"]}} | removed
    site.proxy.deliver(Hook("installation_repositories", payload))
    eventually(lambda: not mirror.exists())


def test_the_watch_sees_a_fix_on_main_and_then_its_release(own_site, index, tmp_path):
    """The project is on no index, so its tags are its releases."""
    server = own_site.add_server(["--with-runner"], watch_hours=0.0005, index_url=index.url, python_downloads="never")
    server.start()
    repo, history, _ = hosted_widget(own_site, tmp_path)
    history.commit(RAISES, tag="v1.0")
    issue = repo.open_issue("work() fails", report())
    eventually(lambda: issue.labels() == {"triage: reproduced"})

    looks = own_site.proxy.requests.count(look := ("GET", f"/repos/{repo.name}/git/ref/heads/main"))
    eventually(lambda: own_site.proxy.requests.count(look) > looks + 1)
    backstage = Backstage(server)
    assert backstage.jobs(issue) == [("replay", "done")]
    backstage.engine.dispose()

    history.commit(WORKS)
    eventually(lambda: issue.labels() == {"triage: reproduced", "triage: fixed on main"})
    history.git("tag", "v1.1")
    eventually(lambda: issue.labels() == {"triage: fixed in latest"})
