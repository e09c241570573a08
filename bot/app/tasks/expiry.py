"""Deletes what is old, and all that belonged to an installation, a repository or an issue that is gone."""

import logging
import time

from sqlalchemy import delete, exists, select

from bot.app.events import ids_of
from bot.app.services import Services
from bot.app.store import DAY, repository_is
from bot.database.tables import (
    commands,
    deliveries,
    failures,
    installations,
    issues,
    model_questions,
    quota_uses,
    repositories,
)
from bot.history.updates import remove_issue

log = logging.getLogger(__name__)

# GitHub can send a delivery again for three days, and an Enterprise Server for seven.
_REPEAT_DAYS = 8
_FINISHED_TASK_SECONDS = 3600


def forget(services: Services, issue_key: str) -> None:
    ids = ids_of(issue_key)
    owned = repositories.c.installation == ids[0] if len(ids) == 1 else repository_is(*ids[:2])
    with services.engine.begin() as connection:
        for table in (issues, commands, failures, model_questions):
            connection.execute(delete(table).where(table.c.subject.startswith(issue_key)))
        rows = connection.execute(select(repositories.c.name, repositories.c.trained_as).where(owned)).all()
        if len(ids) < 3:
            connection.execute(delete(quota_uses).where(quota_uses.c.subject.startswith(issue_key)))
            connection.execute(delete(repositories).where(owned))
            # This waits for a training in progress, so it has its place among those.
            for name in {name for row in rows for name in row if name}:
                services.workflows.enqueue(connection, "history", "unlearn", name)
        if len(ids) == 1:
            connection.execute(delete(installations).where(installations.c.id == ids[0]))
    # Only now: a visit that submits a job after this finds its issue gone, and comes back here.
    services.queue.forget(issue_key)
    if len(ids) < 3:
        services.mirrors.prune()
    if len(ids) == 3 and rows:
        remove_issue(services.settings.home, rows[0].name, ids[2])
    log.info("forgotten", extra={"subject": issue_key})


def expire(services: Services) -> None:
    """An open issue is kept for as long as it is open. The run queue expires its own jobs and logs."""
    now, settings = time.time(), services.settings
    repeats_end = now - _REPEAT_DAYS * DAY
    long_closed = ~issues.c.is_open & (issues.c.updated_at < now - settings.keep_verdicts_days * DAY)
    never_asked = ~issues.c.engaged & (issues.c.updated_at < repeats_end)
    is_done = commands.c.acknowledged | ~exists().where(issues.c.subject == commands.c.subject)
    with services.engine.begin() as connection:
        connection.execute(delete(issues).where(issues.c.due_at.is_(None), long_closed | never_asked))
        connection.execute(delete(commands).where(is_done, commands.c.received_at < repeats_end))
        connection.execute(delete(deliveries).where(deliveries.c.received_at < repeats_end))
        connection.execute(delete(model_questions).where(model_questions.c.asked_at < repeats_end))
        connection.execute(delete(quota_uses).where(quota_uses.c.used_at < now - DAY))
        connection.execute(delete(failures).where(failures.c.failed_at < now - settings.keep_logs_days * DAY))
    services.pacer.forget_old_writes()
    services.workflows.delete_finished(before=now - _FINISHED_TASK_SECONDS)
