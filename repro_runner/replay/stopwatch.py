"""Runs the fast revision and another in turn, until their costs settle a question."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from classifiers.projects.registry import projects_among
from repro_runner.checks.cost.ratio import FEWEST_PAIRS, MOST_PAIRS, Ratio, ratios_of
from repro_runner.checks.cost.readings import Costs, costs_of, measuring
from repro_runner.checks.judgement import Event
from repro_runner.context import Context, EnvironmentRun
from repro_runner.lab import BuiltEnvironment, RunRequest
from repro_runner.result import Role

Answer = TypeVar("Answer")
# So that one noisy comparison leaves time for the others.
_SHARE_OF_THE_JOB = 1 / 4


@dataclass(frozen=True)
class Subject:
    built: BuiltEnvironment
    request: RunRequest
    role: Role


@dataclass(frozen=True)
class Comparison(Generic[Answer]):
    answer: Answer | None
    """None where noise, time or an error left it open."""
    ratios: Sequence[Ratio]
    fast: EnvironmentRun
    other: EnvironmentRun
    """The last run of each."""

    @property
    def failed(self) -> EnvironmentRun | None:
        return next((run for run in (self.other, self.fast) if run.judgement.event is not Event.COST), None)


def compare(
    context: Context, fast: Subject, other: Subject, settle: Callable[[Sequence[Ratio]], Answer | None]
) -> Comparison[Answer]:
    """The first pair only warms the caches and the device. Who goes first changes with every pair."""
    slowdown = context.check.symptom.slowdown
    assert slowdown, "only a slowdown is timed"
    deadline = time.monotonic() + context.job.limits.job_seconds * _SHARE_OF_THE_JOB

    def run(subject: Subject) -> EnvironmentRun:
        return context.run(
            subject.built, subject.role, measuring(subject.request, projects_among(subject.built.versions))
        )

    pairs: list[tuple[Costs, Costs]] = []
    last = Comparison[Answer](None, (), run(fast), run(other))
    while last.answer is None and not last.failed and len(pairs) < MOST_PAIRS and not context.is_out_of_time:
        if len(pairs) >= FEWEST_PAIRS and (not last.ratios or time.monotonic() > deadline):
            break
        ours, theirs = (run(fast), run(other)) if len(pairs) % 2 else (run(other), run(fast))[::-1]
        if (last := Comparison(None, (), ours, theirs)).failed:
            break
        pairs.append(
            (
                costs_of(ours.execution, fast.request.script, slowdown),
                costs_of(theirs.execution, other.request.script, slowdown),
            )
        )
        ratios = ratios_of(pairs)
        last = Comparison(settle(ratios), ratios, ours, theirs)
    return last
