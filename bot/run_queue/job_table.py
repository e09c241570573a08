"""Every change of a job's state, made inside one exclusive transaction.

queued → running → done
   ↑________↓           a lease ran out, or was handed back
either → abandoned      too many leases ran out, or no runner came or could do it
either → cancelled
"""

import json
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from bot.database.settings import DatabaseSettings
from bot.database.tables import run_jobs, runners
from bot.run_queue.fleet import need_of, note_fault, queued_needs, read_fleet, record_runner, touch_runner
from bot.run_queue.scheduling import next_job, owner_of, priority_of
from bot.run_queue.tokens import fingerprint
from bot.runner.protocol import Machine, Offer, storable
from repro_runner.job import Job
from repro_runner.result import Result, not_run

DAY = 86_400
MAX_REOFFERS = 3
MAX_QUEUED_DAYS = 7
FIRST_DELAY_SECONDS, LONGEST_DELAY_SECONDS = 2, 3600
"""Before a job that met a fault is offered again. It doubles, so that one job cannot keep every runner resting."""
HEARTBEATS_PER_LEASE = 6
MILESTONE_SECONDS = 60
"""Each milestone that is noted costs an edit of the comment."""
LOGS_PER_SWEEP = 100
"""Bounds how long the lock is held after a long stop."""

JobRow = Row[*tuple[Any, ...]]

column = run_jobs.c
PENDING = column.state.in_(("queued", "running"))


@dataclass
class JobTable:
    connection: Connection
    settings: DatabaseSettings
    now: float
    changed: set[str] = field(default_factory=set)
    """The keys of the issues whose comment may now be out of date."""

    def add(self, issue_key: str, job: Job, digest: str, background: bool) -> bool:
        priority = priority_of(job, background)
        same = (column.subject == issue_key) & (column.digest == digest) & (column.task == job.task) & PENDING
        if self.connection.scalar(select(column.id).where(same)) is not None:
            self._update(same & (column.priority > priority), priority=priority)
            return False
        need = need_of(job)
        self.connection.execute(
            insert(run_jobs).values(
                subject=issue_key,
                owner=owner_of(issue_key),
                digest=digest,
                task=job.task,
                need=need,
                priority=priority,
                state="queued",
                stranded=not read_fleet(self.connection, self.settings, self.now).serves(need),
                attempts=0,
                created_at=self.now,
                job=storable(job).model_dump_json(),
            )
        )
        return True

    def cancel(self, issue_key: str, keep_digests: Collection[str]) -> None:
        doomed = (column.subject == issue_key) & PENDING & column.digest.not_in(keep_digests)
        self._update(doomed, state="cancelled", stranded=False, finished_at=self.now)

    def lease(self, name: str, machine: Machine) -> Offer | None:
        record_runner(self.connection, name, machine, self.now)
        fleet = read_fleet(self.connection, self.settings, self.now)
        fitting = column.need.in_([need for need in queued_needs(self.connection) if fleet.fits(machine, need)])
        self._mark_stranded(fitting, False)
        if (number := next_job(self.connection, fitting, self.now)) is None:
            return None
        row = self.connection.execute(select(column.id, column.job).where(column.id == number)).one()
        lease = secrets.token_urlsafe(32)
        self._update(
            column.id == row.id,
            state="running",
            attempts=column.attempts + 1,
            runner_name=name,
            runner_host=machine.host,
            lease_hash=fingerprint(lease),
            lease_until=self.now + self.settings.lease_seconds,
            started_at=self.now,
            step=None,
            milestone=None,
        )
        interval = self.settings.lease_seconds / HEARTBEATS_PER_LEASE
        return Offer(lease=lease, heartbeat_seconds=interval, job=json.loads(row.job))

    def renew(self, name: str, lease: str, step: str, milestone: str) -> bool:
        row = self._held(name, lease)
        if row is None or row.state != "running":
            return False
        self._update(column.id == row.id, lease_until=self.now + self.settings.lease_seconds, step=step)
        if milestone and milestone != row.milestone and self.now >= (row.milestone_at or 0) + MILESTONE_SECONDS:
            self._update(column.id == row.id, milestone=milestone, milestone_at=self.now)
            self.changed.add(row.subject)
        return True

    def release(self, name: str, lease: str, fault: str) -> bool:
        row = self._held(name, lease)
        if row is None or row.state != "running":
            return False
        self._update(column.id == row.id, state="queued", lease_hash=None, attempts=column.attempts - 1)
        if fault:
            delay = min(FIRST_DELAY_SECONDS * 2 ** min(row.faults, 20), LONGEST_DELAY_SECONDS)
            self._update(column.id == row.id, faults=row.faults + 1, ready_at=self.now + delay)
            note_fault(self.connection, name, row.runner_host, fault)
        return True

    def finish(self, name: str, lease: str, result: Result) -> bool:
        row = self._held(name, lease)
        if row is not None and row.state == "running":
            self._close(row, "done", result)
            note_fault(self.connection, name, row.runner_host, None)
            return True
        # A runner that missed our answer sends its result again. The first one stands.
        return row is not None and row.state == "done"

    def expire_leases(self) -> None:
        lapsed = (column.state == "running") & (column.lease_until < self.now)
        for row in self.connection.execute(select(column.id, column.subject, column.attempts).where(lapsed)).all():
            if row.attempts > MAX_REOFFERS:
                reason = f"The runner stopped answering in each of {row.attempts} attempts, so nothing can be said."
                self._close(row, "abandoned", Result(verdict="inconclusive", reason=reason))
            else:
                self._update(column.id == row.id, state="queued", lease_hash=None)

    def review_fit(self) -> None:
        met = list(filter(read_fleet(self.connection, self.settings, self.now).serves, queued_needs(self.connection)))
        self._mark_stranded(column.need.in_(met), False)
        self._mark_stranded(column.need.not_in(met), True)

    def expire_old(self) -> None:
        is_stuck = (column.state == "queued") & (column.stranded | (column.faults > 0))
        old = select(column.id, column.subject).where(is_stuck, column.created_at < self.now - MAX_QUEUED_DAYS * DAY)
        for row in self.connection.execute(old).all():
            self._close(row, "abandoned", not_run(f"No runner could do this job in {MAX_QUEUED_DAYS} days."))
        self.connection.execute(
            delete(run_jobs).where(column.finished_at < self.now - self.settings.keep_verdicts_days * DAY)
        )
        logs_since = self.now - self.settings.keep_logs_days * DAY
        self.connection.execute(delete(runners).where(runners.c.seen_at < logs_since))
        stale = select(column.id, column.result).where(column.finished_at < logs_since, column.job.is_not(None))
        for row in self.connection.execute(stale.limit(LOGS_PER_SWEEP)).all():
            self._update(column.id == row.id, job=None, result=row.result and _without_logs(row.result))

    def _held(self, name: str, lease: str) -> JobRow | None:
        """The job that this runner was given under this lease. Asking counts as a sign of life."""
        facts = select(*column["id", "subject", "state", "runner_host", "faults", "milestone", "milestone_at"])
        row = self.connection.execute(facts.where(_under(name, lease))).first()
        if row is not None:
            touch_runner(self.connection, name, row.runner_host, self.now)
        return row

    def _close(self, row: JobRow, state: str, result: Result) -> None:
        stored = {"verdict": result.fix or result.verdict, "result": result.model_dump_json()}
        self._update(column.id == row.id, state=state, stranded=False, finished_at=self.now, **stored)
        self.changed.add(row.subject)

    def _mark_stranded(self, which: ColumnElement[bool], stranded: bool) -> None:
        flipped = update(run_jobs).where(column.state == "queued", column.stranded != stranded, which)
        self.changed.update(self.connection.scalars(flipped.values(stranded=stranded).returning(column.subject)))

    def _update(self, which: ColumnElement[bool], **values: object) -> None:
        self.connection.execute(update(run_jobs).where(which).values(**values))


def leased_job(connection: Connection, name: str, lease: str) -> tuple[str, Job] | None:
    running = _under(name, lease) & (column.state == "running")
    row = connection.execute(select(column.subject, column.job).where(running)).first()
    return (row.subject, Job.model_validate_json(row.job)) if row else None


def _under(name: str, lease: str) -> ColumnElement[bool]:
    return (column.lease_hash == fingerprint(lease)) & (column.runner_name == name)


def _without_logs(stored: str) -> str:
    result = Result.model_validate_json(stored)
    runs = tuple(run.model_copy(update={"output": ""}) for run in result.runs)
    return result.model_copy(update={"runs": runs}).model_dump_json()
