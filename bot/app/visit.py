"""Starts the App's visits: finds the issue or the pull request that a record stands for, and hands it on."""

from bot.app.events import IssueChanged, IssueId
from bot.app.host import AppHost, IssueGoneError
from bot.app.services import Services
from bot.app.store import IssueRecord
from bot.app.tasks.training import mend
from bot.github.client import GitHub
from bot.github.errors import DeletedError
from bot.github.models import Thread
from bot.github.reference import IssueRef
from bot.policy.fetching import fetch_policy
from bot.triage.approval import NEEDS_PERMISSIONS
from bot.triage.issue_visit import TrackedIssue
from bot.triage.pull_visit import TrackedPull, read_claimed_issue


def visit_issue(services: Services, github: GitHub, record: IssueRecord) -> None:
    thread = _read(services, github, record)
    loaded = fetch_policy(github, thread.ref.repo)
    host = AppHost(services, github, record)
    tracked = TrackedIssue(host, github, record, thread, loaded.policy, loaded.mistake)
    report = tracked.decide()
    if tracked.damage:
        mend(services, record.issue_id.installation, record.issue_id.repository, thread.ref.repo, tracked.damage)
    tracked.acknowledge()
    tracked.write(report)
    if record.is_open and not record.state.ignored:
        retries = (record.state.links_due_at, host.model.retry_at if host.model else None)
        record.revisit_at = min(filter(None, retries), default=None)


def _follow_renaming(services: Services, github: GitHub, record: IssueRecord) -> None:
    """Comes before any other request, since the stored name may have passed to another repository."""
    name = github.name_of(record.issue_id.repository, record.ref.repo)
    if name != record.ref.repo:
        services.store.rename(record.issue_id, name)
        record.ref = IssueRef(name, record.ref.number)


def _read(services: Services, github: GitHub, record: IssueRecord) -> Thread:
    _follow_renaming(services, github, record)
    try:
        thread = github.read_issue(record.ref)
    except DeletedError as error:
        raise IssueGoneError from error
    if thread.ref != record.ref:
        # GitHub redirects alike for a renamed repository and a transferred issue.
        if (
            thread.ref.number != record.ref.number
            or github.repository(thread.ref.repo).id != record.issue_id.repository
        ):
            raise IssueGoneError
        services.store.rename(record.issue_id, thread.ref.repo)
    return thread


def visit_pull(services: Services, github: GitHub, record: IssueRecord) -> None:
    _follow_renaming(services, github, record)
    repo = record.ref.repo
    writers = {each.login for each in record.commands if github.can_write(repo, each.login)}
    permissions = services.app.permissions(record.issue_id.installation, recheck=bool(writers))
    if not permissions.can_verify:
        _decline(services, github, record, writers)
        return
    pull, thread = github.read_pull(record.ref)
    if not pull.base.repo or pull.base.repo.id != record.issue_id.repository:
        raise IssueGoneError
    if thread.ref != record.ref:
        services.store.rename(record.issue_id, thread.ref.repo)
    host = AppHost(services, github, record)
    tracked = TrackedPull(host, github, record, pull, thread, fetch_policy(github, repo), permissions)
    tracked.write(tracked.decide(writers))


def _decline(services: Services, github: GitHub, record: IssueRecord, writers: set[str]) -> None:
    """Nothing can be written on the pull request, so the command is passed to its issue, whose comment says why."""
    ids = record.issue_id
    for command in record.commands:
        if command.login not in writers or "verify" not in command.verbs:
            continue
        services.store.note_failure(ids.key, str(record.ref), NEEDS_PERMISSIONS)
        claimed = (read_claimed_issue(github, record.ref, each) for each in command.closes)
        if thread := next(filter(None, claimed), None):
            issue_id = IssueId(ids.installation, ids.repository, thread.ref.number)
            passed = command.but(verbs=("verify",), arguments=(), scripts=())
            services.inbox.add(IssueChanged(issue_id, record.ref.repo, command=passed))
    services.queue.cancel(ids.key)
    services.store.acknowledge(ids.key, [*record.reactions, *(each.comment_id for each in record.commands)])
