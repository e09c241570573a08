"""Counts an author's runs without a database: from their issues, and from what our comments there remember."""

import time
from datetime import UTC, datetime

from bot.action.memory import read_memory
from bot.github.client import GitHub
from bot.github.models import Thread
from bot.github.reference import IssueRef

DAY = 86_400
_MOST_ISSUES = 20
"""Looking at more of one author's would eat the token's hourly allowance."""


def recent(uses: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(each for each in uses if each > time.time() - DAY)


def has_room(github: GitHub, repository: int, thread: Thread, room: int) -> bool:
    """Whether the author's other issues have used less than `room`.

    A run may leave no comment, so each earlier issue of the last day counts as at least one.
    """
    repo, author, since = thread.ref.repo, thread.remote.user.login, datetime.fromtimestamp(time.time() - DAY, UTC)
    listed = (issue for page in github.issue_pages(repo, since=since, creator=author) for issue in page)
    others = (issue for issue in listed if issue.user.login == author and issue.number != thread.ref.number)
    for count, issue in enumerate(others):
        if room <= 0 or count == _MOST_ISSUES:
            return False
        ours = github.our_reports(github.read_issue(IssueRef(repo, issue.number))) if issue.comments else ()
        uses = recent(read_memory(next(iter(ours), None), repository, issue.number).quota_uses)
        room -= max(len(uses), issue.number < thread.ref.number and (issue.created_at or since) > since)
    return room > 0
