import threading
import time

import pytest

from bot.github import transport
from bot.github.app import GitHubApp
from bot.github.client import connect
from bot.github.errors import DeletedError, FinalError, NotFoundError, RateLimitedError, TransientError, classify
from bot.github.models import RemoteIssue
from bot.github.reference import IssueRef, parse_reference
from bot.github.writer import Writer
from bot.policy.model import Policy
from bot.settings import Settings
from bot.triage.publishing import publish
from tests.support.github import APP_ID, BOT, INSTALLATIONS, free_port, private_key, token_of


def client(url, by="maintainer"):
    return connect(Settings(github_api_url=url, github_token=by and token_of(by)))


def test_a_public_issue_is_read_without_a_token_with_the_reporters_follow_ups(emulator, repo):
    issue = repo.open_issue("Title", None, by="stranger", labels=["bug"])
    for text, by in [("Mine.", "stranger"), ("Not theirs.", "passerby"), ("/triage run", "stranger")]:
        issue.say(text, by)
    issue.say("<!-- gpu-triage -->\nA posted report.", by="stranger")
    read = client(emulator.url, by=None).read_issue(parse_reference(issue.url)).issue
    assert (read.title, read.body, read.follow_ups, read.labels) == ("Title", "", ("Mine.",), ("bug",))


def test_a_private_issue_asks_for_a_token(emulator):
    issue = emulator.create_repo(private=True).open_issue("Secret")
    with pytest.raises(FinalError, match="Set GITHUB_TOKEN"):
        client(emulator.url, by=None).read_issue(parse_reference(issue.url))


def test_listing_follows_pages(emulator, repo, monkeypatch):
    monkeypatch.setattr(transport, "PAGE_SIZE", 2)
    for number in range(5):
        last = repo.open_issue(f"Issue {number}")
    last.edit(state="closed")
    pages = list(client(emulator.url).issue_pages(repo.name))
    assert [[issue.number for issue in page] for page in pages] == [[1, 2], [3, 4], [5]]


def test_files_and_folders(emulator, repo):
    repo.add_file("forms/bug.yml", "name: Bügs")
    repo.add_file("forms/notes.txt", "")
    github = client(emulator.url)
    assert github.read_folder(repo.name, "forms", (".yml",)) == {"bug.yml": "name: Bügs"}
    assert github.read_file(repo.name, "forms") is github.read_file(repo.name, "absent") is None


@pytest.mark.parametrize(
    ("status", "headers", "message", "kind", "wait"),
    [
        (502, {}, "", TransientError, None),
        (410, {}, "This issue was deleted", DeletedError, None),
        (410, {}, "Issues are disabled for this repo", NotFoundError, None),
        (410, {}, "Gone", TransientError, None),
        (307, {}, "", FinalError, None),
        (403, {"x-ratelimit-remaining": "12"}, "Issue is locked", FinalError, None),
        (403, {"retry-after": "30"}, "", RateLimitedError, 30),
        (403, {}, "You have exceeded a secondary rate limit", RateLimitedError, 60),
        (429, {}, "", RateLimitedError, 60),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1500"}, "", RateLimitedError, 501),
    ],
)
def test_failures_are_classified(monkeypatch, status, headers, message, kind, wait):
    monkeypatch.setattr(time, "time", lambda: 1000)
    error = classify("GET /", status, headers, message, "")
    assert type(error) is kind
    assert getattr(error, "retry_after", None) == wait


def test_a_read_is_repeated_and_a_write_never(proxy, repo):
    issue, github = repo.open_issue("Title"), client(proxy.url)
    proxy.fail("GET", issue.path, 502, times=2)
    assert github.read_issue(IssueRef(repo.name, 1)).remote.title == "Title"
    proxy.fail("POST", "comments", 502)
    with pytest.raises(TransientError, match="502"):
        github.transport.request("POST", f"{issue.path}/comments", {"body": "Once."})
    assert len(proxy.writes(repo.name)) == 1


def test_a_timeout_after_a_write_is_transient_and_not_repeated(proxy, repo, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 1)
    issue = repo.open_issue("Title")
    fault = proxy.fail("POST", "comments", carried_out=True, stall=threading.Event())
    with pytest.raises(TransientError, match="Timeout"):
        client(proxy.url).transport.request("POST", f"{issue.path}/comments", {"body": "Once."})
    assert fault.reached.wait(60)
    fault.stall.set()
    assert len(issue.comments(by="maintainer")) == 1


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirected_write_is_repeated_as_it_was(proxy, repo, status):
    issue = repo.open_issue("Title")
    proxy.fail("POST", "/elsewhere", status, headers={"Location": f"{proxy.url}{issue.path}/comments"})
    client(proxy.url).transport.request("POST", "/elsewhere", {"body": "Once."})
    assert [comment["body"] for comment in issue.comments(by="maintainer")] == ["Once."]


def test_redirects_end(proxy):
    proxy.fail("GET", "/round", 307, headers={"Location": "/round"}, times=99)
    with pytest.raises(FinalError, match="has moved"):
        client(proxy.url).transport.request("GET", "/round")
    assert len(proxy.requests) == 4


@pytest.mark.parametrize("status", [301, 302, 307])
def test_a_redirect_to_another_host_is_not_followed(proxy, repo, status):
    proxy.fail("GET", "issues/1", status, headers={"Location": proxy.url.replace("127.0.0.1", "localhost") + "/user"})
    with pytest.raises(FinalError, match=r"redirected|has moved"):
        client(proxy.url).read_issue(IssueRef(repo.name, 1))
    assert len(proxy.requests) == 1


def test_an_answer_of_the_wrong_shape_and_no_answer_are_named(proxy):
    proxy.fail("GET", "issues/1", 200)
    with pytest.raises(FinalError, match="not the expected RemoteIssue"):
        client(proxy.url).read_issue(IssueRef("acme/lib", 1))
    with pytest.raises(TransientError, match="Cannot reach"):
        client(f"http://127.0.0.1:{free_port()}").read_issue(IssueRef("acme/lib", 1))


def test_a_sunset_is_logged_once(proxy, caplog):
    proxy.fail("GET", "/zen", 200, headers={"Sunset": "Fri, 10 Mar 2028 00:00:00 GMT"}, times=2)
    for _ in range(2):
        client(proxy.url).transport.request("GET", "/zen")
    assert caplog.text.count("10 Mar 2028") == 1


def test_a_workflows_token_goes_to_the_workflows_api(proxy, emulator, monkeypatch):
    issue = emulator.create_repo(private=True).open_issue("Secret")
    monkeypatch.setenv("GITHUB_API_URL", proxy.url)
    github = client(None)
    assert github.transport.api_url == proxy.url
    assert github.read_issue(IssueRef(issue.repo.name, 1)).remote.title == "Secret"


def post(github, issue, text):
    thread = github.read_issue(IssueRef(issue.repo.name, issue.number))
    publish(Writer(github, thread.ref), thread, Policy(), None, text)


@pytest.mark.parametrize("graphql_answers", [True, False])
def test_an_apps_token_in_a_workflow_finds_its_own_comment(proxy, emulator, repo, monkeypatch, graphql_answers):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    proxy.fail("GET", "^/user", 403, "Resource not accessible by integration", times=9)
    proxy.fail("POST", "/graphql", 403, times=0 if graphql_answers else 9)
    issue, settings = repo.open_issue("Title"), Settings(github_api_url=proxy.url, github_token=emulator.app_token())
    for text in ("First", "Second"):
        post(connect(settings), issue, text)
    assert [comment["body"].split()[-1] for comment in issue.comments(by=BOT)] == ["Second"]


@pytest.mark.parametrize("work", ["comment", "check"])
def test_a_renamed_app_knows_its_own_work(proxy, repo, work):
    proxy.fail("GET", "^/app", 200, fields={"slug": "as-it-was-called"})
    issue, app = repo.open_issue("Title"), GitHubApp(proxy.url, APP_ID, private_key())
    assert app.login() == "as-it-was-called[bot]"
    with app.installation(INSTALLATIONS["acme"]) as github:
        if work == "comment":
            post(github, issue, "First")
            post(github, issue, "Second")
            assert len(issue.comments(by=BOT)) == 1
        else:
            # emulate leaves a check run's App out.
            proxy.fail("GET", "check-runs", 200, fields={"check_runs": [{"id": 7, "app": {"slug": "triage"}}]})
            assert github.our_check(repo.name, "main").id == 7
    assert app.login() == BOT


def test_a_repository_is_found_by_its_id_once_its_name_is_anothers(emulator, repo):
    github, old = client(emulator.url), repo.name
    assert github.name_of(repo.id, old) == old
    new = repo.call("PATCH", "", {"name": f"moved-{repo.id}"})["full_name"]
    assert github.name_of(repo.id, old) == new
    emulator.call("POST", "/orgs/acme/repos", {"name": old.partition("/")[2]})
    assert github.name_of(repo.id, old) == new


def test_a_time_from_github_has_a_zone_or_is_left_out():
    remote = RemoteIssue(number=1, created_at="9999-12-31T00:00:00Z", updated_at="2026-01-31T12:00:00")
    assert (remote.created_at, remote.updated_at.isoformat()) == (None, "2026-01-31T12:00:00+00:00")
