"""Each server's clock: it shows that this server lives, takes over from dead ones, and queues whatever has come due.

It never waits for GitHub, so that an outage there cannot make a server look dead.
"""

import logging
import threading
import time
from collections.abc import Callable

from sqlalchemy import delete, select, update

from bot.service.desk import Desk
from bot.service.events import subject_of
from bot.service.store import DAY, repository_is
from bot.service.tables import chores, insert_new, issues, repositories, servers, upsert

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_QUEUE_SECONDS = 3
_EXPIRY_SECONDS = 3600
_BEATS_PER_TAKEOVER = 6
_BATCH = 50


class Upkeep:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._periods = {"sweep": desk.settings.sweep_minutes * 60, "expire": _EXPIRY_SECONDS}
        if desk.settings.watch_hours:
            self._periods["watch"] = desk.settings.watch_hours * 3600
        self._beating_since = self._last_beat = time.time()

    @property
    def is_healthy(self) -> bool:
        return time.time() - self._last_beat < self._desk.settings.takeover_seconds

    def begin(self) -> None:
        """Call before any task can start, or a crash could leave it with a server that nobody knows of."""
        self._beat()
        with self._desk.engine.begin() as connection:
            for name in self._periods:
                insert_new(connection, chores, name=name, due_at=0, done_until=0)
            connection.execute(update(chores).values(due_at=0))

    def run(self, stop: threading.Event) -> None:
        beat_seconds = self._desk.settings.takeover_seconds / _BEATS_PER_TAKEOVER
        duties: dict[Callable[[], None], float] = {
            self._beat: beat_seconds,
            self._take_over: beat_seconds,
            self._queue_visits: 0,
            self._queue_chores: 0,
            self._queue_training: _QUEUE_SECONDS,
            self._desk.queue.maintain: _QUEUE_SECONDS,
        }
        next_at = dict.fromkeys(duties, 0.0)
        while not stop.is_set():
            for duty, period in duties.items():
                if time.monotonic() >= next_at[duty]:
                    next_at[duty] = time.monotonic() + period
                    try:
                        duty()
                    except Exception:  # such as a database that is restarting
                        log.exception("upkeep failed", extra={"what": duty.__name__.strip("_")})
                        next_at[duty] += beat_seconds
            stop.wait(_TICK_SECONDS)

    def end(self) -> None:
        """Lets the next server take over at once whatever this one leaves unfinished."""
        with self._desk.engine.begin() as connection:
            connection.execute(update(servers).where(servers.c.id == self._desk.workflows.server_id).values(seen_at=0))

    def _beat(self) -> None:
        now = time.time()
        with self._desk.engine.begin() as connection:
            upsert(connection, servers, {"id": self._desk.workflows.server_id, "seen_at": now}, {"seen_at": now})
        if not self.is_healthy:
            self._beating_since = now
        self._last_beat = now

    def _take_over(self) -> None:
        desk, now = self._desk, time.time()
        dead = servers.c.id != desk.workflows.server_id
        # SQLite has one server at a time, so any other is dead.
        if desk.engine.dialect.name != "sqlite":
            # After an outage of the database everyone looks dead, so the others first get their time to come back.
            patience = desk.settings.takeover_seconds
            dead &= servers.c.seen_at <= (now - patience if now - self._beating_since >= patience else 0)
        with desk.engine.connect() as connection:
            found = connection.scalars(select(servers.c.id).where(dead)).all()
        for server_id in found:
            log.info("taking over", extra={"server": server_id, "tasks": desk.workflows.take_over(server_id)})
            with desk.engine.begin() as connection:
                connection.execute(delete(servers).where(servers.c.id == server_id, dead))

    def _queue_visits(self) -> None:
        desk = self._desk
        with desk.engine.connect() as connection:
            due = connection.scalars(select(issues.c.subject).where(issues.c.due_at <= time.time()).limit(_BATCH)).all()
        for subject in due:
            with desk.engine.begin() as connection:
                desk.inbox.prompt(connection, subject)
            desk.workflows.wake("issues")

    def _queue_chores(self) -> None:
        desk, now = self._desk, time.time()
        is_due = chores.c.name.in_(self._periods) & (chores.c.due_at <= now)
        with desk.engine.connect() as connection:
            due = connection.scalars(select(chores.c.name).where(is_due)).all()
        for name in due:
            claim = update(chores).where(chores.c.name == name, is_due).values(due_at=now + self._periods[name])
            with desk.engine.begin() as connection:
                if connection.execute(claim).rowcount:
                    desk.workflows.enqueue(connection, "chores", name, name)

    def _queue_training(self) -> None:
        desk, now, repository = self._desk, time.time(), repositories.c
        if not desk.settings.train_days:
            return
        is_due = repository.train_at <= now
        with desk.engine.connect() as connection:
            due = connection.execute(select(repository.installation, repository.id).where(is_due).limit(_BATCH)).all()
        for ids in due:
            claim = update(repositories).where(repository_is(*ids), is_due)
            with desk.engine.begin() as connection:
                if connection.execute(claim.values(train_at=now + desk.settings.train_days * DAY)).rowcount:
                    desk.workflows.enqueue(connection, "history", "train", subject_of(*ids))
