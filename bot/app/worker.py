"""Does the queued tasks, and decides what follows when a visit fails."""

import logging
import random
from collections.abc import Callable
from functools import partial

from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from bot.app.events import ids_of, key_of
from bot.app.host import IssueGoneError
from bot.app.questions import put_to_the_model
from bot.app.services import Services
from bot.app.store import IssueRecord
from bot.app.tasks import training
from bot.app.tasks.branch_watch import look_for_commits
from bot.app.tasks.expiry import expire, forget
from bot.app.tasks.redelivery import sweep
from bot.app.tasks.release_watch import look_for_releases
from bot.app.visit import visit_issue, visit_pull
from bot.app.workflows import TryAgainError
from bot.github.app import UninstalledError
from bot.github.errors import FinalError, GitHubError, NotFoundError, RateLimitedError, TransientError
from classifiers.errors import TriageError

log = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS = 600
_FEW_ATTEMPTS = 3


def perform(services: Services, task: str, key: str) -> None:
    try:
        if task not in _TASKS:
            raise TriageError(f"The task {task!r} was queued by a newer release. Upgrade gpu-triage.")
        _TASKS[task](services, key)
    except (DBAPIError, PoolTimeoutError, TryAgainError):
        raise  # The task is done again. The database may be restarting, or have broken a deadlock.
    except Exception as error:
        _report(services, key, task, error)


def _visit(services: Services, issue_key: str) -> None:
    record = services.store.load_if_due(issue_key)
    if record is None:
        return
    installation = record.issue_id.installation
    if not services.settings.serves(record.ref.repo):
        services.store.postpone(record, _LONGEST_WAIT_SECONDS, record.attempts)
    elif pause := services.pacer.paused_for(installation):
        services.store.postpone(record, pause, record.attempts)
    elif services.pacer.may_write(installation):
        _visit_now(services, record)
    else:
        services.store.put_first_in_line(record)
    services.turns.send_due(installation)


def _visit_now(services: Services, record: IssueRecord) -> None:
    installation, issue_key = record.issue_id.installation, record.issue_id.key
    try:
        with services.app.installation(installation, partial(services.pacer.count, installation)) as github:
            (visit_pull if record.is_pull else visit_issue)(services, github, record)
    except UninstalledError:
        forget(services, key_of(installation))
    except IssueGoneError:
        forget(services, issue_key)
    except Exception as error:
        _recover(services, record, error)
    else:
        services.store.settle(record)
        log.info("visited", extra={"issue": str(record.ref), "verdict": record.verdict})


def _watch(services: Services, key: str) -> None:
    look_for_commits(services)
    look_for_releases(services)


def _train(services: Services, key: str) -> None:
    if services.settings.serves(services.store.name_of(*ids_of(key))):
        training.train(services, key)


# These names are stored with queued work, so none can ever be dropped.
_TASKS: dict[str, Callable[[Services, str], None]] = {
    "visit": _visit,
    "forget": forget,
    "draft": put_to_the_model,
    "index": training.index,
    "train": _train,
    "unlearn": training.unlearn,
    "sweep": lambda services, key: sweep(services),
    "watch": _watch,
    "expire": lambda services, key: expire(services),
}


def _recover(services: Services, record: IssueRecord, error: Exception) -> None:
    issue_key, name, attempts = record.issue_id.key, str(record.ref), record.attempts + 1
    if not (is_transient(error) or (may_be_transient(error) and attempts < _FEW_ATTEMPTS)):
        _report(services, issue_key, name, error)
        services.store.settle(record)
        return
    wait = min(_LONGEST_WAIT_SECONDS, 2 ** min(record.attempts, 10)) * random.uniform(0.75, 1)
    if isinstance(error, RateLimitedError):
        wait = max(wait, error.retry_after)
        services.pacer.pause(record.issue_id.installation, wait)
    services.store.postpone(record, wait, attempts)
    log.warning("visit postponed", extra={"issue": name, "seconds": round(wait), "error": str(error)})
    if attempts >= _FEW_ATTEMPTS:
        services.store.note_failure(issue_key, name, f"Attempt {attempts}, to be repeated: {error}")


def _report(services: Services, issue_key: str, name: str, error: Exception) -> None:
    expected = isinstance(error, TriageError)
    message = str(error) if expected else f"{type(error).__name__}: {error}"
    log.error("failed", extra={"what": name, "error": message}, exc_info=None if expected else error)
    services.store.note_failure(issue_key, name, message)


def is_transient(error: Exception) -> bool:
    """Outages, and refused credentials, which the operator will mend. Work waits these out however long they last."""
    if isinstance(error, GitHubError) and error.status == 401:
        return True
    return isinstance(error, TransientError | RateLimitedError | DBAPIError | PoolTimeoutError)


def may_be_transient(error: Exception) -> bool:
    """GitHub can answer 404 for something that is brand new, and a fault of our own may be a race."""
    return isinstance(error, NotFoundError) or not isinstance(error, FinalError)
