"""The only module that changes an issue or a pull request."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import assert_never
from urllib.parse import quote

from bot.github.client import GitHub, issue_path, repo_path
from bot.github.errors import FinalError, NotFoundError, TransientError
from bot.github.models import CHECK_NAME, Comment
from bot.github.plan import (
    MAX_COMMENT_CHARACTERS,
    AddLabels,
    Check,
    DeleteComment,
    EditCheck,
    EditComment,
    EnsureLabel,
    PostCheck,
    PostComment,
    React,
    RemoveLabel,
    Write,
)
from bot.github.reference import IssueRef
from bot.github.transport import parse

log = logging.getLogger(__name__)

_MAX_DESCRIPTION_CHARACTERS = 100


@dataclass(frozen=True, slots=True)
class Writer:
    github: GitHub
    ref: IssueRef
    dry_run: bool = False

    def apply(self, writes: Iterable[Write]) -> Comment | None:
        """Carries out the writes in order, and returns the comment that was posted or edited, if any."""
        comment = None
        for write in writes:
            event = "would write" if self.dry_run else "writing"
            log.info(event, extra={"issue": str(self.ref), "write": type(write).__name__})
            if not self.dry_run:
                comment = self._carry_out(write) or comment
        return comment

    def _carry_out(self, write: Write) -> Comment | None:
        request = self.github.transport.request
        issue, comments = issue_path(self.ref), f"{repo_path(self.ref.repo)}/issues/comments"
        match write:
            case PostComment(body):
                return parse(Comment, request("POST", f"{issue}/comments", {"body": body}))
            case EditComment(comment_id, body):
                return self._edit(f"{comments}/{comment_id}", body)
            case DeleteComment(comment_id):
                with _tolerating(404):
                    request("DELETE", f"{comments}/{comment_id}")
            case React(comment_id, content):
                # The comment may be gone, or its author may have blocked us. Neither must hold up the answer.
                with _tolerating(403, 404, 410):
                    request("POST", f"{comments}/{comment_id}/reactions", {"content": content})
            case EnsureLabel():
                self._ensure(write)
            case AddLabels(names):
                request("POST", f"{issue}/labels", {"labels": list(names)})
            case RemoveLabel(name):
                with _tolerating(404):
                    request("DELETE", f"{issue}/labels/{quote(name, safe='')}")
            case PostCheck(commit, check):
                request("POST", f"{repo_path(self.ref.repo)}/check-runs", {"head_sha": commit, **_fields_of(check)})
            case EditCheck(check_id, check):
                request("PATCH", f"{repo_path(self.ref.repo)}/check-runs/{check_id}", _fields_of(check))
            case _:
                assert_never(write)
        return None

    def _edit(self, path: str, body: str) -> Comment:
        try:
            return parse(Comment, self.github.transport.request("PATCH", path, {"body": body}))
        except NotFoundError:
            raise TransientError(f"The comment on {self.ref} was deleted while we edited it. Try again.") from None

    def _ensure(self, label: EnsureLabel) -> None:
        if self.github.has_label(self.ref.repo, label.name):
            return
        fields = {
            "name": label.name,
            "color": label.colour.removeprefix("#"),
            "description": label.description[:_MAX_DESCRIPTION_CHARACTERS],
        }
        with _tolerating(422):  # It was created in the meantime, for another issue.
            self.github.transport.request("POST", f"{repo_path(self.ref.repo)}/labels", fields)


def _fields_of(check: Check) -> dict[str, object]:
    # A summary's limit is in bytes.
    summary = check.summary.encode()[:MAX_COMMENT_CHARACTERS].decode(errors="ignore")
    progress = (
        {"status": "completed", "conclusion": check.conclusion} if check.conclusion else {"status": "in_progress"}
    )
    return {"name": CHECK_NAME, "output": {"title": check.title, "summary": summary}, **progress}


@contextmanager
def _tolerating(*statuses: int) -> Iterator[None]:
    try:
        yield
    except FinalError as error:
        if error.status not in statuses:
            raise
