import pytest

from bot.github.client import connect
from bot.github.reference import parse_reference
from bot.pipeline import analyse, make_report
from bot.policy.model import Policy
from bot.publish.post import add_labels, post_report
from bot.report import Label
from bot.settings import Settings
from classifiers.errors import TriageError
from repro_runner.result import Result
from tests.support.github import token_of
from tests.support.github_site import bug_report


@pytest.fixture
def github(emulator):
    return connect(Settings(github_api_url=emulator.url, github_token=token_of("maintainer")))


@pytest.fixture
def issue(repo):
    return repo.open_issue("Addition fails", bug_report(), by="stranger")


@pytest.fixture
def post(github, issue, tmp_path):
    def post(verdict, labels=(), github=github, **policy):
        ref, policy = parse_reference(issue.url), Policy(**policy)
        analysis = analyse(github.read_issue(ref).issue, policy, tmp_path)
        report = make_report(analysis, Result(verdict=verdict, reason=f"It is {verdict}."), policy, posting=True)
        return post_report(github, ref, report.model_copy(update={"labels": report.labels + labels}), policy)

    return post


def test_posting_again_writes_nothing_and_news_edits_the_comment(post, issue):
    first, again = post("reproduced"), post("reproduced")
    assert (again.writes, again.comment_url) == ((), first.comment_url)
    post("fixed")
    (comment,) = issue.comments(by="maintainer")
    assert "It is fixed" in comment["body"]
    assert issue.labels() == {"triage: shape-mismatch", "triage: fixed in latest"}


def test_dry_run_plans_and_does_not_write(post, issue):
    assert post("reproduced", mode="dry-run").writes
    assert (issue.comments(by="maintainer"), issue.labels()) == ([], set())


def test_learned_labels_need_the_repositorys_consent(post, issue):
    learned = (Label(name="area", action="apply", reason="", learned=True),)
    post("reproduced", learned)
    assert "area" not in issue.labels()
    post("reproduced", learned, learning={"apply": True})
    assert "area" in issue.labels()


def test_posting_without_a_token_says_how_to_get_on(post, emulator):
    with pytest.raises(TriageError, match=r"needs a token\. Set GITHUB_TOKEN"):
        post("reproduced", github=connect(Settings(github_api_url=emulator.url)))


def test_adding_labels_respects_a_removal(github, issue):
    assert add_labels(github, parse_reference(issue.url), ["one", "two"])
    issue.call("DELETE", "/labels/two")
    assert not add_labels(github, parse_reference(issue.url), ["two"])
    assert issue.labels() == {"one"}
