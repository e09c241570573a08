"""An issue saved as JSON: from the REST API, a webhook payload, `gh issue view --json`, or a line of history."""

import json
from typing import Any

from pydantic import ValidationError

from classifiers.errors import TriageError
from classifiers.issue import YEARS, Issue, plausible
from classifiers.model import Model
from classifiers.projects.registry import is_package_name, normalise


class SavedIssue(Model):
    """An issue, and what its record says besides."""

    issue: Issue
    package: str | None = None
    address: str | None = None
    """Its URL or OWNER/REPO#NUMBER, unchecked."""
    is_event: bool = False
    is_open: bool = True
    """False for a pull request, too."""


def parse_json(text: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if error.lineno > 1 else f"column {error.colno}"
        raise TriageError(f"is not valid JSON: {error.msg} ({place})") from None
    except (RecursionError, ValueError):
        raise TriageError("is not valid JSON: it is nested too deeply, or holds a number that is too long") from None


def parse_record(record: object) -> SavedIssue:
    event = None
    if isinstance(record, dict) and isinstance(record.get("issue"), dict):
        event, record = record, record["issue"]
    if not isinstance(record, dict) or not record.keys() & {"title", "body"}:
        raise TriageError("is not an issue: expected an object with a `title` or a `body`")
    issue, package = _issue(record), record.get("package")
    address = record.get("html_url") or _name_in(event, issue) or record.get("url")
    return SavedIssue(
        issue=issue,
        # Other tools' exports may mean something else by this key.
        package=normalise(package) if isinstance(package, str) and is_package_name(package) else None,
        address=address if isinstance(address, str) and address.isascii() else None,
        is_event=event is not None,
        is_open=str(record.get("state")).strip().lower() not in ("closed", "merged") and not record.get("pull_request"),
    )


def _name_in(event: dict[str, Any] | None, issue: Issue) -> str | None:
    repository = event and event.get("repository")
    return f"{repository.get('full_name')}#{issue.number}" if isinstance(repository, dict) else None


def _issue(record: dict[str, Any]) -> Issue:
    labels = record.get("labels") or ()
    if isinstance(labels, list):
        labels = [label.get("name") if isinstance(label, dict) else label for label in labels]
    issue_type = record.get("type") or record.get("issueType")
    fields = {
        "title": _text(record.get("title")),
        "body": _text(record.get("body")),
        "follow_ups": _follow_ups(record),
        "number": record.get("number"),
        "created_at": record.get("created_at") or record.get("createdAt") or None,
        "labels": labels,
        # Other tools' exports mean something else by a plain `type`.
        "type": issue_type.get("name") if isinstance(issue_type, dict) else None,
    }
    try:
        issue = Issue.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise TriageError(f"has a bad `{problem['loc'][0]}`: {problem['msg']}") from None
    created_at = plausible(issue.created_at)
    if issue.created_at and not created_at:
        advice = f"write a date from {YEARS[0]} to {YEARS[-1]} as 2026-01-31, or leave it out"
        raise TriageError(f"has a bad `created_at`, {fields['created_at']!r:.40}: {advice}")
    return issue.but(created_at=created_at, labels=tuple(map(str.strip, issue.labels)))


def _text(value: object) -> object:
    # JSON can hold half of a surrogate pair, which could never be printed.
    return value.encode(errors="replace").decode() if isinstance(value, str) else "" if value is None else value


def _login(post: dict[str, Any]) -> object:
    author = post.get("user") or post.get("author")
    return author.get("login") if isinstance(author, dict) else author


def _follow_ups(record: dict[str, Any]) -> list[object]:
    comments, reporter = record.get("comments"), _login(record)
    if not reporter or not isinstance(comments, list):  # the REST API gives only their count
        return []
    return [_text(post.get("body")) for post in comments if isinstance(post, dict) and _login(post) == reporter]
