from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bot.github.models import Account, Branch, Comment, PullRequest, RemoteIssue, Repository, Thread
from bot.github.reference import IssueRef
from bot.policy.loading import parse_policy
from bot.triage import pull_answer, verification
from bot.triage.closing import closed_issues
from bot.triage.commands import Command, fingerprint
from bot.triage.state import IssueState
from bot.triage.visit import Visit
from classifiers.issue import Attachment
from repro_runner.job import Source
from tests.support.github_site import bug_report

NOW, HEAD, AUTHOR = datetime(2026, 1, 1, tzinfo=UTC), "ab" * 20, Account(login="author")
EARLIER, LATER = NOW - timedelta(minutes=1), NOW + timedelta(seconds=3)
FORK = Repository(id=2, full_name="author/lib", owner=AUTHOR, pushed_at=EARLIER)
PULL = PullRequest(
    number=2,
    body="Fixes #1",
    user=AUTHOR,
    updated_at=NOW,
    head=Branch(sha=HEAD, repo=FORK),
    base=Branch(sha="0" * 40, repo=Repository(id=1, full_name="acme/lib")),
)
COMMAND = Command(
    comment_id=9,
    login="maintainer",
    verbs=("verify",),
    written_at=NOW,
    issue_text=fingerprint(PULL.title, PULL.body),
    issue_updated_at=NOW,
    comment_count=1,
    closes=(1,),
)
POLICY = parse_policy("")


def claim(size=4, updated_at=EARLIER, comments=()):
    remote = RemoteIssue(number=1, title="Addition fails", body=bug_report(size), user=AUTHOR, updated_at=updated_at)
    thread = Thread(IssueRef("acme/lib", 1), remote, comments)
    visit = Visit.read(thread.issue, POLICY)
    return verification.Claim(thread, IssueState(), visit, visit.job().but(source=Source(key="1")), False)


def from_fork(fork):
    return PULL.but(head=PULL.head.but(repo=fork))


@pytest.mark.parametrize(
    ("description", "numbers"),
    [
        ("Fixes #1, closes: #2 and RESOLVED GH-3; fix #4", (1, 2, 3)),
        ("**Fixes** Acme/Lib#5. Fixes other/lib#6. Fixes me/lib#7", (5,)),
        ("Fixes https://github.com/acme/lib/issues/7, fixes https://example.com/acme/lib/issues/8", (7,)),
        ("- Fixes [#9](https://github.com/acme/lib/issues/9)\n- fixes #9, #10", (9,)),
        ("<!-- Fixes #1 -->\n`fixes #2`\n```\nfixes #3\n```\nPrefixes #4, see #5, fixes #6a. Fixed\n\n#7", ()),
    ],
)
def test_closing_keywords(description, numbers):
    assert closed_issues(description, "https://github.com/acme/lib") == numbers


@pytest.mark.parametrize(
    ("pull", "arguments", "refusal"),
    [
        (PULL, ("please",), None),
        (PULL, ("c" * 7,), "another commit"),
        (PULL.but(updated_at=LATER), (), "pull request may have changed"),
        (PULL.but(body="Fixes #1, really"), (), "description changed"),
        (from_fork(FORK.but(pushed_at=NOW)), (), "pull request may have changed"),
        (from_fork(FORK.but(pushed_at=NOW)), (HEAD[:12],), "pull request may have changed"),
        (from_fork(FORK.but(pushed_at=NOW)), (HEAD,), None),
        (from_fork(None), (), "pull request may have changed"),
    ],
)
def test_a_command_approves_only_a_head_that_its_writer_could_see(pull, arguments, refusal):
    said = verification.refusal(COMMAND.but(arguments=arguments), pull, {1: claim()}, is_own=False)
    assert refusal in said if refusal else said is None


def test_a_script_that_may_have_changed_needs_its_own_approval():
    plain = claim()
    linked = plain.visit.issue.but(attachments=(Attachment.model_construct(),))
    doubtful = [
        claim(updated_at=LATER),
        claim(comments=(Comment(id=1, user=AUTHOR, body="Also.", updated_at=LATER),)),
        replace(plain, state=IssueState(withdrawn_at=LATER.timestamp())),
        replace(plain, visit=replace(plain.visit, issue=linked)),
    ]
    for each in doubtful:
        assert "script of #1" in verification.refusal(COMMAND, PULL, {1: each}, is_own=True)
        approved = replace(each, state=each.state.model_copy(update={"approved": each.job.approval_key}))
        assert verification.refusal(COMMAND, PULL, {1: approved}, is_own=True) is None


def test_a_writers_pull_request_from_someone_elses_fork_is_not_their_own():
    assert verification.is_writers_own(PULL, True)
    assert not verification.is_writers_own(PULL, False)
    assert not verification.is_writers_own(from_fork(FORK.but(owner=Account(login="other"))), True)


@pytest.mark.parametrize(
    ("policy", "size", "is_own", "is_renewed"),
    [
        ("", 4, True, True),
        ("run: {who: everyone}", 4, False, False),
        ("", 5, True, False),
        ("run: {who: on-request}", 4, True, False),
        ("run: {who: nobody}", 4, True, False),
        ("mode: label-only", 4, True, False),
        ("project: {source: false}", 4, True, False),
    ],
)
def test_which_pushes_need_no_command(policy, size, is_own, is_renewed):
    before = verification.approve(PULL, "0" * 40, {1: claim()}, 9)
    assert verification.is_renewed(before, PULL, parse_policy(policy), {1: claim(size)}, is_own=is_own) == is_renewed


@pytest.mark.parametrize(
    ("fixes", "conclusion"),
    [
        (["verified", "verified"], "success"),
        (["verified", "cannot-tell"], "neutral"),
        (["verified", "not-fixed"], "failure"),
        (["not-fixed", None], None),
        ([], "neutral"),
    ],
)
def test_success_needs_every_issue_to_be_verified(fixes, conclusion):
    findings = [pull_answer.Finding(number, "", fix) for number, fix in enumerate(fixes)]
    assert pull_answer.answer(findings, []).conclusion == conclusion
