"""All that a replay saw, before anything is concluded from it."""

from dataclasses import dataclass, field

from repro_runner.context import EnvironmentRun
from repro_runner.replay.hardware import HardwareMismatch
from repro_runner.result import Experiment


@dataclass
class Evidence:
    mismatch: HardwareMismatch | None
    reported: EnvironmentRun | None = None
    latest: EnvironmentRun | None = None
    """None where it could not be built, or is the very environment of `reported`."""
    is_latest: bool = False
    """`reported` is the latest release, too."""
    unlike_reported: str | None = None
    """Why `reported` may not be the environment that failed."""
    is_loose_match: bool = False
    """The failure that showed is not the very one that the reporter quotes."""
    rounding_cure: Experiment | None = None
    """The highest matmul precision, where the wrong values come right at it."""
    controls: list[EnvironmentRun] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
