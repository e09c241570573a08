"""The means of one job: its lab, its check and its one deadline. A replay and its searches share them."""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass
from typing import TypeVar

from classifiers.projects.registry import gathered
from classifiers.symptom.symptom import Symptom
from repro_runner.checks.judgement import Judgement
from repro_runner.checks.kinds import check_for, check_of
from repro_runner.devices import device_for, gpus_wanted
from repro_runner.job import Job
from repro_runner.lab import BuildError, BuiltEnvironment, Checkout, Execution, Lab, Progress, RunRequest
from repro_runner.result import Outcome, Role, Run
from repro_runner.revisions import Revision
from repro_runner.source.repository import Repository

T = TypeVar("T")
# One sighting of the failure outweighs any number of passes, and a pass counts only if every attempt passed.
_WEIGHT = ("same-failure", "other-failure", "broken-environment", "limit", "unjudged", "passed")
# Each may use a run's whole memory, and a fourth saves a search little.
_MOST_LANES = 3


class OutOfTimeError(Exception):
    """Ends a search early. The search returns what it knows."""


@dataclass
class EnvironmentRun:
    """Every attempt at one request in one environment, each with its judgement."""

    built: BuiltEnvironment
    request: RunRequest
    role: Role
    variation: str | None
    attempts: list[tuple[Execution, Judgement]]

    @property
    def execution(self) -> Execution:
        """The attempt that the outcome rests on."""
        return self._weightiest[0]

    @property
    def judgement(self) -> Judgement:
        return self._weightiest[1]

    @property
    def outcome(self) -> Outcome:
        return self.judgement.outcome

    @property
    def record(self) -> Run:
        streams = (self.execution.stdout, self.execution.stderr)
        return Run(
            role=self.role,
            versions=dict(self.built.versions),
            device=self.execution.device,
            outcome=self.outcome,
            summary=self.judgement.summary,
            output="\n".join(text.rstrip("\n") for text in streams if text.strip()),
            attempts=len(self.attempts),
            failures=sum(judgement.outcome == "same-failure" for _, judgement in self.attempts),
            seconds=round(sum(execution.seconds for execution, _ in self.attempts), 2),
            variation=self.variation,
            commit=self.built.commit,
            ref=self.built.ref,
        )

    @property
    def _weightiest(self) -> tuple[Execution, Judgement]:
        return min(self.attempts, key=lambda attempt: _WEIGHT.index(attempt[1].outcome))


class Context:
    def __init__(self, job: Job, lab: Lab, progress: Progress, checkout: Checkout | None = None) -> None:
        self.job = job
        self.repository = Repository(checkout) if checkout and job.source and job.package else None
        self.lab = lab.with_source(job, self.repository.folder) if self.repository else lab
        self.check = check_for(job)
        self.device = device_for(job, lab)
        self._progress = progress
        self._one_report_at_a_time = threading.Lock()
        # The last run that starts before it may take its whole time.
        self._deadline = time.monotonic() + job.limits.job_seconds - job.limits.run_seconds

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() >= self._deadline

    def for_job(self, job: Job) -> "Context":
        """For another script, or an amended one, under the same deadline."""
        other = copy(self)
        other.job, other.check, other.device = job, check_for(job), device_for(job, self.lab)
        return other

    def require_time(self) -> None:
        if self.is_out_of_time:
            raise OutOfTimeError

    def progress(self, step: str) -> None:
        with self._one_report_at_a_time:
            self._progress(step)

    def build(self, revision: Revision) -> BuiltEnvironment | BuildError:
        try:
            return self.lab.build(revision.spec(self.job, self.lab), self.progress)
        except BuildError as error:
            return error

    def build_exactly(self, revision: Revision) -> BuiltEnvironment | None:
        built = self.build(revision)
        return built if isinstance(built, BuiltEnvironment) and built.exact else None

    def request(self, variables: Mapping[str, str] | None = None, script: str | None = None) -> RunRequest:
        """The job's own run, or one with more variables or another script."""
        ours, theirs = variables or {}, self.job.variables
        merged = {**theirs, **ours}
        for name in ours.keys() & theirs.keys() & set(gathered("appended_variables")):
            merged[name] = f"{theirs[name]} {ours[name]}"
        return RunRequest(script or self.check.script, self.device, self.job.limits, merged, gpus=gpus_wanted(self.job))

    def run(
        self,
        built: BuiltEnvironment,
        role: Role,
        request: RunRequest | None = None,
        *,
        attempts: int = 1,
        variation: str | None = None,
    ) -> EnvironmentRun:
        """Runs until anything but a pass shows, at most `attempts` times."""
        run = EnvironmentRun(built, request or self.request(), role, variation, [])
        self._attempt(run)
        self.repeat(run, attempts, while_it_passes=True)
        return run

    def repeat(self, run: EnvironmentRun | None, attempts: int, *, while_it_passes: bool = False) -> None:
        """Brings the attempts up to this number, as far as time allows."""
        while run and len(run.attempts) < attempts and not self.is_out_of_time:
            if while_it_passes and run.outcome != "passed":
                break
            self._attempt(run)

    def learn(self, symptom: Symptom, *runs: EnvironmentRun | None) -> None:
        """Judges by a symptom that says more from now on, and judges these runs again."""
        self.check = check_of(self.check.script, symptom)
        for run in filter(None, runs):
            run.attempts = [(execution, self._judge(run.request, execution)) for execution, _ in run.attempts]

    @property
    def runs_alone(self) -> bool:
        """Two runs at once would compete for the very thing that the report is about."""
        symptom = self.check.symptom
        is_about_time = symptom.intermittent or symptom.is_a_hang or symptom.slowdown
        return bool(self.device == "gpu" or is_about_time or "out-of-memory" in self.job.signatures)

    @property
    def lanes(self) -> int:
        """How many probes a search makes at once."""
        return 1 if self.runs_alone else min(len(os.sched_getaffinity(0)), _MOST_LANES)

    def side_by_side(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        return [task() for task in tasks] if self.runs_alone else together(tasks)

    def _attempt(self, run: EnvironmentRun) -> None:
        details = ", ".join(filter(None, (run.built.name, run.request.device.upper(), run.variation)))
        self.progress(f"Running on {details}")
        execution = self.lab.run(run.built, run.request)
        run.attempts.append((execution, self._judge(run.request, execution)))

    def _judge(self, request: RunRequest, execution: Execution) -> Judgement:
        judgement = self.check.of_script(request.script).judge(execution)
        if request.device == execution.device or judgement.outcome in ("same-failure", "limit"):
            return judgement
        # A script may also raise before it has any use for the GPU.
        fell_back = execution.exit_code == 0 or "falling back to cpu" in execution.stderr.lower()
        return Judgement("broken-environment", "falls back to the CPU") if fell_back else judgement


def together(tasks: Sequence[Callable[[], T]]) -> list[T]:
    with ThreadPoolExecutor(len(tasks)) as pool:
        others = [pool.submit(task) for task in tasks[1:]]
        return [tasks[0](), *(other.result() for other in others)]
