"""What a runner observed. Stored and sent over the runner protocol, so every string in it is untrusted text."""

from typing import Literal

from classifiers.facts import Repro
from classifiers.model import Model
from classifiers.symptom.symptom import Symptom

Device = Literal["cpu", "gpu"]
Verdict = Literal["reproduced", "fixed", "not-reproduced", "different-failure", "inconclusive", "not-run"]
Outcome = Literal["passed", "same-failure", "other-failure", "unjudged", "limit", "broken-environment"]
Measure = Literal["time", "host memory", "device memory"]
Role = Literal["reported", "latest", "control", "search", "experiment", "main", "base", "head"]
Fix = Literal["verified", "not-fixed", "cannot-tell"]


FRAGMENT = "The code in the issue cannot run on its own."


class Run(Model):
    """One script in one environment on one device, perhaps repeated."""

    role: Role
    versions: dict[str, str]
    """`python` and every installed package."""
    device: Device
    """The device that was really used."""
    outcome: Outcome
    summary: str = ""
    """A few words for a table cell: "SIGSEGV", "TypeError", "wrong values", "passes"."""
    output: str = ""
    attempts: int = 1
    failures: int = 0
    """How many of the attempts showed the reported failure."""
    seconds: float = 0.0
    variation: str | None = None
    """What was changed on purpose: "jit off", "libnvrtc masked"."""
    shows: str | None = None
    """The line of its output that matters: the one that differs from another run's, or else its error."""
    commit: str | None = None
    """The full hash, if the project was run from its source."""
    ref: str | None = None
    """What it is called, if it is not a release: a branch, or `nightly`."""


class Change(Model):
    """Lines of output that differ between the reported release and a later one, and may or may not be right now."""

    before: str
    after: str
    version: str


class Boundary(Model):
    """A release whose predecessor was seen to behave the other way."""

    package: str
    version: str
    previous: str | None = None


class Commit(Model):
    """A commit whose parent was seen to behave the other way, with all else held still."""

    sha: str
    subject: str
    url: str | None = None
    """Never a runner's word: the report makes it."""
    pull: int | None = None
    """The pull request that brought it, by the commit messages."""


class Dependency(Model):
    """A dependency whose release broke or fixed it, with the project's own code held still."""

    effect: Literal["broke", "fixed"]
    package: str
    previous: str
    version: str
    upstream: tuple[str, str] | None = None
    """The commits of what those two releases were built from, such as XLA for jaxlib."""


class Experiment(Model):
    kind: Literal["workaround", "lead"]
    """A switch that cured the failure, or a planted fault that brought it about."""
    name: str
    setting: str | None = None
    """What to paste to try it."""


class Libraries(Model):
    """The CUDA libraries of a run that failed in one of them."""

    loaded: dict[str, str]
    """Each file's folder: a relative one is within site-packages."""
    missing: tuple[str, ...]
    """Looked for and not found. Many are optional."""
    needed: dict[str, str] = {}
    """Those of them that a run loaded, from this folder, as it passed."""


class Timing(Model):
    """The slow revision's cost over the fast one's, with a 99% confidence interval."""

    ratio: float
    low: float
    high: float
    measure: Measure = "time"


class Result(Model):
    format: Literal[1] = 1
    verdict: Verdict
    reason: str
    """One plain sentence that can stand as the comment's first line."""
    package: str | None = None
    """The package that the verdict is about."""
    runs: tuple[Run, ...] = ()
    notes: tuple[str, ...] = ()
    """How the runs differ from the reporter's set-up, and what a search could not settle."""
    first_bad: Boundary | None = None
    first_fixed: Boundary | None = None
    minimized: str | None = None
    experiments: tuple[Experiment, ...] = ()
    symptom: Symptom | None = None
    """The job's symptom as the runs sharpened it, so that a later search can go on from this verdict."""
    change: Change | None = None
    repro: Repro | None = None
    """The script that was run, where that is not the job's as it stood."""
    helpers: tuple[str, ...] = ()
    """Modules that had to be installed besides."""
    timing: Timing | None = None
    libraries: Libraries | None = None
    first_bad_commit: Commit | None = None
    first_fixed_commit: Commit | None = None
    dependencies: tuple[Dependency, ...] = ()
    fixed_on_main: bool = False
    """The latest release fails, and a default branch that is newer is right."""
    fix: Fix | None = None
    """What `verify` found."""


def not_run(reason: str) -> Result:
    return Result(verdict="not-run", reason=reason)
