"""Publishing, through the command line's visit and the emulated GitHub."""

import json

import pytest

from bot.github.client import connect
from bot.github.reference import parse_reference
from bot.settings import Settings
from bot.triage.local import LocalTriage
from bot.triage.publishing import add_labels
from classifiers.errors import TriageError
from repro_runner.result import Result
from tests.support.github import token_of
from tests.support.github_site import bug_report
from tests.support.runners import RUN


@pytest.fixture
def issue(repo):
    return repo.open_issue("Addition fails", bug_report(), by="stranger")


@pytest.fixture
def post(emulator, issue, tmp_path, monkeypatch):
    for name, value in (emulator.variables() | {"TRIAGE_HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)

    def post(verdict, source=issue.url, runs=()):
        triage = LocalTriage(lambda step: None, post=True)
        (found,) = triage.issues(str(source))
        result = Result(verdict=verdict, reason=f"It is {verdict}.", runs=runs)
        return triage.publish(found, found.visit.report(result, posting=True))

    return post


def test_posting_again_writes_nothing_and_news_edits_the_comment(post, issue):
    assert post("reproduced").startswith("Posted: http")
    assert post("reproduced") == "Nothing was written: the issue is up to date."
    post("fixed")
    (comment,) = issue.comments(by="maintainer")
    assert "It is fixed" in comment["body"]
    assert issue.labels() == {"triage: shape-mismatch", "triage: fixed in latest"}


def test_a_report_with_no_evidence_replaces_a_verdict_only_once_the_script_has_changed(post, issue):
    post("reproduced", runs=(RUN,))
    issue.edit(title="Addition still fails")
    assert "earlier runs gave `reproduced`" in post("not-run")
    assert "triage: reproduced" in issue.labels()
    issue.edit(body=bug_report(size=5))
    post("not-run")
    assert "triage: reproduced" not in issue.labels()


def test_the_label_vouches_for_a_comment_that_does_not_say_what_it_rests_on(post, issue):
    post("fixed")
    assert "standing" not in issue.comments(by="maintainer")[0]["body"]
    assert "earlier runs gave `fixed`" in post("inconclusive", runs=(RUN,))


def test_a_fault_of_the_machine_is_in_the_reason_and_never_in_the_comment(post, issue, tmp_path, monkeypatch):
    monkeypatch.setenv("TRIAGE_ENVIRONMENTS", json.dumps([str(tmp_path / "no-python")]))
    monkeypatch.setenv("TRIAGE_INDEX_URL", "none")
    triage = LocalTriage(lambda step: None, post=True, releases_only=True)
    report = triage.report(*triage.issues(issue.url))
    assert (report.verdict, "no-python" in report.reason, "no-python" in report.comment) == ("not-run", True, False)


@pytest.mark.parametrize("dropped", ["html_url", "repository"])
def test_an_events_payload_names_the_issue_to_post_to(post, issue, tmp_path, dropped):
    fields = {name: value for name, value in issue.call("GET").items() if name != dropped} | {"body": "Outdated"}
    payload = {"action": "opened", "issue": fields, "repository": {"full_name": issue.repo.name}} | {dropped: None}
    (event := tmp_path / "event.json").write_text(json.dumps(payload))
    assert post("reproduced", event).startswith("Posted: http")
    assert "triage: shape-mismatch" in issue.labels()


def test_a_saved_issue_is_not_posted_to(post, issue, tmp_path):
    (saved := tmp_path / "issue.json").write_text(json.dumps(issue.call("GET")))
    with pytest.raises(TriageError, match="an event's payload"):
        post("reproduced", saved)


def test_dry_run_does_not_write(post, issue, repo):
    repo.add_file(".github/triage.yml", "mode: dry-run")
    assert "dry-run" in post("reproduced")
    assert (issue.comments(by="maintainer"), issue.labels()) == ([], set())


def test_posting_without_a_token_says_how_to_get_on(post, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    with pytest.raises(TriageError, match=r"needs a token\. Set GITHUB_TOKEN"):
        post("reproduced")


def test_adding_labels_respects_a_removal(emulator, issue):
    github = connect(Settings(github_api_url=emulator.url, github_token=token_of("maintainer")))
    assert add_labels(github, parse_reference(issue.url), ["one", "two"])
    issue.call("DELETE", "/labels/two")
    assert not add_labels(github, parse_reference(issue.url), ["two"])
    assert issue.labels() == {"one"}
