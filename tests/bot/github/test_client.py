import threading
import time

import pytest

from bot.github import transport
from bot.github.client import connect
from bot.github.errors import FinalError, NotFoundError, RateLimitedError, TransientError, classify
from bot.github.reference import IssueRef, parse_reference
from bot.settings import Settings
from tests.support.github import free_port, token_of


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
        (410, {}, "", NotFoundError, None),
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


def test_a_redirect_to_another_host_is_not_followed(proxy, repo):
    proxy.fail("GET", "issues/1", 301, headers={"Location": proxy.url.replace("127.0.0.1", "localhost") + "/user"})
    with pytest.raises(FinalError, match="redirected"):
        client(proxy.url).read_issue(IssueRef(repo.name, 1))
    assert len(proxy.requests) == 1


def test_an_answer_of_the_wrong_shape_and_no_answer_are_named(proxy):
    proxy.fail("GET", "issues/1", 200)
    with pytest.raises(FinalError, match="not the expected RemoteIssue"):
        client(proxy.url).read_issue(IssueRef("acme/lib", 1))
    with pytest.raises(TransientError, match="Cannot reach"):
        client(f"http://127.0.0.1:{free_port()}").read_issue(IssueRef("acme/lib", 1))
