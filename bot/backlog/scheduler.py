"""Reads a backlog, and runs what no kept result answers: many issues at once, and then those that must be alone."""

import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

from bot.backlog.groups import group_of
from bot.backlog.kept import KeptResults
from bot.backlog.listing import Listing
from bot.backlog.shared_lab import SharedLab
from bot.backlog.spool import Entry, Spool, Waiting
from bot.sources import SavedIssue
from bot.triage.local import MACHINE_FAULT, Found, LocalTriage
from classifiers.errors import TriageError
from repro_runner.devices import device_for
from repro_runner.environments.index import RETRY_SECONDS
from repro_runner.job import Job
from repro_runner.lab import MachineError, NoIndexError
from repro_runner.replay.hardware import find_mismatch
from repro_runner.result import Result, not_run


@dataclass
class Tally:
    listed: int = 0
    kept: int = 0
    """Answered by an earlier backlog."""
    queued: int = 0
    ran: int = 0
    faults: int = 0
    without_history: bool = False
    is_history_damaged: bool = False
    started: float = 0
    """When the first run began."""

    @property
    def seconds_left(self) -> float | None:
        return (time.monotonic() - self.started) / self.ran * (self.queued - self.ran) if self.ran else None


class _StoppedError(Exception):
    pass


class Scheduler:
    """Only the runs leave the calling thread."""

    def __init__(
        self,
        triage: LocalTriage,
        listing: Listing,
        spool: Spool,
        complain: Callable[[str], None],
        *,
        fresh: bool = False,
        asked: Collection[int] = (),
    ) -> None:
        """`asked` numbers the issues whose comment is wanted even if the runs show nothing."""
        self.tally = Tally()
        self._triage, self._listing, self._spool, self._complain = triage, listing, spool, complain
        self._fresh, self._asked = fresh, asked
        self._checkout = listing.tracker.origin.checkout if listing.tracker.origin else None
        self._kept = KeptResults(triage.lab, self._checkout)
        self._stopped = threading.Event()

    def read(self, on_read: Callable[[Tally], None]) -> None:
        try:
            for saved in self._listing.issues:
                if isinstance(saved, TriageError):
                    self._complain(str(saved))
                    continue
                self.tally.listed += 1
                with self._surviving(self.tally.listed, saved):
                    self._admit(self.tally.listed, saved if self._listing.github else self._triage.completed(saved))
                on_read(self.tally)
        except TriageError as error:
            if not self.tally.listed:
                raise
            self._complain(f"Only the first {self.tally.listed} issues were read. {error}")
        self._kept.prune()

    def run(self, cores: int, on_run: Callable[[Tally], None]) -> None:
        self.tally.started = time.monotonic()
        # One job more than there are cores fills the gaps in which another downloads or judges.
        pool, free = ThreadPoolExecutor(cores + 1), threading.Semaphore(cores)
        try:
            for alone, most in ((False, cores + 1), (True, 1)):
                for _ in self._run_each(self._spool.waiting(alone=alone), most, pool, free):
                    self.tally.ran += 1
                    on_run(self.tally)
            # One at a time, since a local model has one GPU, and a draft may need it too.
            for position, saved, ordinary in self._spool.undecided():
                with self._surviving(position, saved):
                    found = self._triage.read(saved, self._listing.tracker)
                    if drafted := self._triage.drafted(found, ordinary, partial(self._run_draft, free)):
                        self._record(position, saved, *drafted)
                self.tally.ran += 1
                on_run(self.tally)
        finally:
            self._stopped.set()
            pool.shutdown(wait=False)

    def _admit(self, position: int, saved: SavedIssue) -> None:
        found = self._triage.read(saved, self._listing.tracker)
        job = self._triage.whole_job(found)
        if isinstance(job, Result):
            self._record(position, saved, found, job)
            return
        key = self._key(job)
        if key and not self._fresh and (result := self._kept.find(key)):
            self._record(position, saved, found, result)
            self.tally.kept += 1
        else:
            self._spool.queue(Waiting(position, saved, key), _environment(job), alone=self._must_be_alone(job))
            self.tally.queued += 1

    def _must_be_alone(self, job: Job) -> bool:
        from repro_runner.context import Context

        scripts = (job, *(job.but(**Job.fields_of(each)) for each in job.alternatives))
        # Without Linux nothing runs at all.
        return sys.platform == "linux" and any(
            Context(each, self._triage.lab, self._check_stopped).lanes == 1 for each in scripts
        )

    def _run_each(
        self, queue: Iterator[Waiting], most: int, pool: ThreadPoolExecutor, free: threading.Semaphore
    ) -> Iterator[None]:
        """Yields as each issue ends. No more than `most` are in memory."""
        running: dict[Future[tuple[Result, str | None]], tuple[Waiting, Found, Job]] = {}
        while True:
            for waiting in islice(queue, most - len(running)):
                found = self._triage.read(waiting.saved, self._listing.tracker)
                job = self._triage.whole_job(found)
                assert isinstance(job, Job), "it was one when it was queued"
                running[pool.submit(self._execute, job, free)] = waiting, found, job
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                self._finish(*running.pop(future), *future.result())
                yield

    def _execute(self, job: Job, free: threading.Semaphore) -> tuple[Result, str | None]:
        """The result, and any fault of the machine's that it rests on."""
        from repro_runner.execute import execute

        lab, started = SharedLab(self._triage.lab, free), time.monotonic()
        try:
            result = execute(job, lab, self._check_stopped, self._checkout)
            return result, next(iter(lab.faults), self._triage.lab.index.outage_since(started - RETRY_SECONDS))
        except MachineError as error:
            return not_run(MACHINE_FAULT), str(error)
        except Exception as error:
            fault = _described(error)
            return Result(verdict="inconclusive", reason=f"The replay broke off. {fault}"), fault

    def _run_draft(self, free: threading.Semaphore, found: Found, job: Job) -> Result:
        """Raises MachineError."""
        key = self._key(job)
        if key and not self._fresh and (result := self._kept.find(key)):
            return result
        result, fault = self._execute(job, free)
        if fault:
            raise MachineError(fault)
        if key:
            self._kept.keep(key, job, result)
        return result

    def _key(self, job: Job) -> str | None:
        with suppress(NoIndexError, OSError):
            return self._kept.key(job)
        return None

    def _finish(self, waiting: Waiting, found: Found, job: Job, result: Result, fault: str | None) -> None:
        self.tally.faults += bool(fault)
        if waiting.key and not fault:
            try:
                self._kept.keep(waiting.key, job, result)
            except OSError as error:
                self._complain(f"A result could not be kept: {error.strerror}. Run `triage doctor`.")
        with self._surviving(waiting.position, waiting.saved):
            self._record(waiting.position, waiting.saved, found, result, fault)

    def _record(self, position: int, saved: SavedIssue, found: Found, result: Result, fault: str | None = None) -> None:
        report = self._triage.report_on(found, result, asked=saved.issue.number in self._asked)
        job, lab = self._triage.job(found.visit), self._triage.lab
        mismatch = find_mismatch(job, lab, device_for(job, lab)) if isinstance(job, Job) and not fault else None
        self.tally.is_history_damaged |= found.visit.suggestions.is_damaged
        self.tally.without_history |= bool(report.history_note) and not (report.similar or report.label_scores)
        report, hardware = report.but(group=group_of(report, mismatch)), mismatch.theirs if mismatch else None
        self._spool.add(Entry(position=position, saved=saved, report=report, hardware=hardware, fault=fault))
        if self._triage.drafts and not fault and found.visit.wants_a_draft(result):
            self._spool.set_aside(position, saved, result)
            self.tally.queued += 1

    def _check_stopped(self, step: str) -> None:
        if self._stopped.is_set():
            raise _StoppedError

    @contextmanager
    def _surviving(self, position: int, saved: SavedIssue) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            name = f"Issue {position} of the list" if saved.issue.number is None else f"#{saved.issue.number}"
            self._complain(f"{name} was left out. {_described(error)}")


def _environment(job: Job) -> str:
    """Sorts next to the jobs that will install the same, so that it is used up before it can be evicted."""
    versions = job.environment.versions
    subject = job.package or job.environment.library or ""
    return repr((subject, versions.get(subject) or str(job.reported_on), versions.get("python"), sorted(job.modules)))


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, TriageError) else f"{type(error).__name__}: {str(error)[:200]}"
