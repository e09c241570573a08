"""What we remember of an issue between visits, beyond what GitHub and the run queue can tell us."""

import json
from typing import Literal

from pydantic import BaseModel

from bot.drafting.rounds import Round
from bot.triage.guidance import Guidance
from classifiers.errors import TriageError
from classifiers.issue import Attachment
from classifiers.model import Model
from repro_runner.job import Task

FORMAT = 1


class ApprovedScript(Model):
    approval_key: str
    digest: str
    """That of the issue's own job."""
    run: str
    """What the verification's result is kept under."""


class Approval(Model):
    """A pull request's commit that may be run, and the scripts that it may be run with."""

    base: str
    head: str
    issues: tuple[int, ...]
    scripts: dict[int, ApprovedScript]
    """For those of the issues that have one."""


class Drafting(Model):
    """Its being there allows a model to be asked about the issue's present text, and its drafts to be run."""

    began_at: float
    ordinary: str | None
    """The approval key of the issue's own job."""
    submitted: str | None = None
    """The digest of the last draft that this round has queued."""
    asked: tuple[Task, ...] = ()
    """By a maintainer's commands."""
    round: Round = Round()

    @property
    def wants_an_answer(self) -> bool:
        return not (self.round.is_over or self.round.untried)

    @property
    def question(self) -> str:
        return f"{self.began_at}/{len(self.round.attempts)}"


class IssueState(BaseModel):
    """A visit changes it in place, and saves it before it writes to GitHub."""

    format: Literal[1] = 1
    title: str = ""
    url: str | None = None

    text: str = ""
    """A fingerprint of all that the reporter wrote."""
    attachments: tuple[Attachment, ...] = ()
    """Fetched once for each `text`, so that a gist that is briefly out of reach does not cost a result."""
    link_failures: int = 0
    """How often in a row a link of this `text` was out of reach."""
    links_due_at: float | None = None
    """When to try it again."""
    follow_ups: tuple[int, ...] = ()
    withdrawn_at: float = 0.0
    """When we last found one of those comments deleted, which can bring an earlier script back."""
    digest: str | None = None
    """What the issue's results are kept under. It follows edits, and never a change in how we read the same text."""
    approved: str = ""
    """The approval key of the script that was last started."""
    digest_since: float = 0.0
    tasks: tuple[Task, ...] = ()
    """Those started for the digest, the latest last."""
    deferred: tuple[Task, ...] = ()
    """Searches that were asked for, and wait for the first verdict."""
    watching: dict[str, str] = {}
    """Each package whose next release calls for another run, with the newest version that was run."""
    watched_release: str | None = None
    """The `new_release` that has had its run."""
    watches_main: bool = False
    watches_tags: bool = False
    """It is fixed on main, in a project whose releases are its tags."""
    main_commit: str | None = None
    """The commit of the default branch that was last run."""
    watched_commit: str | None = None
    """The `new_commit` that has had its run."""

    drafting: Drafting | None = None
    unasked_rounds: int = 0
    """Of drafts. Each is paid for, and any edit or comment by the reporter could start one."""

    ignored: bool = False
    last_command: int = 0
    guidance: Guidance = Guidance()
    """The script and the releases that a maintainer's commands gave."""
    reply: str = ""
    """Markdown of our own that answers the last command."""
    accepted_labels: tuple[str, ...] = ()
    applied_labels: tuple[str, ...] = ()
    suggested_labels: tuple[str, ...] = ()

    said: str = ""
    """A fingerprint of the comment as we last left it."""
    said_pending: bool = False
    """That comment promises a result."""

    approval: Approval | None = None
    """A pull request's."""
    unfinished_check: str | None = None
    """The commit on which our check run is in progress."""

    @classmethod
    def load(cls, stored: str | None) -> "IssueState":
        fields = json.loads(stored or "{}")
        if fields.get("format", FORMAT) > FORMAT:
            raise TriageError("This issue's record was written by a newer release. Upgrade gpu-triage.")
        return cls.model_validate(fields)
