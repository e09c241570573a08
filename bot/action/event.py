"""The event that started the workflow. It names the only issue that may be touched."""

import os
from pathlib import Path

from pydantic import ValidationError

from bot.github.models import GHOST, Comment, Person, RemoteIssue, Repository
from bot.github.reference import IssueRef
from classifiers.errors import TriageError
from classifiers.model import Model


class Event(Model):
    action: str
    issue: RemoteIssue
    repository: Repository
    sender: Person = GHOST
    comment: Comment | None = None

    @property
    def ref(self) -> IssueRef:
        return IssueRef(self.repository.full_name, self.issue.number)

    @property
    def is_pull(self) -> bool:
        return self.issue.pull_request is not None

    @property
    def new_comment(self) -> Comment | None:
        return self.comment if self.action == "created" else None

    @property
    def engages(self) -> bool:
        """An issue that we had nothing to say of looks like one that we never saw, so its reporter's comment counts."""
        reporter = self.issue.user.login
        if self.comment:
            return self.comment.user.login == reporter
        return self.action in ("opened", "reopened") or (self.action == "edited" and self.sender.login == reporter)


def read_event() -> Event:
    name, path = os.environ.get("GITHUB_EVENT_NAME"), os.environ.get("GITHUB_EVENT_PATH")
    if not name or not path:
        raise TriageError("GITHUB_EVENT_NAME and GITHUB_EVENT_PATH must be set, as they are in a workflow.")
    if name not in ("issues", "issue_comment"):
        raise TriageError(f"The Action answers the events `issues` and `issue_comment`, not {name[:40]!r}.")
    try:
        return Event.model_validate_json(Path(path).read_bytes())
    except OSError as error:
        raise TriageError(f"GITHUB_EVENT_PATH: {path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}: " for part in problem["loc"])
        raise TriageError(f"GITHUB_EVENT_PATH: {path} is not an issue's event: {where}{problem['msg']}.") from None
