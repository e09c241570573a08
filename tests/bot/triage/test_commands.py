from datetime import UTC, datetime, timedelta

import pytest

from bot.github.models import Comment, RemoteIssue, Thread
from bot.github.reference import IssueRef
from bot.triage.commands import Command, find_verbs, fingerprint


@pytest.mark.parametrize(
    ("comment", "verbs"),
    [
        ("/triage run", ("run",)),
        ("Thanks!\r\n/Triage RUN please\r\n\r\n/triage minimise.", ("run", "minimize")),
        ("/triage", ("help",)),
        ("/triage running", ()),
        ("> quoted\n\n/triage ignore", ("ignore",)),
        ("<code>x</code>\n/triage bisect", ("bisect",)),
        ("You could say /triage run", None),
        ("/triaged run", None),
        ("> /triage run", None),
        ("> They said:\n/triage run", None),
        ("`/triage run`", None),
        ("`x\n/triage run`", None),
        ("```\n/triage run\n```", None),
        ("~~~\n/triage run", None),
        ("    /triage run", None),
        ("- /triage run", None),
        ("# /triage run", None),
        ("~~/triage run~~", None),
        ("<!--\n\n/triage run\n\n-->", None),
        ("<blockquote>\n\n/triage run\n\n</blockquote>", None),
        ("See <code>\n/triage run\n</code>", None),
    ],
)
def test_only_the_writers_own_lines_are_commands(comment, verbs):
    assert find_verbs(comment) == verbs


NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
REPORTER = {"login": "reporter"}


@pytest.mark.parametrize(
    ("event", "edited_after", "saw"),
    [
        ({}, -1, True),
        ({}, 0, False),
        ({"issue_updated_at": NOON + timedelta(seconds=1)}, -1, True),
        ({"issue_updated_at": NOON + timedelta(seconds=30)}, -1, False),
        ({"comment_count": 3}, -1, False),
    ],
)
def test_doubt_about_what_a_commands_author_saw_counts_against_it(event, edited_after, saw):
    issue = RemoteIssue(number=1, body="script", user=REPORTER)
    times = {"created_at": NOON - timedelta(hours=1), "updated_at": NOON + timedelta(seconds=edited_after)}
    thread = Thread(IssueRef("acme/lib", 1), issue, (Comment(id=1, user=REPORTER, **times), Comment(id=2)))
    fields = {"issue_text": fingerprint(issue.title, issue.body), "issue_updated_at": NOON, "comment_count": 2} | event
    assert Command(comment_id=2, login="maintainer", verbs=["run"], written_at=NOON, **fields).saw(thread) is saw
