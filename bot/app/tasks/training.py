"""Keeps each repository's history current. A history that cannot be used never holds up a comment."""

import logging
import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from sqlalchemy import Row, func, select, update

from bot.app.events import ids_of
from bot.app.services import Services
from bot.app.store import repository_is
from bot.app.tasks.expiry import forget
from bot.app.tasks.trainer import TrainerOutcome
from bot.database.tables import repositories
from bot.github.app import UninstalledError
from bot.github.errors import GitHubError, NotFoundError, RateLimitedError
from bot.github.reference import IssueRef
from bot.history import updates
from bot.history.folder import DamagedError, HistoryFolder
from classifiers.errors import TriageError

log = logging.getLogger(__name__)

_RETRY_SECONDS = 3600


def index(services: Services, issue_key: str) -> None:
    """For a change that needs no visit. It is tried once, since the next training makes up for a miss."""
    installation, repository, number = ids_of(issue_key)
    row, home = _repository(services, installation, repository), services.settings.home
    if row is None or not HistoryFolder.of(home, row.name).issues.exists() or services.pacer.paused_for(installation):
        return
    ref = IssueRef(row.name, number)
    try:
        with services.app.installation(installation) as github:
            if github.name_of(repository, row.name) != row.name:
                return
            thread = github.read_issue(ref)
            if thread.ref != ref:
                return
            last_events = {event.label.name: event for event in github.label_events(ref) if event.label}
    except GitHubError as error:
        if isinstance(error, RateLimitedError):
            services.pacer.pause(installation, error.retry_after)
        log.warning("history not updated", extra={"issue": str(ref), "error": str(error)})
        return
    try:
        updates.record_issue(home, ref.repo, thread.remote)
        for label, event in last_events.items():
            if event.event == "unlabeled" and not event.actor.is_bot:
                updates.record_removed_label(home, ref.repo, number, label)
    except DamagedError as error:
        mend(services, installation, repository, ref.repo, str(error))
        raise


def mend(services: Services, installation: int, repository: int, name: str, damage: str) -> None:
    """Brings the next training forward, once for each damage, however many visits meet it."""
    mark = HistoryFolder.of(services.settings.home, name).damage_mark
    if mark.exists():
        return
    log.error("history damaged", extra={"repository": name, "error": damage})
    with services.engine.begin() as connection:
        connection.execute(update(repositories).where(repository_is(installation, repository)).values(train_at=0))
    with suppress(OSError):
        mark.touch()


def train(services: Services, issue_key: str) -> None:
    installation, repository = ids_of(issue_key)
    row = _repository(services, installation, repository)
    if row is None:
        return
    if pause := services.pacer.paused_for(installation):
        _change(services, row, train_at=time.time() + pause)
        return
    try:
        name = _name_if_installed(services, row)
    except RateLimitedError as error:
        outcome = TrainerOutcome(error=str(error), retry_after=error.retry_after, rate_limited=True)
    except GitHubError as error:
        outcome = TrainerOutcome(error=str(error), retry_after=_RETRY_SECONDS)
    else:
        if name is None:
            forget(services, issue_key)
            return
        _change(services, row, name=name, trained_as=name)
        if row.trained_as not in (None, name):
            unlearn(services, row.trained_as)
        outcome = _run_trainer(installation, name)
    if outcome.retry_after is not None:
        _change(services, row, train_at=time.time() + outcome.retry_after)
        if outcome.rate_limited:
            services.pacer.pause(installation, outcome.retry_after)
    if outcome.error:
        raise TriageError(f"{row.name}: {outcome.error}")
    if outcome.repair:
        log.warning("history mended", extra={"repository": row.name, "repair": outcome.repair})
    log.info("trained", extra={"repository": row.name})


def unlearn(services: Services, name: str) -> None:
    """Deletes a history, unless its name has come back into use."""
    with services.engine.connect() as connection:
        in_use = connection.scalar(select(func.count()).where(func.lower(repositories.c.trained_as) == name.lower()))
    if not in_use:
        updates.forget_repository(services.settings.home, name)


def _name_if_installed(services: Services, row: Row[Any]) -> str | None:
    services.app.login()  # Fails where the address is not GitHub's, whose 404 would mean nothing.
    try:
        with services.app.installation(row.installation) as github:
            name = github.name_of(row.id, row.name)
    except (NotFoundError, UninstalledError):
        return None
    # A public repository stays readable after the App is taken off it, so this is asked and not assumed.
    return name if services.app.installation_on(name) == row.installation else None


def _run_trainer(installation: int, repo: str) -> TrainerOutcome:
    command = [sys.executable, "-P", "-m", "bot.app.tasks.trainer", str(installation), repo]
    lifeline, our_end = os.pipe()
    try:
        ended = subprocess.run(command, stdin=lifeline, capture_output=True, text=True, errors="replace")
    finally:
        os.close(lifeline)
        os.close(our_end)
    if ended.returncode:
        last_line = ended.stderr.strip().rpartition("\n")[2]
        return TrainerOutcome(
            error=f"Training ended with status {ended.returncode}. {last_line}", retry_after=_RETRY_SECONDS
        )
    return TrainerOutcome.model_validate_json(ended.stdout.splitlines()[-1])


def _repository(services: Services, installation: int, repository: int) -> Row[Any] | None:
    with services.engine.connect() as connection:
        return connection.execute(select(repositories).where(repository_is(installation, repository))).first()


def _change(services: Services, row: Row[Any], **changes: object) -> None:
    with services.engine.begin() as connection:
        connection.execute(update(repositories).where(repository_is(row.installation, row.id)).values(**changes))
