"""The means of one replay: its lab, its clock and the evidence so far."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from repro_runner.job import Job
from repro_runner.lab import BuildError, Built, Lab, Progress, Wanted
from repro_runner.result import Role
from repro_runner.verdict.evidence import Evidence, Side
from repro_runner.verdict.hardware import find_gap
from repro_runner.verdict.running import Bench, make_trial
from repro_runner.verdict.wanted import device_for, wanted_release

T = TypeVar("T")


class Session:
    def __init__(self, job: Job, lab: Lab, progress: Progress) -> None:
        self.lab = lab
        self.trial = make_trial(job, device_for(job, lab), {})
        self.evidence = Evidence(job, gap=find_gap(job, lab, self.trial.device))
        self._progress = progress
        self._one_report_at_a_time = threading.Lock()
        self._deadline = time.monotonic() + job.limits.job_seconds - job.limits.run_seconds

    @property
    def job(self) -> Job:
        return self.evidence.job

    def progress(self, step: str) -> None:
        with self._one_report_at_a_time:
            self._progress(step)

    def build(self, wanted: Wanted) -> Built | BuildError:
        try:
            return self.lab.build(wanted, self.progress)
        except BuildError as error:
            return error

    def bench(self, built: Built) -> Bench:
        return Bench(self.job, self.lab, built, self.progress, self._deadline)

    def run_on(self, built: Built | None, role: Role) -> Side | None:
        return Side(built, self.bench(built).once(self.trial, role)) if built else None

    def run_on_release(self, package: str, version: str, role: Role) -> Side | None:
        built = self.build(wanted_release(self.job, self.lab, package, version))
        return self.run_on(built, role) if isinstance(built, Built) and built.exact else None

    def repeat(self, side: Side | None, attempts: int, *, while_it_passes: bool = False) -> None:
        if side:
            side.seen = self.bench(side.built).repeated(
                side.seen, self.trial, attempts, while_it_passes=while_it_passes
            )

    def adopt(self, job: Job, *sides: Side | None) -> None:
        """From now on judges by a job that knows more, and judges these runs again."""
        self.evidence.job = job
        for side in filter(None, sides):
            run, trial = side.run, replace(self.trial, device=side.run.device)
            if run.outcome != "broken-environment":
                seen = self.bench(side.built).judged(side.seen.execution, trial, run.role, run.variation)
                totals = {"attempts": run.attempts, "seconds": run.seconds}
                side.seen = replace(seen, run=seen.run.model_copy(update=totals))

    def side_by_side(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Runs at once, unless they would compete for the very thing that the report is about."""
        symptom = self.job.symptom
        is_about_time = symptom.intermittent or any(failure.kind == "hang" for failure in symptom.failures)
        if self.trial.device == "gpu" or is_about_time or "out-of-memory" in self.job.signatures:
            return [task() for task in tasks]
        return together(tasks)


def together(tasks: Sequence[Callable[[], T]]) -> list[T]:
    with ThreadPoolExecutor(len(tasks)) as pool:
        others = [pool.submit(task) for task in tasks[1:]]
        return [tasks[0](), *(other.result() for other in others)]
