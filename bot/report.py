"""The report: what `--json` prints, and all that is written to GitHub."""

from typing import Literal

from pydantic import ConfigDict, Field

from classifiers.facts import Ask, Conflict, Environment, Kind, Repro, Signature
from classifiers.learning.suggestions import SimilarIssue
from classifiers.model import Model
from repro_runner.result import Boundary, Change, Commit, Dependency, Experiment, Fix, Libraries, Run, Timing, Verdict

Group = Literal[
    "fixed", "still-fails", "changed", "duplicate", "needs-reporter", "needs-hardware", "undecided", "not-a-bug"
]


class Label(Model):
    name: str
    action: Literal["apply", "suggest"]
    reason: str
    learned: bool = False
    """From the repository's history, and so the repository's own label rather than one of ours."""
    drafted: bool = False
    """It rests on a model's script."""

    @property
    def is_offered(self) -> bool:
        """The comment names it, and `/triage accept` takes it."""
        return self.action == "suggest" and (self.learned or self.drafted)


class Report(Model):
    model_config = ConfigDict(serialize_by_alias=True, populate_by_name=True)

    schema_version: Literal[1] = Field(1, alias="schema")
    number: int | None
    title: str
    kind: Kind
    environment: Environment
    signatures: tuple[Signature, ...]
    conflicts: tuple[Conflict, ...]
    asks: tuple[Ask, ...]
    repro: Repro
    runs: tuple[Run, ...]
    verdict: Verdict
    reason: str
    package: str | None
    notes: tuple[str, ...]
    change: Change | None
    timing: Timing | None
    libraries: Libraries | None
    first_bad: Boundary | None
    first_fixed: Boundary | None
    first_bad_commit: Commit | None
    first_fixed_commit: Commit | None
    dependencies: tuple[Dependency, ...]
    fixed_on_main: bool
    fix: Fix | None
    minimized: str | None
    experiments: tuple[Experiment, ...]
    labels: tuple[Label, ...]
    label_scores: dict[str, float]
    similar: tuple[SimilarIssue, ...]
    group: Group | None = None
    """What to do next, in a backlog."""
    history_note: str | None = None
    """Why the repository's history had less to say than it might. It is never posted."""
    remarks: tuple[str, ...] = ()
    """Markdown of our own, for the end of the comment: what is pending, and the answer to a command."""
    comment: str = ""
    """The Markdown that would be posted. Empty when there is nothing useful to say."""
