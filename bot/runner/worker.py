"""The work loop of a runner, whether its jobs come over HTTP or from the queue in the same process."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Protocol, TypeVar

from bot.runner.attempt import Attempt, Execute
from bot.runner.protocol import Machine, Offer, as_line, deliverable
from bot.settings import load_settings
from repro_runner.job import FEATURES, Job, Source
from repro_runner.lab import Checkout, MachineError, Progress, machine_faults
from repro_runner.result import Result

log = logging.getLogger(__name__)
Answer = TypeVar("Answer")
OpenCheckout = Callable[[str, Source], AbstractContextManager[Path]]
"""Gives the git directory of the job that is held under a lease. Raises SourceError."""

MAX_PAUSE_SECONDS = 10
"""Well under a lease, so that a runner is back before a restarted server takes its job away."""
STOP_CHECK_SECONDS = 0.2
FIRST_REST_SECONDS, LONGEST_REST_SECONDS = 1, 60


class UnavailableError(Exception):
    """The queue cannot be reached just now."""


class RefusedResultError(Exception):
    """The queue will never accept this result."""


class JobSource(Protocol):
    """Any call may raise UnavailableError. False means that the job is no longer ours."""

    def claim(self, machine: Machine) -> Offer | None:
        """Waits a while when there is no work."""

    def heartbeat(self, lease: str, step: str, milestone: str = "") -> bool: ...

    def release(self, lease: str, fault: str = "") -> bool: ...

    def finish(self, lease: str, result: Result) -> bool: ...


@dataclass
class Worker:
    source: JobSource
    machine: Machine
    execute: Execute
    stop: threading.Event
    open_checkout: OpenCheckout | None = None
    require_health: Callable[[], None] = lambda: None
    """Raises MachineError."""
    busy: threading.Lock = field(default_factory=threading.Lock)
    """Held while we owe the queue an answer."""

    def work(self) -> None:
        """Runs one job at a time until `stop` is set."""
        faults_in_a_row = 0
        while not self.stop.is_set():
            if offer := self._insist(lambda: self.source.claim(self.machine)):
                with self.busy:
                    is_sound = self._serve(offer)
                faults_in_a_row = 0 if is_sound else self._rest(faults_in_a_row)

    def _rest(self, faults: int) -> int:
        """Takes no job until the machine is well. The pause doubles, since a check may miss what a job will meet."""
        while not self.stop.wait(min(FIRST_REST_SECONDS * 2 ** min(faults, 10), LONGEST_REST_SECONDS)):
            faults += 1
            try:
                with machine_faults():
                    self.require_health()
            except MachineError as fault:
                log.error("Taking no job: %s", fault)
            else:
                log.info("The machine passes its checks")
                break
        return faults

    def _serve(self, offer: Offer) -> bool:
        """False after a fault of the machine."""
        attempt = Attempt(
            offer.job, self.execute, partial(self.open_checkout, offer.lease) if self.open_checkout else None
        )
        try:
            self._keep_lease(offer, attempt)
        finally:
            attempt.cancelled.set()
        if self.stop.is_set():
            # Whatever stops us may have signalled the script too, and that must not pass for the reporter's crash.
            log.info("Stopping, so the job goes back to the queue")
            self._insist(lambda: self.source.release(offer.lease))
        elif attempt.fault:
            self._insist(lambda: self.source.release(offer.lease, as_line(str(attempt.fault))))
        elif attempt.result is not None:
            self._deliver(offer.lease, deliverable(attempt.result))
        return not attempt.fault

    def _keep_lease(self, offer: Offer, attempt: Attempt) -> None:
        """Goes on after a cancellation until the current step ends, so that jobs never overlap and we stay online."""
        due = time.monotonic() + offer.heartbeat_seconds
        while not attempt.wait(STOP_CHECK_SECONDS) and not self.stop.is_set():
            if time.monotonic() < due:
                continue
            try:
                is_ours = self.source.heartbeat(offer.lease, as_line(attempt.step), as_line(attempt.milestone))
                if not is_ours and not attempt.cancelled.is_set():
                    log.info("The job was cancelled, or given to another runner")
                    attempt.cancelled.set()
            except UnavailableError as error:
                log.warning("A heartbeat failed, and the job goes on: %s", error)
            due = time.monotonic() + offer.heartbeat_seconds

    def _deliver(self, lease: str, result: Result) -> None:
        try:
            accepted = self._insist(lambda: self.source.finish(lease, result))
        except RefusedResultError as error:
            log.error("The result was refused: %s", error)
            stand_in = Result(verdict="inconclusive", reason="The server could not accept the runner's result.")
            accepted = self._insist(lambda: self.source.finish(lease, stand_in))
        log.info("Finished as %s%s", result.verdict, "" if accepted else ", but the result was not taken")

    def _insist(self, call: Callable[[], Answer]) -> Answer | None:
        """Tries at least once, and then until the queue answers or we are stopped."""
        pause = 0.25
        while True:
            try:
                return call()
            except UnavailableError as error:
                log.warning("Trying again in %.2g s: %s", pause, error)
            if self.stop.wait(pause):
                return None
            pause = min(pause * 2, MAX_PAUSE_SECONDS)


def open_worker(source: JobSource, home: Path, stop: threading.Event, open_checkout: OpenCheckout | None) -> Worker:
    """A worker that runs jobs in this machine's lab, within this machine's limits."""
    from repro_runner.checkup import keep_working_gpus, require_sandbox
    from repro_runner.health import execute_if_sound, require_health
    from repro_runner.local_lab import open_lab
    from repro_runner.settings import RunnerSettings

    limits = load_settings(RunnerSettings).limits
    lab = open_lab(home, awaits_index=True)
    with machine_faults():
        require_sandbox(lab)
    for fault in keep_working_gpus(lab):
        log.warning("%s", fault)

    def execute_here(job: Job, progress: Progress, checkout: Checkout | None) -> Result:
        return execute_if_sound(lab, job.but(limits=job.limits.tightened(limits)), progress, checkout)

    gpus = tuple(as_line(gpu.name) for gpu in lab.gpus())
    machine = Machine(host=as_line(socket.gethostname()), version=version("gpu-triage"), gpus=gpus, features=FEATURES)
    return Worker(source, machine, execute_here, stop, open_checkout, partial(require_health, lab))
