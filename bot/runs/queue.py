"""The durable queue between the service and its runners. Any number of threads and servers may share it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, delete, func, select

from bot.database.locking import exclusive
from bot.database.tables import run_jobs
from bot.remote.protocol import Machine, Offer
from bot.runs.fleet import Fleet, read_fleet
from bot.runs.ledger import Ledger
from bot.runs.settings import QueueSettings
from bot.runs.status import RunStatus, read_status
from bot.settings import load_settings
from repro_runner.job import Job
from repro_runner.result import Result

OnChange = Callable[[Connection, str], object]

MAX_WAIT_SECONDS = 25
"""Under the idle timeout of common proxies."""
EXPIRY_SECONDS = 300
RECHECK_SECONDS = 1
"""How soon a waiting runner learns of a job that another server queued."""


class RunQueue:
    """A subject is the caller's name for whatever a job is about.

    `on_change(connection, subject)` is called inside the transaction that stores a result, gives up on a job, or finds
    that a queued job has lost or gained a fitting runner. If it raises, the change is undone. It must use only that
    connection, and each method here opens a transaction of its own, so call none from inside another.
    """

    def __init__(
        self,
        engine: Engine,
        on_change: OnChange,
        settings: QueueSettings | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.engine = engine
        self.clock = clock
        self._on_change = on_change
        self._settings = settings or load_settings(QueueSettings)
        self._started_at = self._expired_at = clock()
        self._work_arrived = threading.Condition()

    # For the service.

    def submit(self, subject: str, job: Job, background: bool = False) -> bool:
        """False where the same digest and task is already pending. Verdicts go before searches, background last."""
        with self._ledger() as ledger:
            added = ledger.add(subject, job, background)
        with self._work_arrived:
            self._work_arrived.notify_all()
        return added

    def status(self, subject: str, digest: str) -> RunStatus:
        with self.engine.connect() as connection:
            return read_status(connection, subject, digest)

    def cancel(self, subject: str, keep_digest: str | None = None) -> None:
        """Stops the subject's pending jobs, less those for one digest. Finished jobs keep their results."""
        with self._ledger() as ledger:
            ledger.cancel(subject, keep_digest)

    def forget(self, subject_prefix: str) -> None:
        """Deletes every trace of these subjects. End the prefix with a separator: `1` matches `12` too."""
        matches = func.substr(run_jobs.c.subject, 1, len(subject_prefix)) == subject_prefix
        with self._ledger() as ledger:
            ledger.connection.execute(delete(run_jobs).where(matches))

    def maintain(self) -> None:
        """Takes back the jobs of silent runners, and expires what is old. Call it a few times a minute."""
        with self._ledger() as ledger:
            # While we were down no runner could reach us. They get one lease's time to come back.
            if ledger.now >= self._started_at + self._settings.lease_seconds:
                ledger.expire_leases()
                ledger.review_fit()
            if ledger.now >= self._expired_at + EXPIRY_SECONDS:
                self._expired_at = ledger.now
                ledger.expire_old()

    def fleet(self) -> Fleet:
        with self.engine.connect() as connection:
            return read_fleet(connection, self._settings, self.clock())

    # For runners, each under the name of its token. False means that the lease is no longer theirs.

    def claim(self, name: str, machine: Machine) -> Offer | None:
        with self._ledger() as ledger:
            return ledger.lease(name, machine)

    def heartbeat(self, name: str, lease: str, step: str) -> bool:
        with self._ledger() as ledger:
            return ledger.renew(name, lease, step)

    def release(self, name: str, lease: str) -> bool:
        """Hands a job back, at no cost to its attempts."""
        with self._ledger() as ledger:
            return ledger.release(name, lease)

    def finish(self, name: str, lease: str, result: Result) -> bool:
        with self._ledger() as ledger:
            return ledger.finish(name, lease, result)

    @property
    def wait_seconds(self) -> float:
        """How long an idle runner may go between claims, and still count as online."""
        return min(MAX_WAIT_SECONDS, self._settings.lease_seconds / 3)

    def wait_for_work(self, machine: Machine, stop: threading.Event | None = None) -> None:
        """Returns once a claim is worth making. It leases nothing, since the runner may have died while we waited."""
        deadline = time.monotonic() + self.wait_seconds
        while (left := deadline - time.monotonic()) > 0 and not (stop and stop.is_set()):
            if self._has_work_for(machine):
                return
            with self._work_arrived:
                self._work_arrived.wait(min(left, RECHECK_SECONDS))

    def _has_work_for(self, machine: Machine) -> bool:
        fits = run_jobs.c.need.in_(self.fleet().needs_met_by(machine.gpus))
        with self.engine.connect() as connection:
            first = connection.scalar(select(run_jobs.c.id).where(run_jobs.c.state == "queued", fits).limit(1))
        return first is not None

    @contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        with exclusive(self.engine, "run queue") as connection:
            ledger = Ledger(connection, self._settings, self.clock())
            yield ledger
            for subject in sorted(ledger.changed):
                self._on_change(connection, subject)
