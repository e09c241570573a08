"""The fields of GitHub's objects that we use."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from bot.github.reference import IssueRef
from classifiers.issue import Issue, plausible
from classifiers.model import Model

# Opens our comment. Comments that are already posted are found by it, so it can never change.
MARKER = "<!-- gpu-triage -->"
# Likewise, and branch protection rules name it.
CHECK_NAME = "triage verify"


def _clean_text(value: Any) -> Any:
    """GitHub sends null for an empty text, and JSON can hold half of a surrogate pair."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value or ""


Text = Annotated[str, BeforeValidator(_clean_text)]
Moment = Annotated[datetime | None, AfterValidator(plausible)]
Hash = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]


class Account(Model):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


GHOST = Account(login="ghost")
"""Stands for every deleted account."""
Person = Annotated[Account, BeforeValidator(lambda value: value or GHOST)]


class RemoteLabel(Model):
    name: str


class Repository(Model):
    id: int
    full_name: str
    default_branch: str = "main"
    size: int = 0
    """In KB, as GitHub last measured it."""
    owner: Person = GHOST
    pushed_at: Moment = None
    """When any of its branches was last pushed to."""


class Permissions(Model):
    """What an installation has granted, of that which the first release did not ask for."""

    pull_requests: str | None = None
    checks: str | None = None

    @property
    def can_comment_on_pulls(self) -> bool:
        """The right to write issues is not enough, though the route is the same."""
        return self.pull_requests == "write"

    @property
    def can_check(self) -> bool:
        return self.checks == "write" and self.pull_requests is not None

    @property
    def can_verify(self) -> bool:
        return self.can_check or self.can_comment_on_pulls


class RemoteIssue(Model):
    number: int
    title: Text = ""
    body: Text = ""
    user: Person = GHOST
    state: str = "open"
    locked: bool = False
    labels: tuple[RemoteLabel, ...] = ()
    type: RemoteLabel | None = None
    comments: int | None = None
    created_at: Moment = None
    updated_at: Moment = None
    html_url: str = ""
    repository_url: str = ""
    pull_request: dict[str, Any] | None = None

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    def to_issue(self, follow_ups: tuple[str, ...] = ()) -> Issue:
        return Issue(
            title=self.title,
            body=self.body,
            follow_ups=follow_ups,
            number=self.number,
            created_at=self.created_at,
            labels=self.label_names,
            type=self.type.name if self.type else None,
        )


class Pointer(Model):
    sha: Hash


class Branch(Pointer):
    repo: Repository | None = None
    """None once a fork is deleted."""


class PullRequest(RemoteIssue):
    head: Branch
    base: Branch


class CheckOutput(Model):
    title: Text = ""
    summary: Text = ""


class CheckApp(Model):
    slug: str = ""


class CheckRun(Model):
    id: int
    conclusion: str | None = None
    output: CheckOutput = CheckOutput()
    app: CheckApp | None = None


class Comment(Model):
    id: int
    body: Text = ""
    user: Person = GHOST
    created_at: Moment = None
    updated_at: Moment = None
    html_url: str = ""

    @property
    def is_marked(self) -> bool:
        return self.body.startswith(MARKER)


class IssueEvent(Model):
    event: str
    actor: Person = GHOST
    label: RemoteLabel | None = None
    created_at: Moment = None


class Reaction(Model):
    content: str
    user: Person = GHOST


class Edited(Model):
    at: Moment = Field(alias="lastEditedAt")


def repository_url(remote: RemoteIssue) -> str:
    """The web address of an issue's or a pull request's repository."""
    return remote.html_url.rsplit("/", 2)[0]


@dataclass(frozen=True, slots=True)
class Thread:
    """An issue and its comments, oldest first."""

    ref: IssueRef
    """Where the issue is now, which differs from where it was asked for after a rename or a transfer."""
    remote: RemoteIssue
    comments: tuple[Comment, ...]

    @property
    def follow_ups(self) -> tuple[Comment, ...]:
        """The reporter's comments, less our report (`--post` writes as a person) and bare commands."""
        if self.remote.user == GHOST:
            return ()
        return tuple(
            comment
            for comment in self.comments
            if comment.user.login == self.remote.user.login
            and not comment.is_marked
            and not (comment.body.startswith("/triage") and "\n" not in comment.body.strip())
        )

    @property
    def issue(self) -> Issue:
        return self.remote.to_issue(tuple(comment.body for comment in self.follow_ups))

    @property
    def repository_url(self) -> str:
        return repository_url(self.remote)

    def reports_by(self, login: str) -> tuple[Comment, ...]:
        """Anyone can paste the marker, so the author counts too."""
        return tuple(each for each in self.comments if each.is_marked and each.user.login.lower() == login.lower())
