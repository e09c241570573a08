"""Keeps each repository's history current. A history that cannot be used never holds up a comment."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from sqlalchemy import Row, func, select, update

from bot.github.errors import GitHubError
from bot.github.models import Thread
from bot.github.reference import IssueRef
from bot.history import upkeep
from bot.history.folder import Folder, UnusableError
from bot.report import Report
from bot.service.desk import Desk
from bot.service.events import ids_of
from bot.service.expiry import forget
from bot.service.store import repository_is
from bot.service.tables import repositories
from bot.service.trainer import Outcome
from classifiers.errors import TriageError

log = logging.getLogger(__name__)

_RETRY_SECONDS = 3600


def note_visit(home: Path, thread: Thread, report: Report, guessed_labels: Collection[str]) -> None:
    repo, number, fix = thread.ref.repo, thread.ref.number, report.first_fixed
    try:
        upkeep.record_issue(home, repo, thread.remote)
        upkeep.record_fix(home, repo, number, f"{fix.package} {fix.version}" if fix else None)
        upkeep.record_applied_labels(home, repo, number, guessed_labels)
    except UnusableError as error:
        log.warning("history not updated", extra={"issue": str(thread.ref), "error": str(error)})


def index(desk: Desk, subject: str) -> None:
    """For a change that needs no visit. It is tried once, since the next training makes up for a miss."""
    installation, repository, number = ids_of(subject)
    row, home = _repository(desk, installation, repository), desk.settings.home
    if row is None or not Folder.of(home, row.name).issues.exists() or desk.pacer.paused_for(installation):
        return
    ref = IssueRef(row.name, number)
    try:
        with desk.app.installation(installation) as github:
            thread = github.read_issue(ref)
            if thread.ref != ref:
                return
            last_events = {event.label.name: event for event in github.label_events(ref) if event.label}
    except GitHubError as error:
        log.warning("history not updated", extra={"issue": str(ref), "error": str(error)})
        return
    upkeep.record_issue(home, ref.repo, thread.remote)
    for label, event in last_events.items():
        if event.event == "unlabeled" and not event.actor.is_bot:
            upkeep.record_removed_label(home, ref.repo, number, label)


def train(desk: Desk, subject: str) -> None:
    installation, repository = ids_of(subject)
    row = _repository(desk, installation, repository)
    if row is None:
        return
    if pause := desk.pacer.paused_for(installation):
        _change(desk, row, train_at=time.time() + pause)
        return
    try:
        installed = desk.app.installation_on(row.name) == installation
    except GitHubError as error:
        outcome = Outcome(error=str(error), retry_after=_RETRY_SECONDS)
    else:
        # A public repository stays readable after the App is taken off it, so this is asked and not assumed.
        if not installed:
            forget(desk, subject)
            return
        _change(desk, row, trained_as=row.name)
        if row.trained_as not in (None, row.name):
            unlearn(desk, row.trained_as)
        outcome = _run_trainer(installation, row.name)
    if outcome.retry_after is not None:
        _change(desk, row, train_at=time.time() + outcome.retry_after)
        if outcome.rate_limited:
            desk.pacer.pause(installation, outcome.retry_after)
    if outcome.error:
        raise TriageError(f"{row.name}: {outcome.error}")
    log.info("trained", extra={"repository": row.name})


def unlearn(desk: Desk, name: str) -> None:
    """Deletes a history, unless its name has come back into use."""
    with desk.engine.connect() as connection:
        in_use = connection.scalar(select(func.count()).where(func.lower(repositories.c.trained_as) == name.lower()))
    if not in_use:
        upkeep.forget_repository(desk.settings.home, name)


def _run_trainer(installation: int, repo: str) -> Outcome:
    command = [sys.executable, "-P", "-m", "bot.service.trainer", str(installation), repo]
    lifeline, our_end = os.pipe()
    try:
        ended = subprocess.run(command, stdin=lifeline, capture_output=True, text=True, errors="replace")
    finally:
        os.close(lifeline)
        os.close(our_end)
    if ended.returncode:
        last_line = ended.stderr.strip().rpartition("\n")[2]
        return Outcome(error=f"Training ended with status {ended.returncode}. {last_line}", retry_after=_RETRY_SECONDS)
    return Outcome.model_validate_json(ended.stdout.splitlines()[-1])


def _repository(desk: Desk, installation: int, repository: int) -> Row[Any] | None:
    with desk.engine.connect() as connection:
        return connection.execute(select(repositories).where(repository_is(installation, repository))).first()


def _change(desk: Desk, row: Row[Any], **changes: object) -> None:
    with desk.engine.begin() as connection:
        connection.execute(update(repositories).where(repository_is(row.installation, row.id)).values(**changes))
