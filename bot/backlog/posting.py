"""Writes chosen reports to their issues, one after another."""

from collections.abc import Iterable, Iterator
from functools import partial

from bot.backlog.listing import Listing
from bot.backlog.pacing import WritePacer, paced, patiently
from bot.backlog.spool import Entry
from bot.github.client import GitHub
from bot.github.errors import GitHubError, RateLimitedError
from bot.github.models import Thread
from bot.github.reference import IssueRef
from bot.triage.commands import find_verbs
from bot.triage.local import LocalTriage
from bot.triage.publishing import labels_to_apply
from classifiers.errors import TriageError

# One issue may be locked or gone. Several in a row point to the token, and asking on can get it blocked.
_MOST_REFUSALS = 3


def worth_posting(entry: Entry) -> bool:
    return not entry.fault and bool(entry.report.comment or labels_to_apply(entry.report))


def post_each(triage: LocalTriage, listing: Listing, entries: Iterable[Entry]) -> Iterator[str | TriageError]:
    """What each came to."""
    assert listing.github, "`open_listing` refuses to post to a file"
    github, refusals = paced(listing.github, WritePacer(triage.progress)), 0
    for entry in entries:
        ref = IssueRef(listing.name, entry.report.number or 0)
        try:
            outcome = patiently(partial(_post, triage, listing, github, ref, entry), triage.progress)
        except GitHubError as error:
            refusals += 1
            if isinstance(error, RateLimitedError) or refusals == _MOST_REFUSALS:
                raise TriageError(f"Stopped at #{ref.number}. {error} The same command goes on from there.") from None
            yield TriageError(f"#{ref.number}: {error}")
        else:
            refusals = 0
            yield f"#{ref.number}: {outcome}"


def _post(triage: LocalTriage, listing: Listing, github: GitHub, ref: IssueRef, entry: Entry) -> str:
    thread = github.read_issue(ref)
    if obstacle := _obstacle(github, thread, ref, entry):
        return f"Nothing was written: {obstacle}."
    return triage.publish_to(github, thread, triage.read(entry.saved, listing.tracker).visit, entry.report)


def _obstacle(github: GitHub, thread: Thread, ref: IssueRef, entry: Entry) -> str | None:
    """Hours may have passed since the issue was read."""
    if thread.remote.state != "open" or thread.ref != ref:
        return "it has been closed or moved"
    if thread.remote.locked:
        return "it is locked"
    now, then = thread.issue, entry.saved.issue
    if (now.title, now.body, now.follow_ups) != (then.title, then.body, then.follow_ups):
        return "it has been edited since it was read"
    return "a maintainer said `/triage ignore`" if _is_ignored(github, thread) else None


def _is_ignored(github: GitHub, thread: Thread) -> bool:
    for comment in reversed(thread.comments):
        verbs = None if comment.is_marked else find_verbs(comment.body)
        if verbs and github.can_write(thread.ref.repo, comment.user.login):
            return "ignore" in verbs
    return False
