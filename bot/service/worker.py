"""Does the queued tasks, and decides what follows when a visit fails."""

import logging
import random
from collections.abc import Callable
from functools import partial

from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from bot.github.app import UninstalledError
from bot.github.errors import FinalError, GitHubError, NotFoundError, RateLimitedError, TransientError
from bot.service import learning
from bot.service.desk import Desk
from bot.service.events import subject_of
from bot.service.expiry import expire, forget
from bot.service.store import Record
from bot.service.sweep import sweep
from bot.service.visit import IssueGoneError, visit
from bot.service.watch import look_for_releases
from classifiers.errors import TriageError

log = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS = 600
_FEW_ATTEMPTS = 3


def perform(desk: Desk, task: str, key: str) -> None:
    try:
        if task not in _TASKS:
            raise TriageError(f"The task {task!r} was queued by a newer release. Upgrade gpu-triage.")
        _TASKS[task](desk, key)
    except (DBAPIError, PoolTimeoutError):
        raise  # The database is restarting, or broke a deadlock: the task is done again.
    except Exception as error:
        _report(desk, key, task, error)


def _visit(desk: Desk, subject: str) -> None:
    record = desk.store.load_if_due(subject)
    if record is None:
        return
    installation = record.place.installation
    if pause := desk.pacer.paused_for(installation):
        desk.store.postpone(record, pause, record.attempts)
        return
    try:
        with desk.app.installation(installation, partial(desk.pacer.wait_turn, installation)) as github:
            visit(desk, github, record)
    except UninstalledError:
        forget(desk, subject_of(installation))
    except IssueGoneError:
        forget(desk, subject)
    except Exception as error:
        _recover(desk, record, error)
    else:
        desk.store.settle(record)
        log.info("visited", extra={"issue": str(record.ref), "verdict": record.verdict})


# These names are stored with queued work, so none can ever be dropped.
_TASKS: dict[str, Callable[[Desk, str], None]] = {
    "visit": _visit,
    "forget": forget,
    "index": learning.index,
    "train": learning.train,
    "unlearn": learning.unlearn,
    "sweep": lambda desk, key: sweep(desk),
    "watch": lambda desk, key: look_for_releases(desk),
    "expire": lambda desk, key: expire(desk),
}


def _recover(desk: Desk, record: Record, error: Exception) -> None:
    subject, name, attempts = record.place.subject, str(record.ref), record.attempts + 1
    if not (_passes(error) or (_may_pass(error) and attempts < _FEW_ATTEMPTS)):
        _report(desk, subject, name, error)
        desk.store.settle(record)
        return
    wait = min(_LONGEST_WAIT_SECONDS, 2 ** min(record.attempts, 10)) * random.uniform(0.75, 1)
    if isinstance(error, RateLimitedError):
        wait = max(wait, error.retry_after)
        desk.pacer.pause(record.place.installation, wait)
    desk.store.postpone(record, wait, attempts)
    log.warning("visit postponed", extra={"issue": name, "seconds": round(wait), "error": str(error)})
    if attempts >= _FEW_ATTEMPTS:
        desk.store.note_failure(subject, name, f"Attempt {attempts}, to be repeated: {error}")


def _report(desk: Desk, subject: str, name: str, error: Exception) -> None:
    expected = isinstance(error, TriageError)
    message = str(error) if expected else f"{type(error).__name__}: {error}"
    log.error("failed", extra={"what": name, "error": message}, exc_info=None if expected else error)
    desk.store.note_failure(subject, name, message)


def _passes(error: Exception) -> bool:
    """Outages, and refused credentials, which the operator will mend. Work waits these out however long they last."""
    if isinstance(error, GitHubError) and error.status == 401:
        return True
    return isinstance(error, TransientError | RateLimitedError | DBAPIError | PoolTimeoutError)


def _may_pass(error: Exception) -> bool:
    """GitHub can answer 404 for something that is brand new, and a fault of our own may be a race."""
    return isinstance(error, NotFoundError) or not isinstance(error, FinalError)
