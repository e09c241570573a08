"""All that differs between the App and the Action: where an issue's state lives, and how its jobs get run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Protocol

from bot.drafting.prompt import Message
from bot.github.models import Permissions, Thread
from bot.policy.model import Who
from bot.triage.commands import Command
from bot.triage.state import IssueState
from bot.triage.status import RunStatus
from classifiers.drafts.claims import Draft
from repro_runner.job import Job, Limits


@dataclass(kw_only=True)
class Record:
    """One issue or pull request, as a visit finds it and leaves it."""

    engaged: bool
    is_open: bool
    state: IssueState
    commands: list[Command]
    """Not yet decided, oldest first."""
    reactions: dict[int, str]
    """For each comment whose command is decided but not yet acknowledged."""
    verdict: str | None = None
    new_release: str | None = None
    new_commit: str | None = None


@dataclass(frozen=True)
class VisitSettings:
    run_for: Who
    limits: Limits
    """The operator's, which a repository can only lower."""
    as_of: date | None
    source_key: str
    history: Path | None
    """The folder that holds what was learned, if anything is."""


class Jobs(Protocol):
    """One record's jobs, kept by digest and task."""

    def submit(self, job: Job, digest: str) -> None: ...

    def status(self, digest: str) -> RunStatus: ...

    def keep_only(self, digests: Collection[str]) -> None:
        """Cancels the pending jobs of all other digests."""


class Questions(Protocol):
    """One record's questions to the model. An answer brings another visit."""

    @property
    def most_attempts(self) -> int: ...

    def ask(self, key: str, messages: Sequence[Message]) -> None:
        """In place of any other question. Asking again under the same key costs nothing."""

    def answer_to(self, key: str) -> Draft | None: ...

    def withdraw(self) -> None: ...


class Host(Protocol):
    """Serves one record."""

    @property
    def settings(self) -> VisitSettings: ...

    @property
    def jobs(self) -> Jobs: ...

    @property
    def model(self) -> Questions | None: ...

    def save(self) -> None: ...

    def comment(self, text: str) -> str:
        """Our comment, with whatever the host keeps in it."""

    def acknowledged(self) -> None:
        """The record's reactions have been written."""

    def state_of(self, other: Thread) -> IssueState:
        """That of another issue of the repository, to read only."""

    def use_quota(self, author: str, in_repository: int | None) -> bool:
        """Counts a run against an author without write access, if there is room. The policy may set a lower limit."""

    def may_follow_up(self) -> bool:
        """Whether the results at hand prove that their script was approved."""

    def permissions(self, recheck: bool) -> Permissions: ...

    def caveat(self, command: Command) -> str:
        """Markdown to add to the command's answer, about what cannot be done here."""

    def note_trouble(self, repo: str, trouble: str) -> None:
        """Tells the operator of something that is wrong with the repository's set-up."""
