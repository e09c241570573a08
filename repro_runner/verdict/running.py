"""Runs a job's script in one environment, as often as it takes, and records what that showed."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from repro_runner.job import Device, Job
from repro_runner.lab import Built, Execution, Lab, Progress, Trial
from repro_runner.result import Role, Run
from repro_runner.verdict.judge import Judgement, judge
from repro_runner.verdict.wanted import device_for

# One sighting of the failure outweighs any number of passes, and a pass counts only if every attempt passed.
_WEIGHT = ("same-failure", "other-failure", "broken-environment", "limit", "unjudged", "passed")


@dataclass(frozen=True)
class Observation:
    run: Run
    execution: Execution
    """The attempt that the run's outcome rests on."""

    def joined(self, other: "Observation") -> "Observation":
        """With further attempts at the same thing."""
        main = min(self, other, key=lambda each: _WEIGHT.index(each.run.outcome))
        totals = {
            name: getattr(self.run, name) + getattr(other.run, name) for name in ("attempts", "failures", "seconds")
        }
        return replace(main, run=main.run.model_copy(update=totals))


def run_script(
    job: Job,
    lab: Lab,
    built: Built,
    *,
    role: Role,
    attempts: int = 1,
    device: Device | None = None,
    variables: Mapping[str, str] | None = None,
    masked_libraries: Sequence[str] = (),
    variation: str | None = None,
    progress: Progress = lambda step: None,
) -> Run:
    """Runs until the reported failure shows, or anything else but a pass, at most `attempts` times.

    `variables` are added to the job's. Without a `device` it is the reporter's kind.
    """
    trial = make_trial(job, device or device_for(job, lab), variables or {}, masked_libraries)
    return Bench(job, lab, built, progress).until_it_fails(trial, role, attempts, variation).run


def make_trial(job: Job, device: Device, variables: Mapping[str, str], masked_libraries: Sequence[str] = ()) -> Trial:
    merged = {**job.variables, **variables}
    if "XLA_FLAGS" in job.variables and "XLA_FLAGS" in variables:
        merged["XLA_FLAGS"] = f"{job.variables['XLA_FLAGS']} {variables['XLA_FLAGS']}"
    return Trial(job.script, device, job.limits, merged, tuple(masked_libraries))


@dataclass(frozen=True)
class Bench:
    """One job in one environment."""

    job: Job
    lab: Lab
    built: Built
    progress: Progress
    deadline: float = float("inf")
    """On the monotonic clock. No repeat starts after it."""

    def once(self, trial: Trial, role: Role, variation: str | None = None) -> Observation:
        details = ", ".join(filter(None, (describe(self.built), trial.device.upper(), variation)))
        self.progress(f"Running on {details}")
        return self.judged(self.lab.run(self.built, trial), trial, role, variation)

    def until_it_fails(self, trial: Trial, role: Role, attempts: int, variation: str | None = None) -> Observation:
        return self.repeated(self.once(trial, role, variation), trial, attempts, while_it_passes=True)

    def repeated(self, seen: Observation, trial: Trial, attempts: int, *, while_it_passes: bool = False) -> Observation:
        """Brings the attempts up to this number."""
        while seen.run.attempts < attempts and time.monotonic() < self.deadline:
            if while_it_passes and seen.run.outcome != "passed":
                break
            seen = seen.joined(self.once(trial, seen.run.role, seen.run.variation))
        return seen

    def judged(self, execution: Execution, trial: Trial, role: Role, variation: str | None = None) -> Observation:
        judgement = judge(self.job, execution)
        if _fell_back(trial, execution, judgement):
            judgement = Judgement("broken-environment", "falls back to the CPU")
        run = Run(
            role=role,
            versions=dict(self.built.versions),
            device=execution.device,
            outcome=judgement.outcome,
            summary=judgement.summary,
            output="\n".join(text.rstrip("\n") for text in (execution.stdout, execution.stderr) if text.strip()),
            failures=int(judgement.outcome == "same-failure"),
            seconds=round(execution.seconds, 2),
            variation=variation,
        )
        return Observation(run, execution)


def describe(built: Built) -> str:
    """As in "jax 0.10.2"."""
    name = built.packages[0] if built.packages else "python"
    return f"{name if built.packages else 'Python'} {built.versions[name]}"


def _fell_back(trial: Trial, execution: Execution, judgement: Judgement) -> bool:
    """A script may also raise before it has any use for the GPU."""
    if trial.device != "gpu" or execution.device == "gpu" or judgement.outcome in ("same-failure", "limit"):
        return False
    return execution.exit_code == 0 or "falling back to cpu" in execution.stderr.lower()
