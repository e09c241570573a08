"""A repository's backlog, and posting it, through the emulated GitHub."""

import re
from types import SimpleNamespace

import pytest

from bot.backlog import pacing
from bot.cli.progress import ProgressLine
from classifiers.errors import TriageError
from tests.support.github_proxy import run_proxy
from tests.support.project import RAISES, WORKS, report
from tests.support.repository import GitRepository


@pytest.fixture
def clock(monkeypatch):
    """Waits take no time, and are added up."""
    clock = SimpleNamespace(now=0.0)
    clock.monotonic, clock.sleep = lambda: clock.now, lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(pacing, "time", clock)
    return clock


@pytest.fixture
def proxy(emulator, repo, monkeypatch, clock):
    repo.add_file("pyproject.toml", '[project]\nname = "widget"\n')
    with run_proxy() as proxy:
        proxy.upstream = emulator.url
        for name, value in (emulator.variables() | {"TRIAGE_GITHUB_API_URL": proxy.url}).items():
            monkeypatch.setenv(name, value)
        yield proxy


def open_unscripted(repo, count):
    """Each gets a request for a script, with no run."""
    body = "```\nTypeError: add got incompatible shapes for broadcasting: (3,), (4,).\n```\n\njax 0.10.1"
    return [repo.open_issue("It fails", body, by="stranger") for _ in range(count)]


def commented(issues):
    return [bool(issue.comments(by="maintainer")) for issue in issues]


@pytest.mark.parametrize("is_hosted", [True, False])
def test_the_repository_is_fetched_once_and_nothing_is_written(project, triage, repo, proxy, tmp_path, is_hosted):
    project.release(RAISES)
    if is_hosted:
        GitRepository(tmp_path / "hosted").commit(RAISES, tag="v1.0")
        proxy.git.host(repo, tmp_path / "hosted")
    repo.open_issue("It fails", report(), by="stranger")
    repo.open_issue("It fails too", "See my comment on widget.", by="stranger").say(report(), by="stranger")
    repo.open_issue("It failed", report()).edit(state="closed")
    done = triage("backlog", repo.name, "--json")
    assert done.groups == ["still-fails"] * 2
    assert ["main" in [run["role"] for run in each["runs"]] for each in done.reports] == [is_hosted] * 2
    assert sum(path.endswith("/info/refs") for _, path in proxy.requests) == 1
    assert proxy.writes(repo.name) == []
    assert "No duplicates were looked for" in done.err


def test_posting_asks_first_and_writes_only_what_was_chosen(project, triage, repo, proxy, clock):
    project.release(RAISES, WORKS)
    issues = [repo.open_issue("It fails", report(), by="stranger"), *open_unscripted(repo, 2)]
    command = ("backlog", repo.name, "--releases-only", "--post", f"fixed,#{issues[2].number}")
    assert "on 2 of" in triage(*command).err
    assert proxy.writes(repo.name) == []

    assert triage(*command, answer="y\n").status == 0
    writes = proxy.writes(repo.name)
    assert commented(issues) == [True, False, True]
    assert issues[0].labels() == {"triage: fixed in latest"}
    assert clock.now == len(writes) - 1

    assert triage(*command, answer="y\n").err.count("up to date") == 2
    assert proxy.writes(repo.name) == writes


def test_posting_yields_to_what_people_did_meanwhile(triage, repo, proxy, monkeypatch):
    edited, closed, ignored, heckled = issues = open_unscripted(repo, 4)

    def answer(progress, question):
        edited.edit(body="Never mind.")
        closed.edit(state="closed")
        ignored.say("/triage ignore", by="maintainer")
        heckled.say("/triage ignore", by="passerby")
        return "y"

    monkeypatch.setattr(ProgressLine, "ask", answer)
    done = triage("backlog", repo.name, "--post", "needs-reporter", "--post", 99)
    assert ["gpu-triage" in str(issue.comments(by="maintainer")) for issue in issues] == [False, False, False, True]
    assert done.status == 1
    assert "#99 is not among" in done.err


def test_posting_waits_out_a_rate_limit_and_goes_past_a_refusal(triage, repo, proxy, clock):
    refused, limited = issues = open_unscripted(repo, 2)
    proxy.fail("POST", f"/{refused.number}/comments", 403)
    proxy.fail("POST", f"/{limited.number}/comments", 429, headers={"Retry-After": "90"})
    done = triage("backlog", repo.name, "--post", "needs-reporter", answer="y\n")
    assert (done.status, commented(issues)) == (1, [False, True])
    assert clock.now > 90


def test_posting_stops_where_every_write_is_refused(triage, repo, proxy):
    open_unscripted(repo, 4)
    proxy.fail("POST", "/comments", 403, times=9)
    with pytest.raises(TriageError, match="Stopped at #"):
        triage("backlog", repo.name, "--post", "needs-reporter", answer="y\n")
    assert sum(path.endswith("/comments") for _, path in proxy.writes(repo.name)) == 3


def test_replay_paces_many_posts_and_stops_at_a_long_rate_limit(triage, repo, proxy, clock):
    issues = open_unscripted(repo, 5)
    proxy.fail("POST", "/3/comments", 429, headers={"Retry-After": "90"})
    proxy.fail("POST", "/4/comments", 429, headers={"Retry-After": "3000"})
    with pytest.raises(TriageError, match=r"Stopped at .*#4"):
        triage("replay", *(f"{repo.name}#{issue.number}" for issue in issues), "--no-run", "--post")
    assert commented(issues) == [True, True, True, False, False]
    # Its first write, and the one after the wait, owe no pause.
    later_writes = [path for _, path in proxy.writes(repo.name) if re.search(r"/issues/[234]/", path)]
    assert clock.now == 90 + len(later_writes) - 2


def test_what_was_read_before_the_hourly_limit_is_reported(triage, repo, proxy):
    for issue in open_unscripted(repo, 3):
        issue.say("Any news?", by="stranger")
    proxy.fail("GET", "/3/comments", 429, headers={"Retry-After": "3000"})
    done = triage("backlog", repo.name, "--json")
    assert (done.status, len(done.reports)) == (1, 2)
    assert "Only the first 2 issues were read" in done.err


def test_no_hour_has_more_writes_than_github_allows(clock):
    pacer, times = pacing.WritePacer(lambda step: None), []
    for _ in range(1100):
        pacer("GET")
        pacer("POST")
        times.append(clock.now)
    assert times[:500] == list(range(500))
    assert min(later - earlier for earlier, later in zip(times, times[500:], strict=False)) == 3600
