"""Asks GitHub to send again whatever never reached us. It does not do so by itself."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile

from sqlalchemy import select, update

from bot.app.services import Services
from bot.app.workflows import TryAgainError
from bot.database.tables import chores, deliveries
from bot.github.app import Delivery
from bot.github.errors import FinalError, RateLimitedError, TransientError

log = logging.getLogger(__name__)

# GitHub can list a delivery minutes late.
_OVERLAP_SECONDS = 900
# We would refuse these again. A refused signature is not among them, since the secret may have been put right.
_REFUSED = (400, 413)
_APP_ITSELF = 0
"""Stands in for an installation's id, to pause the App's own requests."""


def sweep(services: Services) -> None:
    started, this_chore = time.time(), chores.c.name == "sweep"
    if services.pacer.paused_for(_APP_ITSELF):
        return
    with services.engine.connect() as connection:
        since = connection.execute(select(chores.c.done_until).where(this_chore)).scalar_one() - _OVERLAP_SECONDS
    try:
        complete = _redeliver(services, since)
    except RateLimitedError as error:
        services.pacer.pause(_APP_ITSELF, error.retry_after)
        raise
    except TransientError as error:
        log.warning("sweep postponed", extra={"error": str(error)})
        complete = False
    if not complete:
        raise TryAgainError
    # A redelivery that fails is listed as a new attempt, so the next sweep sees it.
    with services.engine.begin() as connection:
        connection.execute(update(chores).where(this_chore).values(done_until=started))


def _redeliver(services: Services, since: float) -> bool:
    recent = takewhile(lambda attempt: attempt.delivered_at.timestamp() >= since, services.app.deliveries())
    complete = True
    for delivery in missed(recent):
        with services.engine.connect() as connection:
            if connection.scalar(select(deliveries.c.guid).where(deliveries.c.guid == delivery.guid).limit(1)):
                continue  # We stored it, and only our answer was lost.
        time.sleep(services.settings.write_interval_seconds)
        try:
            with suppress(FinalError):  # It has expired since it was listed.
                services.app.redeliver(delivery)
                log.info("redelivery requested", extra={"delivery": delivery.guid})
        except TransientError:
            complete = False
    return complete


def missed(newest_first: Iterable[Delivery]) -> list[Delivery]:
    """One attempt of each delivery that has had no answer, oldest first."""
    answered: set[str] = set()
    failed: dict[str, Delivery] = {}
    for attempt in newest_first:
        status = attempt.status_code or 0
        if 200 <= status < 300 or status in _REFUSED:
            answered.add(attempt.guid)
        else:
            failed.setdefault(attempt.guid, attempt)
    return [attempt for guid, attempt in reversed(failed.items()) if guid not in answered]
