"""What a webhook's payload means to us. Pure, and only the fields that we use are checked."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from bot.github.models import GHOST, Comment, Person, RemoteIssue
from bot.github.reference import is_repo_name
from bot.triage.commands import Command, read_command
from classifiers.model import Model

# These change what we would say, or whether we may say it.
_FOLLOWED = {"opened", "reopened", "edited", "closed", "unlocked", "typed", "untyped"}
_FOLLOWED_ON_PULLS = {"synchronize", "reopened", "edited", "closed", "unlocked"}


def _repo_name(name: str) -> str:
    if not is_repo_name(name):
        raise ValueError("expected OWNER/REPO")
    return name


Id = Annotated[int, Field(gt=0, lt=2**63)]


class EventRepository(Model):
    id: Id
    full_name: Annotated[str, AfterValidator(_repo_name)]


class _Installation(Model):
    id: Id


class _Issue(RemoteIssue):
    number: Id


class _Comment(Comment):
    id: Id


class _IssuePayload(Model):
    action: str
    issue: _Issue
    repository: EventRepository
    installation: _Installation | None = None
    sender: Person = GHOST


class _CommentPayload(_IssuePayload):
    comment: _Comment


class _PullPayload(Model):
    action: str
    pull_request: _Issue
    repository: EventRepository
    installation: _Installation | None = None


class _InstallationPayload(Model):
    action: str
    installation: _Installation
    repositories: tuple[EventRepository, ...] | None = None
    repositories_added: tuple[EventRepository, ...] = ()
    repositories_removed: tuple[EventRepository, ...] = ()


@dataclass(frozen=True, slots=True)
class IssueId:
    """An issue by ids, which outlast a repository's renaming."""

    installation: int
    repository: int
    number: int

    @property
    def key(self) -> str:
        return key_of(self.installation, self.repository, self.number)


def key_of(*ids: int) -> str:
    """An installation's key is a prefix of its repositories', and theirs of their issues'."""
    return "".join(f"{each}/" for each in ids)


def ids_of(issue_key: str) -> tuple[int, ...]:
    return tuple(map(int, issue_key.split("/")[:-1]))


@dataclass(frozen=True, slots=True)
class Relabelled:
    """Matters to the repository's history alone."""

    issue_id: IssueId
    repo: str


@dataclass(frozen=True, slots=True)
class IssueChanged:
    issue_id: IssueId
    repo: str
    engages: bool = False
    """Reason enough to take up an issue that is new to us. A remark on an old issue is not."""
    command: Command | None = None
    is_pull: bool = False


@dataclass(frozen=True, slots=True)
class ReportPosted:
    issue_id: IssueId
    comment_id: int


@dataclass(frozen=True, slots=True)
class Installed:
    installation: int
    repositories: tuple[EventRepository, ...]


@dataclass(frozen=True, slots=True)
class Removed:
    """An installation, a repository or an issue is gone."""

    ids: tuple[int, ...]


Notice = IssueChanged | Relabelled | ReportPosted | Installed | Removed


def read_event(event: str, payload: Any) -> list[Notice]:
    """Raises `ValidationError` where an event that we follow lacks a field that we need."""
    if event in ("installation", "installation_repositories"):
        return _installation_notices(_InstallationPayload.model_validate(payload))
    if event == "pull_request":
        return _pull_notices(_PullPayload.model_validate(payload))
    if event not in ("issues", "issue_comment"):
        return []
    read = (_IssuePayload if event == "issues" else _CommentPayload).model_validate(payload)
    if read.installation is None or (read.issue.pull_request is not None and event == "issues"):
        return []
    issue_id = IssueId(read.installation.id, read.repository.id, read.issue.number)
    return _comment_notices(issue_id, read) if isinstance(read, _CommentPayload) else _issue_notices(issue_id, read)


def account_of(payload: dict[str, Any]) -> str:
    """Whose repository or installation an event is about. Empty where it does not say."""
    match payload:
        case {"repository": {"full_name": str(name)}} | {"installation": {"account": {"login": str(name)}}}:
            return name.partition("/")[0]
    return ""


def _installation_notices(read: _InstallationPayload) -> list[Notice]:
    installation = read.installation.id
    match read.action:
        case "deleted":
            return [Removed((installation,))]
        case "removed":
            return [Removed((installation, repository.id)) for repository in read.repositories_removed]
        case "created" | "added":
            return [Installed(installation, read.repositories or read.repositories_added)]
    return []


def _pull_notices(read: _PullPayload) -> list[Notice]:
    if read.installation is None or read.action not in _FOLLOWED_ON_PULLS:
        return []
    issue_id = IssueId(read.installation.id, read.repository.id, read.pull_request.number)
    return [IssueChanged(issue_id, read.repository.full_name, is_pull=True)]


def _issue_notices(issue_id: IssueId, read: _IssuePayload) -> list[Notice]:
    if read.action in ("deleted", "transferred"):
        return [Removed((issue_id.installation, issue_id.repository, issue_id.number))]
    if read.action in ("labeled", "unlabeled") and not read.sender.is_bot:
        return [Relabelled(issue_id, read.repository.full_name)]
    if read.action not in _FOLLOWED:
        return []
    by_reporter = read.sender.login == read.issue.user.login
    engages = read.action in ("opened", "reopened") or (read.action == "edited" and by_reporter)
    return [IssueChanged(issue_id, read.repository.full_name, engages)]


def _comment_notices(issue_id: IssueId, read: _CommentPayload) -> list[Notice]:
    comment, issue = read.comment, read.issue
    if comment.user.is_bot:
        return [ReportPosted(issue_id, comment.id)] if comment.is_marked and read.action == "created" else []
    # An edited comment is no command: anyone with write access can edit it, under its author's name.
    command = read_command(comment, issue) if read.action == "created" else None
    is_pull = issue.pull_request is not None
    if command:
        return [IssueChanged(issue_id, read.repository.full_name, command=command, is_pull=is_pull)]
    is_follow_up = not is_pull and comment.user.login == issue.user.login
    return [IssueChanged(issue_id, read.repository.full_name)] if is_follow_up else []
