"""All that a replay saw, before anything is concluded from it."""

from dataclasses import dataclass, field

from repro_runner.job import Job
from repro_runner.lab import Built
from repro_runner.result import Run
from repro_runner.verdict.hardware import Gap
from repro_runner.verdict.running import Observation


@dataclass
class Side:
    """An environment, and what the script did there."""

    built: Built
    seen: Observation

    @property
    def run(self) -> Run:
        return self.seen.run


@dataclass
class Evidence:
    job: Job
    """Sharpened by the run that showed the failure, if one did."""
    reported: Side | None = None
    latest: Side | None = None
    """None where it could not be built, or is the very environment of `reported`."""
    is_latest: bool = False
    """`reported` is the latest release, too."""
    unlike_reported: str | None = None
    """Why `reported` may not be the environment that failed."""
    gap: Gap | None = None
    is_loose_match: bool = False
    """The failure that showed is not the very one that the reporter quotes."""
    only_rounding: bool = False
    """The wrong values come right at the highest matmul precision."""
    other_runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
