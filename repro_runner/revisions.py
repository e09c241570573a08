"""Revisions: the things that a script can be run on. Each says what a lab must build for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from classifiers.environment.packages import PLATFORM_PARTS
from classifiers.projects.registry import project_named
from repro_runner.devices import device_for
from repro_runner.job import Job
from repro_runner.lab import BuiltEnvironment, EnvironmentSpec, Lab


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
        spec = Pinned({project_named(name).name: version for name, version in pins.items()} | pins).spec(job, lab)
        return replace(spec, development_version=job.environment.unreleased.get(job.package or ""))


@dataclass(frozen=True)
class Pinned:
    """These releases, with everything else as of their day."""

    pins: Mapping[str, str]
    python: str | None = None
    """By default the reporter's. Empty for the usual one of their day."""
    cuda: str | None = None
    overrides: Mapping[str, str] = field(default_factory=dict)
    is_checked: bool = True

    def spec(self, job: Job, lab: Lab) -> EnvironmentSpec:
        latest = Latest().spec(job, lab)
        python = job.environment.versions.get("python") if self.python is None else self.python or None
        spec = replace(latest, pins=self.pins, python=python, cuda=self.cuda or latest.cuda)
        return replace(spec, overrides=self.overrides, is_checked=self.is_checked)


@dataclass(frozen=True)
class Commit:
    """The project built from its repository, on the other packages of `beside` if it accepts them.

    With nothing beside it, they are the reporter's where those fit, and otherwise of the commit's day.
    """

    sha: str
    name: str
    beside: BuiltEnvironment | None = None

    def spec(self, job: Job, lab: Lab) -> EnvironmentSpec:
        spec = Latest().spec(job, lab) if self.beside else Reported().spec(job, lab)
        return replace(spec, commit=self.sha, ref=self.name, beside=self.beside, is_of_its_day=not self.beside)


@dataclass(frozen=True)
class Probe:
    """A commit in place of the project in `beside`, with all else held still but for the `overrides`."""

    sha: str
    beside: BuiltEnvironment
    overrides: Mapping[str, str] = field(default_factory=dict)
    is_checked: bool = False

    def spec(self, job: Job, lab: Lab) -> EnvironmentSpec:
        spec = Commit(self.sha, self.sha[:7], self.beside).spec(job, lab)
        return replace(spec, holds_the_rest=True, overrides=self.overrides, is_checked=self.is_checked)


@dataclass(frozen=True)
class Nightly:
    """What the operator has named as the project's main."""

    beside: BuiltEnvironment

    def spec(self, job: Job, lab: Lab) -> EnvironmentSpec:
        return replace(Latest().spec(job, lab), package=self.beside.packages[0], is_nightly=True, beside=self.beside)


def suspects(job: Job, lab: Lab) -> tuple[str, ...]:
    """The packages that may be at fault, the likeliest first. Raises BuildError."""
    return (project_named(job.package).name,) if job.package else lab.packages_for(job.modules)


def dating_packages(packages: Sequence[str]) -> set[str]:
    """Those whose version dates a report about the first: itself, its framework and their companions."""
    framework = project_named(project_named(packages[0]).framework)
    return {packages[0], framework.name, *framework.companions}


def states_version(job: Job, packages: Sequence[str]) -> bool:
    return not packages or not dating_packages(packages).isdisjoint(job.environment.versions)
