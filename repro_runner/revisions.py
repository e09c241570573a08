"""Revisions: the things that a script can be run on. Each says what a lab must build for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from classifiers.environment.packages import PLATFORM_PARTS
from classifiers.projects.registry import project_named
from repro_runner.devices import device_for
from repro_runner.job import Job
from repro_runner.lab import EnvironmentSpec, Lab


class Revision(Protocol):
    def spec(self, job: Job, lab: Lab) -> EnvironmentSpec:
        """Raises BuildError."""


@dataclass(frozen=True)
class Latest:
    """The newest release of everything."""

    def spec(self, job: Job, lab: Lab) -> EnvironmentSpec:
        theirs = job.environment.cuda_wheels
        cuda = None if device_for(job, lab) == "cpu" else theirs if theirs in ("cuda12", "cuda13") else "any"
        return EnvironmentSpec(
            job.modules, cuda=cuda, as_of=job.as_of, package=job.package, helpers=job.helpers, script=job.script
        )


@dataclass(frozen=True)
class Reported:
    """The reporter's versions. Where they state none, the releases of the day of the report."""

    def spec(self, job: Job, lab: Lab) -> EnvironmentSpec:
        stated = job.environment.versions
        if not states_version(job, suspects(job, lab)):
            return replace(Latest().spec(job, lab), as_of=min(filter(None, (job.reported_on, job.as_of)), default=None))
        pins = {name: version for name, version in stated.items() if name not in PLATFORM_PARTS}
        # A companion's version stands for its project's, where only that is given.
        return Pinned({project_named(name).name: version for name, version in pins.items()} | pins).spec(job, lab)


@dataclass(frozen=True)
class Pinned:
    """These releases, with everything else as of their day."""

    pins: Mapping[str, str]
    python: str | None = None
    """By default the reporter's. Empty for the usual one of their day."""
    cuda: str | None = None
    overrides: Mapping[str, str] = field(default_factory=dict)

    def spec(self, job: Job, lab: Lab) -> EnvironmentSpec:
        latest = Latest().spec(job, lab)
        python = job.environment.versions.get("python") if self.python is None else self.python or None
        return replace(latest, pins=self.pins, python=python, cuda=self.cuda or latest.cuda, overrides=self.overrides)


def suspects(job: Job, lab: Lab) -> tuple[str, ...]:
    """The packages that may be at fault, the likeliest first. Raises BuildError."""
    return (project_named(job.package).name,) if job.package else lab.packages_for(job.modules)


def dating_packages(packages: Sequence[str]) -> set[str]:
    """Those whose version dates a report about the first: itself, its framework and their companions."""
    framework = project_named(project_named(packages[0]).framework)
    return {packages[0], framework.name, *framework.companions}


def states_version(job: Job, packages: Sequence[str]) -> bool:
    return not packages or not dating_packages(packages).isdisjoint(job.environment.versions)
