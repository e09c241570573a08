"""A self-contained piece of work for a runner. Stored in the queue and sent over the runner protocol."""

import hashlib
import json
from datetime import date
from typing import Any, Literal

from pydantic import Field

from classifiers.candidates import Candidate
from classifiers.facts import Environment
from classifiers.model import Model
from classifiers.symptom.quotes import Quotes
from classifiers.symptom.symptom import Symptom
from repro_runner.result import Device as Device
from repro_runner.result import Result

Task = Literal["replay", "experiment", "bisect", "minimize", "watch", "verify"]
"""`watch` is a replay after a new release or commit, and `verify` runs a proposal's two commits.
Each of the others is a replay and then that search."""
DeviceChoice = Literal["auto", "cpu", "gpu"]

FEATURES: tuple[str, ...] = ("refs", "own-test", "several-gpus", "timing", "source", "draft")
"""What a runner of this release can do and the first release's could not. A name is never dropped or reused."""
_SET_UP = {"working", "gpu", "device_count", "platform", "machine", "uncertain"}


class Limits(Model):
    run_seconds: int = Field(120, gt=0, description="Wall time of one run.")
    job_seconds: int = Field(1800, gt=0, description="Wall time of all the runs of one job.")
    build_seconds: int = Field(600, gt=0, description="Wall time of one build of the project's source.")
    memory_mb: int = Field(8192, gt=0, description="Host memory of one run's whole process tree.")
    disk_mb: int = Field(1024, gt=0, description="Scratch space of one run.")
    processes: int = Field(64, gt=0, description="Processes in one run. Threads are not counted.")
    output_kb: int = Field(64, gt=0, description="Output that is kept of one run.")

    def tightened(self, other: "Limits") -> "Limits":
        """These limits, lowered wherever `other` was explicitly set lower."""
        return self.model_copy(
            update={name: min(getattr(self, name), getattr(other, name)) for name in other.model_fields_set}
        )


class Ref(Model):
    """A release, a branch or a commit that someone asked for."""

    package: str | None
    """None for the one that the issue is about."""
    version: str
    is_git: bool = False
    """`version` is a name in the project's repository."""

    def __str__(self) -> str:
        return f"{self.package}=={self.version}" if self.package else self.version


class Build(Model):
    """What a build needs beyond the project's own metadata."""

    folder: str = Field("", description="The folder that holds `pyproject.toml` or `setup.py`, if not the top one.")
    requires: tuple[str, ...] = Field((), max_length=50, description="More build requirements, such as `ninja`.")
    settings: dict[str, str] = Field({}, description="The build backend's config settings.")
    variables: dict[str, str] = Field({}, description="Environment variables of the build.")


class Source(Model):
    """The git repository that `Job.package` is built from."""

    key: str
    """Tells it from every other repository. Nothing that was fetched or built is shared between keys."""
    build: Build = Build()
    repository: str | None = None
    """As `owner/name`. With `issue`, it tells whether a commit cites the issue."""
    issue: int | None = None


class Proposal(Model):
    """A change that is said to fix the issue: two names in the project's repository."""

    base: str
    head: str


class Job(Model):
    format: Literal[1] = 1
    task: Task = "replay"
    script: str
    modules: tuple[str, ...] = ()
    """Top-level modules that the script imports."""
    variables: dict[str, str] = {}
    environment: Environment = Environment()
    symptom: Symptom = Symptom()
    signatures: tuple[str, ...] = ()
    device: DeviceChoice = "auto"
    """`auto` is the reporter's kind of device."""
    reported_on: date | None = None
    as_of: date | None = None
    """Releases after this day are ignored."""
    limits: Limits = Limits()
    start: Result | None = None
    """The finished replay that a search goes on from. Without it, or on a runner that ignores it, one is made first."""

    package: str | None = None
    """The distribution that the issue is about. Without it, the highest in the stack of those that are imported."""
    repairs: tuple[str, ...] = ()
    is_fragment: bool = False
    """The script lacks names, and is worth a verdict only if the installed project has them."""
    helpers: tuple[str, ...] = ()
    """Modules that a run showed a package to need and not to declare."""
    alternatives: tuple[Candidate, ...] = ()
    """Other scripts of the issue, to try where this one decides nothing."""
    quotes: Quotes = Quotes()
    refs: tuple[Ref, ...] = ()
    """More revisions to run on."""
    source: Source | None = None
    """A runner that ignores it still answers rightly, about releases alone."""
    proposal: Proposal | None = None
    """What `verify` runs."""

    @classmethod
    def fields_of(cls, candidate: Candidate) -> dict[str, Any]:
        repro = candidate.repro
        return {
            "script": repro.code or "",
            "modules": repro.modules,
            "variables": repro.variables,
            "repairs": repro.repairs,
            "is_fragment": not repro.can_run,
            "symptom": candidate.symptom,
        }

    @property
    def features(self) -> frozenset[str]:
        """The `FEATURES` without which a runner would get this job wrong, since it ignores the fields that it lacks."""
        needed = {
            "refs": self.refs,
            "own-test": self.symptom.script_is_a_test,
            "draft": self.symptom.claim,
            "timing": self.symptom.slowdown,
            "source": self.proposal or any(ref.is_git for ref in self.refs),
        }
        return frozenset(name for name, is_needed in needed.items() if is_needed)

    @property
    def approval_key(self) -> str:
        """Identifies what would be installed and run, which is what a maintainer approves."""
        return _hash(self._what_runs)

    @property
    def digest(self) -> str:
        """Identifies what would run and all that its verdict depends on. A result holds for one digest only.

        `quotes` is left out, or mending a typo would cost a run. An edit that says something new changes the symptom.
        """
        symptom = self.symptom.model_dump(mode="json", exclude_defaults=True)
        # Left out where empty, so that the digests which the first release stored stay right.
        set_up = self.environment.model_dump(include=_SET_UP, exclude_defaults=True)
        return _hash([*self._what_runs, symptom, *([set_up] if set_up else [])])

    @property
    def _what_runs(self) -> list[object]:
        environment = self.environment.model_dump(include={"versions", "unreleased", "device", "cuda_wheels"})
        added = [self.package, *(each.repro.code for each in self.alternatives), *map(str, self.refs)]
        added += [self.proposal.base, self.proposal.head] if self.proposal else []
        return [self.script, self.variables, environment, *filter(None, added)]


def _hash(parts: list[object]) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
