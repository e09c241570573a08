"""All that a replay saw, before anything is concluded from it."""

from dataclasses import dataclass, field

from repro_runner.checks.text.difference import Edit
from repro_runner.context import EnvironmentRun
from repro_runner.replay.hardware import HardwareMismatch
from repro_runner.result import Commit, Experiment, Libraries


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
    is_only_as_quoted: bool = False
    """The output is that which the issue shows, and nothing calls that wrong."""
    rounding_cure: Experiment | None = None
    """The highest matmul precision, where the wrong values come right at it."""
    libraries: Libraries | None = None
    library_cure: Experiment | None = None
    cured: EnvironmentRun | None = None
    """A release in between that passes, where the latest cannot run the script."""
    changes: list[Edit] = field(default_factory=list)
    """How the latest release's output differs from the reported one's, the likeliest to matter first."""
    quoted_line: str | None = None
    """What both print and the issue quotes, where nothing says whether it is wrong."""
    fixing_commit: Commit | None = None
    """It says that it fixes the issue, and made the change that the releases differ in."""
    controls: list[EnvironmentRun] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def sides(self) -> list[EnvironmentRun]:
        """At least one."""
        return [side for side in (self.reported, self.latest) if side]
