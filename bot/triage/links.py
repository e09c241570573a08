"""Keeps an issue's linked scripts. A link that is out of reach is not one with no script, so it is tried again."""

import time

from bot.sources.attachments import fetch_attachments
from bot.triage.state import IssueState
from classifiers.issue import Issue

# The third outlasts GitHub's hourly limit. After the last, an edit or a command still tries.
_PAUSES_SECONDS = (60, 600, 3600, 6 * 3600)


def refresh_links(state: IssueState, issue: Issue, *, was_edited: bool, asked: bool) -> None:
    is_due = state.links_due_at is not None and state.links_due_at <= time.time()
    if not (was_edited or asked or is_due):
        return
    fetched = fetch_attachments(issue, state.attachments)
    if was_edited or fetched.attachments:
        state.attachments = fetched.attachments
    earlier = 0 if was_edited else state.link_failures
    state.link_failures = 0 if fetched.is_whole else earlier + 1
    may_retry = not fetched.is_whole and earlier < len(_PAUSES_SECONDS)
    state.links_due_at = time.time() + _PAUSES_SECONDS[earlier] if may_retry else None
