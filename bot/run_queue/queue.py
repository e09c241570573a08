"""The durable queue between the service and its runners. Any number of threads and servers may share it."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, delete, func

from bot.database.locking import exclusive
from bot.database.settings import DatabaseSettings
from bot.database.tables import run_jobs
from bot.run_queue.fleet import Fleet, queued_needs, read_fleet
from bot.run_queue.job_table import JobTable, leased_job
from bot.run_queue.status import read_status
from bot.runner.protocol import Machine, Offer
from bot.settings import load_settings
from bot.triage.status import RunStatus
from repro_runner.job import Job
from repro_runner.result import Result

OnChange = Callable[[Connection, str], object]

MAX_WAIT_SECONDS = 25
"""Under the idle timeout of common proxies."""
EXPIRY_SECONDS = 300
RECHECK_SECONDS = 1
"""How soon a waiting runner learns of a job that another server queued."""


class RunQueue:
    """Jobs are kept by issue, and within an issue by digest and task.

    `on_change(connection, issue_key)` is called inside the transaction that stores a result, gives up on a job, notes a
    milestone, or finds that a queued job has lost or gained a fitting runner. If it raises, the change is undone. It
    must use only that connection, and each method here opens a transaction of its own, so call none inside another.
    """

    def __init__(
        self,
        engine: Engine,
        on_change: OnChange,
        settings: DatabaseSettings | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.engine = engine
        self.clock = clock
        self._on_change = on_change
        self._settings = settings or load_settings(DatabaseSettings)
        self._started_at = self._expired_at = clock()
        self._work_arrived = threading.Condition()

    # For the service.

    def submit(self, issue_key: str, job: Job, background: bool = False, digest: str | None = None) -> bool:
        """False where the same digest and task is already pending. `scheduling` says which job goes first."""
        with self._jobs() as jobs:
            added = jobs.add(issue_key, job, digest or job.digest, background)
        with self._work_arrived:
            self._work_arrived.notify_all()
        return added

    def status(self, issue_key: str, digest: str) -> RunStatus:
        with self.engine.connect() as connection:
            return read_status(connection, issue_key, digest)

    def cancel(self, issue_key: str, keep_digest: str | None = None) -> None:
        """Stops the issue's pending jobs, less those for one digest. Finished jobs keep their results."""
        with self._jobs() as jobs:
            jobs.cancel(issue_key, [keep_digest] if keep_digest else [])

    def keep_only(self, issue_key: str, digests: Collection[str]) -> None:
        """As `cancel`, for a pull request, which has a digest for each issue that it fixes."""
        with self._jobs() as jobs:
            jobs.cancel(issue_key, digests)

    def forget(self, key_prefix: str) -> None:
        """Deletes every trace of these issues. End the prefix with a separator: `1` matches `12` too."""
        matches = func.substr(run_jobs.c.subject, 1, len(key_prefix)) == key_prefix
        with self._jobs() as jobs:
            jobs.connection.execute(delete(run_jobs).where(matches))

    def maintain(self) -> None:
        """Takes back the jobs of silent runners, and expires what is old. Call it a few times a minute."""
        with self._jobs() as jobs:
            # While we were down no runner could reach us. They get one lease's time to come back.
            if jobs.now >= self._started_at + self._settings.lease_seconds:
                jobs.expire_leases()
                jobs.review_fit()
            if jobs.now >= self._expired_at + EXPIRY_SECONDS:
                self._expired_at = jobs.now
                jobs.expire_old()

    def fleet(self) -> Fleet:
        with self.engine.connect() as connection:
            return read_fleet(connection, self._settings, self.clock())

    # For runners, each under the name of its token. False means that the lease is no longer theirs.

    def claim(self, name: str, machine: Machine) -> Offer | None:
        with self._jobs() as jobs:
            return jobs.lease(name, machine)

    def heartbeat(self, name: str, lease: str, step: str, milestone: str = "") -> bool:
        with self._jobs() as jobs:
            return jobs.renew(name, lease, step, milestone)

    def leased(self, name: str, lease: str) -> tuple[str, Job] | None:
        """The issue's key and the job, while that runner is running it."""
        with self.engine.connect() as connection:
            return leased_job(connection, name, lease)

    def release(self, name: str, lease: str, fault: str = "") -> bool:
        """Hands a job back, at no cost to its attempts. `fault` is what is wrong with the runner's machine."""
        with self._jobs() as jobs:
            return jobs.release(name, lease, fault)

    def finish(self, name: str, lease: str, result: Result) -> bool:
        with self._jobs() as jobs:
            return jobs.finish(name, lease, result)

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
        fleet = self.fleet()
        with self.engine.connect() as connection:
            return any(fleet.fits(machine, need) for need in queued_needs(connection, ready_by=self.clock()))

    @contextmanager
    def _jobs(self) -> Iterator[JobTable]:
        with exclusive(self.engine, "run queue") as connection:
            jobs = JobTable(connection, self._settings, self.clock())
            yield jobs
            for issue_key in sorted(jobs.changed):
                self._on_change(connection, issue_key)
