"""One job, run in a thread of its own so that the lease can be kept meanwhile."""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from pydantic import ValidationError

from repro_runner.job import Job, Source
from repro_runner.lab import Checkout, MachineError, Milestone, Progress, SourceError
from repro_runner.result import Result, not_run

log = logging.getLogger(__name__)

Execute = Callable[[Job, Progress, Checkout | None], Result]
OpenSource = Callable[[Source], AbstractContextManager[Path]]

OVERTIME_SECONDS = 3600
"""A job's limit covers its runs, and building environments comes on top. Beyond this, something is stuck."""


class Cancelled(BaseException):
    """Not an Exception, so that nothing on its way up mistakes it for a failure of the job."""


class _LazyCheckout(ExitStack):
    """Fetches the source at most once, and keeps it until the job ends."""

    def __init__(self, source: Source, open_source: OpenSource) -> None:
        super().__init__()
        self._source, self._open_source, self._lock = source, open_source, threading.Lock()
        self._outcome: Path | SourceError | None = None

    def __call__(self) -> Path:
        with self._lock:
            try:
                self._outcome = self._outcome or self.enter_context(self._open_source(self._source))
            except SourceError as error:
                self._outcome = error
            except OSError:  # A repository too large for this disk must not cost the verdict about releases.
                log.exception("The source could not be stored")
                self._outcome = SourceError("The runner could not store the repository.")
        if isinstance(self._outcome, SourceError):
            raise self._outcome
        return self._outcome


class Attempt:
    def __init__(self, job: Mapping[str, object], execute: Execute, open_source: OpenSource | None = None) -> None:
        self._open_source = open_source
        self.cancelled = threading.Event()
        self.step = self.milestone = ""
        self.result: Result | None = None
        self.fault: MachineError | None = None
        self._deadline = math.inf
        self._thread = threading.Thread(target=self._run, args=(job, execute), name="job", daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> bool:
        """Whether it is over. It then has a result or a fault, unless it was cancelled."""
        self._thread.join(seconds)
        if self._thread.is_alive() and time.monotonic() > self._deadline:
            log.error("Leaving a job that is stuck at: %s", self.step)
            self.result = Result(verdict="inconclusive", reason="The runner got stuck, and gave up on this job.")
            return True
        return not self._thread.is_alive()

    def _run(self, fields: Mapping[str, object], execute: Execute) -> None:
        try:
            job = Job.model_validate(fields)
        except ValidationError:
            log.error("This release cannot read the job. Upgrade the runner to the server's release.")
            self.result = not_run("The runner is too old for this job, and needs an upgrade.")
            return
        self._deadline = time.monotonic() + job.limits.job_seconds + OVERTIME_SECONDS
        log.info("Starting the %s of script %.12s", job.task, job.digest)
        try:
            if job.source and self._open_source:
                with _LazyCheckout(job.source, self._open_source) as checkout:
                    self.result = execute(job, self._progress, checkout)
            else:
                self.result = execute(job, self._progress, None)
        except Cancelled:
            log.info("Left the job before its next step")
        except MachineError as fault:
            log.error("This machine cannot do the job: %s", fault)
            self.fault = fault
        except Exception as error:
            # The reason is published, and the error's text may describe this machine.
            log.exception("The job failed")
            reason = f"The runner itself failed with {type(error).__name__}; its log has the details."
            self.result = Result(verdict="inconclusive", reason=reason)

    def _progress(self, step: str) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self.step = step
        if isinstance(step, Milestone):
            self.milestone = step
        log.info("%s", step)
