"""Replays a report: its script on the reported versions and on the latest, with whatever controls the answer needs."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from classifiers.failure.symptom import Mention
from repro_runner.job import Job
from repro_runner.lab import BuildError, Built, Lab, NoIndexError, NoSandboxError, Progress, Wanted
from repro_runner.result import Result, Role, not_run
from repro_runner.verdict import repeats
from repro_runner.verdict.conclusion import conclude
from repro_runner.verdict.evidence import Evidence, Side
from repro_runner.verdict.hardware import find_gap, other_card
from repro_runner.verdict.judge import UNJUDGED_VALUES, WRONG_VALUES, calibrated, judge
from repro_runner.verdict.running import Bench, Observation, describe, make_trial
from repro_runner.verdict.values.judging import has_expectation, is_as_quoted
from repro_runner.verdict.wanted import (
    device_for,
    release_before,
    states_version,
    wanted_latest,
    wanted_release,
    wanted_reported,
)

T = TypeVar("T")
HIGHEST_PRECISION = {"JAX_DEFAULT_MATMUL_PRECISION": "highest", "NVIDIA_TF32_OVERRIDE": "0"}


@dataclass(frozen=True)
class Replay:
    """A verdict, and what a search needs to go on from it."""

    result: Result
    job: Job
    """Judge other releases against this job: it has learned what the failure looks like here."""
    reported: Built | None = None
    latest: Built | None = None


def replay(job: Job, lab: Lab, progress: Progress) -> Result:
    return replay_in_full(job, lab, progress).result


def replay_in_full(job: Job, lab: Lab, progress: Progress) -> Replay:
    if job.device == "gpu" and not lab.gpus():
        return Replay(not_run("A GPU run was asked for, and this machine has no NVIDIA GPU."), job)
    try:
        evidence = _Replayer(job, lab, progress).gather()
    except NoSandboxError as error:
        return Replay(not_run(str(error)), job)
    except (BuildError, NoIndexError) as error:
        return Replay(Result(verdict="inconclusive", reason=f"Could not be run. {error}"), job)
    reported, latest = (side.built if side else None for side in (evidence.reported, evidence.latest))
    return Replay(conclude(evidence), evidence.job, reported, reported if evidence.is_latest else latest)


class _Replayer:
    def __init__(self, job: Job, lab: Lab, progress: Progress) -> None:
        self._lab = lab
        self._progress = progress
        self._deadline = time.monotonic() + job.limits.job_seconds - job.limits.run_seconds
        self._trial = make_trial(job, device_for(job, lab), {})
        self._evidence = Evidence(job, None, None, gap=find_gap(job, lab, self._trial.device))

    @property
    def _job(self) -> Job:
        return self._evidence.job

    def gather(self) -> Evidence:
        evidence = self._evidence
        self._first_runs(*self._environments())
        if note := other_card(self._job, self._lab, self._trial.device):
            evidence.notes.append(note)
        if not evidence.reported:
            return evidence
        self._look_again(evidence.reported)
        if evidence.reported.run.outcome == "same-failure":
            self._confirm(evidence.reported)
        return evidence

    def _environments(self) -> tuple[Built | None, Built | None]:
        """Raises BuildError if neither can be built."""
        evidence, job = self._evidence, self._job
        wanted = wanted_reported(job, self._lab), wanted_latest(job, self._lab)
        built = _together([partial(self._try_to_build, each) for each in wanted[: 1 if wanted[0] == wanted[1] else 2]])
        reported, latest = built[0], built[-1]
        if isinstance(reported, BuildError):
            if isinstance(latest, BuildError):
                raise reported
            evidence.build_error = str(reported)
            return None, latest
        is_stated = states_version(job, reported.packages)
        is_unreleased = not job.environment.unreleased.keys().isdisjoint({*reported.packages, "jax", "jaxlib"})
        evidence.is_faithful = reported.exact and is_stated and not is_unreleased
        if isinstance(latest, BuildError):
            evidence.build_error = str(latest)
            return reported, None
        if reported.versions == latest.versions:
            evidence.is_latest = latest.exact
            return reported, None
        return reported, latest

    def _try_to_build(self, wanted: Wanted) -> Built | BuildError:
        try:
            return self._lab.build(wanted, self._progress)
        except BuildError as error:
            return error

    def _bench(self, built: Built) -> Bench:
        return Bench(self._job, self._lab, built, self._progress, self._deadline)

    def _side_by_side(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Two runs at once, unless they would compete for the very thing that the report is about."""
        job = self._job
        competes = {"out-of-memory", "hang"}.intersection(job.signatures) or job.symptom.intermittent
        if self._trial.device == "gpu" or competes or any(failure.kind == "hang" for failure in job.symptom.failures):
            return [task() for task in tasks]
        return _together(tasks)

    def _first_runs(self, reported: Built | None, latest: Built | None) -> None:
        def side(built: Built | None, role: Role) -> Side | None:
            return Side(built, self._bench(built).once(self._trial, role)) if built else None

        evidence = self._evidence
        evidence.reported, evidence.latest = self._side_by_side(
            [partial(side, reported, "reported"), partial(side, latest, "latest")]
        )

    def _look_again(self, reported: Side) -> None:
        """One run that did not show the failure is not yet an answer."""
        attempts = 1 if self._evidence.gap else repeats.attempts_to_show(self._job.symptom)
        bench = self._bench(reported.built)
        reported.seen = bench.repeated(reported.seen, self._trial, attempts, while_it_passes=True)
        if reported.run.outcome != "same-failure":
            self._try_release_before_nightly(reported)
        if reported.seen.execution.exit_code == 0 and self._job.symptom.wrong_values:
            self._learn_from_other_releases(reported)

    def _try_release_before_nightly(self, reported: Side) -> None:
        """A nightly lies between two releases, and the lab chose the later."""
        package = next((name for name in reported.built.packages if name in self._job.environment.unreleased), None)
        version = package and release_before(self._job, self._lab, package)
        if not package or not version or version == reported.built.versions[package]:
            return
        if side := self._on_release(package, version, "reported"):
            if side.run.outcome == "same-failure":
                theirs = self._job.environment.versions[package]
                notes = (f"{package} {version} stands in for {theirs}, which is not a release.",)
                self._evidence.latest = self._evidence.latest or _as_latest(reported, self._evidence.is_latest)
                self._evidence.is_latest = False
                side, reported.built, reported.seen = replace(reported), replace(side.built, notes=notes), side.seen
            if not (self._evidence.latest and self._evidence.latest.built is side.built):
                self._evidence.other_runs.append(side.run.model_copy(update={"role": "control"}))

    def _on_release(self, package: str, version: str, role: Role) -> Side | None:
        built = self._try_to_build(wanted_release(self._job, self._lab, package, version))
        return (
            Side(built, self._bench(built).once(self._trial, role))
            if isinstance(built, Built) and built.exact
            else None
        )

    def _learn_from_other_releases(self, reported: Side) -> None:
        """The report alone does not say which printed value is wrong, or what it should be. Another release may."""
        evidence, execution = self._evidence, reported.seen.execution
        if reported.run.outcome == "passed" or reported.seen.controls or evidence.gap:
            return
        if not has_expectation(self._job, execution.stdout):
            self._ask_a_working_release(reported)
        elif reported.run.summary == UNJUDGED_VALUES and evidence.latest:
            # If the latest release moves a value to the expected one, that is the value which the reporter means.
            supposed, latest = calibrated(self._job, execution), evidence.latest.seen.execution
            if judge(supposed, latest).outcome == "passed" and judge(supposed, execution).outcome == "same-failure":
                evidence.job = supposed
                reported.seen = self._rejudged(reported)

    def _ask_a_working_release(self, reported: Side) -> None:
        package = next((name for name in reported.built.packages if self._job.environment.working.get(name)), None)
        side = package and self._on_release(package, self._job.environment.working[package][-1], "control")
        if not side or side.seen.execution.exit_code != 0:
            return
        right, wrong = side.seen.execution.stdout, reported.seen.execution.stdout
        symptom = self._job.symptom
        expected = Mention(role="expected", text=right, whole=True)
        taught = self._job.model_copy(
            update={"symptom": symptom.model_copy(update={"mentions": (*symptom.mentions, expected)})}
        )
        if right != wrong and judge(taught, reported.seen.execution).outcome == "same-failure":
            self._evidence.job = taught
            reported.seen, side.seen = self._rejudged(reported), self._rejudged(side)
            self._evidence.notes.append(
                f"The expected values are those of {describe(side.built)}, which is said to work."
            )
        self._evidence.other_runs.append(side.run)

    def _rejudged(self, side: Side) -> Observation:
        if side.seen.controls:
            return side.seen
        seen = self._bench(side.built).judged(side.seen.execution, self._trial, side.run.role)
        if side.run.attempts == 1:
            return seen
        totals = {"attempts": side.run.attempts, "seconds": side.run.seconds}
        return replace(seen, run=seen.run.model_copy(update=totals))

    def _confirm(self, reported: Side) -> None:
        """The failure has shown. Count it, hold the latest release to it, and run the controls."""
        evidence, symptom, execution = self._evidence, self._job.symptom, reported.seen.execution
        is_about_values = reported.run.summary == WRONG_VALUES
        is_unstable = is_about_values and not is_as_quoted(self._job, execution.stdout)
        may_vary = bool(execution.signal) or symptom.intermittent or is_unstable
        if not reported.seen.controls:
            evidence.knows_right = not is_about_values or has_expectation(self._job, execution.stdout)
            evidence.job = calibrated(self._job, execution)
        if evidence.latest:
            evidence.latest.seen = self._rejudged(evidence.latest)
        # The rate is not known yet, so the latest release first gets the attempts that a steady failure needs.
        steady = reported.run.model_copy(update={"attempts": 3, "failures": 3}) if may_vary else reported.run
        self._side_by_side(
            [partial(self._count, reported, may_vary), partial(self._clear, repeats.attempts_to_clear(steady))]
        )
        self._clear(repeats.attempts_to_clear(reported.run))
        if execution.device == "gpu":
            self._gpu_controls(reported)

    def _count(self, reported: Side, may_vary: bool) -> None:
        bench = self._bench(reported.built)
        for _ in range(2):  # Three attempts, and more if those disagree.
            reported.seen = bench.repeated(
                reported.seen, self._trial, repeats.attempts_to_count(reported.run, may_vary=may_vary)
            )

    def _clear(self, attempts: int) -> None:
        if latest := self._evidence.latest:
            latest.seen = self._bench(latest.built).repeated(latest.seen, self._trial, attempts, while_it_passes=True)

    def _gpu_controls(self, reported: Side) -> None:
        evidence, bench = self._evidence, self._bench(reported.built)
        if reported.seen.execution.signal is None and (
            self._job.symptom.wrong_values or "ssert" in reported.run.summary
        ):
            precise = make_trial(self._job, "gpu", HIGHEST_PRECISION)
            seen = bench.until_it_fails(precise, "control", repeats.attempts_to_clear(reported.run))
            evidence.other_runs.append(seen.run.model_copy(update={"variation": "highest matmul precision"}))
            evidence.only_rounding = seen.run.outcome == "passed"
        has_cpu_control = any(run.device == "cpu" for run in reported.seen.controls)
        # What exhausts a GPU's memory would only run into our own limit on the host.
        if not has_cpu_control and "RESOURCE_EXHAUSTED" not in reported.run.output:
            evidence.other_runs.append(bench.once(replace(self._trial, device="cpu"), "control").run)


def _as_latest(side: Side, is_latest: bool) -> Side | None:
    run = side.run.model_copy(update={"role": "latest"})
    return Side(side.built, replace(side.seen, run=run)) if is_latest else None


def _together(tasks: Sequence[Callable[[], T]]) -> list[T]:
    with ThreadPoolExecutor(len(tasks)) as pool:
        others = [pool.submit(task) for task in tasks[1:]]
        return [tasks[0](), *(other.result() for other in others)]
