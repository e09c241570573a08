"""Each server's clock: it shows that this server lives, takes over from dead ones, and queues the visits that are due.

It never waits for GitHub, so that an outage there cannot make a server look dead.
"""

import logging
import threading
import time
from collections.abc import Callable

from sqlalchemy import delete, select, update

from bot.app.events import key_of
from bot.app.services import Services
from bot.app.store import DAY, repository_is
from bot.database.tables import chores, insert_new, repositories, servers, upsert

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_QUEUE_SECONDS = 3
_CACHE_SECONDS = 60
_BEATS_PER_TAKEOVER = 6
_BATCH = 50


class Scheduler:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._beating_since = self._last_beat = time.time()

    @property
    def is_healthy(self) -> bool:
        return time.time() - self._last_beat < self._services.settings.takeover_seconds

    def begin(self) -> None:
        """Call before any task can start, or a crash could leave it with a server that nobody knows of."""
        self._beat()
        with self._services.engine.begin() as connection:
            insert_new(connection, chores, name="sweep", due_at=0, done_until=0)

    def run(self, stop: threading.Event) -> None:
        beat_seconds = self._services.settings.takeover_seconds / _BEATS_PER_TAKEOVER
        duties: dict[Callable[[], None], float] = {
            self._beat: beat_seconds,
            self._take_over: beat_seconds,
            self._services.turns.send_all_due: 0,
            self._queue_training: _QUEUE_SECONDS,
            self._services.queue.maintain: _QUEUE_SECONDS,
            # These are on each server's own disk, so no shared task can see to them.
            self._services.mirrors.prune: _CACHE_SECONDS,
            self._services.transfers.drop_abandoned: _CACHE_SECONDS,
        }
        next_at = dict.fromkeys(duties, 0.0)
        while not stop.is_set():
            for duty, period in duties.items():
                if time.monotonic() >= next_at[duty]:
                    next_at[duty] = time.monotonic() + period
                    try:
                        duty()
                    except Exception:  # such as a database that is restarting
                        log.exception("the scheduler failed", extra={"what": duty.__name__.strip("_")})
                        next_at[duty] += beat_seconds
            stop.wait(_TICK_SECONDS)

    def end(self) -> None:
        """Lets the next server take over at once whatever this one leaves unfinished."""
        with self._services.engine.begin() as connection:
            connection.execute(
                update(servers).where(servers.c.id == self._services.workflows.server_id).values(seen_at=0)
            )

    def _beat(self) -> None:
        now = time.time()
        with self._services.engine.begin() as connection:
            upsert(connection, servers, {"id": self._services.workflows.server_id, "seen_at": now}, {"seen_at": now})
        if not self.is_healthy:
            self._beating_since = now
        self._last_beat = now

    def _take_over(self) -> None:
        services, now = self._services, time.time()
        dead = servers.c.id != services.workflows.server_id
        # SQLite has one server at a time, so any other is dead.
        if services.engine.dialect.name != "sqlite":
            # After an outage of the database everyone looks dead, so the others first get their time to come back.
            patience = services.settings.takeover_seconds
            dead &= servers.c.seen_at <= (now - patience if now - self._beating_since >= patience else 0)
        with services.engine.connect() as connection:
            found = connection.scalars(select(servers.c.id).where(dead)).all()
        for server_id in found:
            log.info("taking over", extra={"server": server_id, "tasks": services.workflows.take_over(server_id)})
            with services.engine.begin() as connection:
                connection.execute(delete(servers).where(servers.c.id == server_id, dead))

    def _queue_training(self) -> None:
        services, now, repository = self._services, time.time(), repositories.c
        if not services.settings.train_days:
            return
        is_due = repository.train_at <= now
        with services.engine.connect() as connection:
            due = connection.execute(select(repository.installation, repository.id).where(is_due).limit(_BATCH)).all()
        for ids in due:
            claim = update(repositories).where(repository_is(*ids), is_due)
            with services.engine.begin() as connection:
                if connection.execute(claim.values(train_at=now + services.settings.train_days * DAY)).rowcount:
                    services.workflows.enqueue(connection, "history", "train", key_of(*ids))
