"""`triage action post`: makes the visit again, and writes. It runs nothing.

The event and GitHub decide which issue it is, whether a run was allowed, and of which script. The file can only answer
the jobs that this visit itself calls for.
"""

import logging
import time
from pathlib import Path

from bot.action.event import Event
from bot.action.handover import Handover, JobKey, publishable, read_handover, refusal
from bot.action.settings import ActionSettings, sign_in
from bot.action.summary import summarise_post
from bot.action.visit import WorkflowVisit
from bot.github.errors import RateLimitedError, TransientError

log = logging.getLogger(__name__)

_PAUSES_SECONDS = (1, 10, 60)


def post(event: Event, settings: ActionSettings, path: Path) -> None:
    handover, github = read_handover(path), sign_in(settings)
    if (handover.repository, handover.issue) != (event.repository.id, event.issue.number):
        raise refusal(path, f"it is not about the event's issue, {event.ref}")
    # A visit can be repeated, and the results may have taken an hour.
    for pause in (*_PAUSES_SECONDS, None):
        try:
            visit = WorkflowVisit(github, event, settings)
            if handover.login.lower() != github.login().lower():
                advice = f"Set `TRIAGE_LOGIN` to `{github.login()}`, or the first job cannot find our comment."
                visit.host.note_trouble(event.ref.repo, advice)
            _post(visit, event, handover, path)
            return
        except (TransientError, RateLimitedError) as error:
            wait = error.retry_after if isinstance(error, RateLimitedError) else 0
            if pause is None or wait > _PAUSES_SECONDS[-1]:
                raise
            log.warning("Trying again: %s", error)
            time.sleep(max(pause, wait))


def _post(visit: WorkflowVisit, event: Event, handover: Handover, path: Path) -> None:
    has_moved_on = handover.basis != visit.basis
    unused = {entry.job: entry.result for entry in handover.entries}
    for digest, job in visit.jobs(up_to=max(handover.last_comment, event.comment.id if event.comment else 0)):
        key = JobKey.of(job)
        if key not in unused and has_moved_on and job.task == "replay":
            continue  # The edit that calls for it has a workflow run of its own.
        result = unused.pop(key, None)
        visit.host.jobs.finish(digest, job.task, result and publishable(result))
    if unused and visit.host.record.state.link_failures:
        raise TransientError(f"The script that {event.ref} links to is out of reach. Run this job again later.")
    if unused and not has_moved_on:
        raise refusal(path, "it holds the result of a run that was not allowed, or of another script")
    if any(key.digest != visit.host.record.state.digest for key in unused):
        visit.host.count_lost_run()
    visit.settle()
    visit.write()
    summarise_post(visit, dropped=len(unused))
