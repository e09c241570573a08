"""Suggestions for every open issue of a repository."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.github.client import GitHub
from bot.history.folder import HistoryFolder
from bot.history.progress import CountedProgress
from bot.history.recall import recall
from classifiers.errors import TriageError
from classifiers.learning.suggestions import LearnedLabel, SimilarIssue
from classifiers.model import Model
from classifiers.reading import read_issue

_MOST_DUPLICATES = 3


class OpenIssue(Model):
    number: int
    title: str
    labels: tuple[LearnedLabel, ...]
    similar: tuple[SimilarIssue, ...]
    """Only the confident ones."""


def suggestions_for(
    home: Path, repo: str, github: GitHub, precision: float, progress: CountedProgress
) -> Iterator[OpenIssue]:
    """The open issues for which there is a label to add or a likely duplicate."""
    folder = HistoryFolder.of(home, repo)
    if not folder.is_trained:
        raise TriageError(f"{repo} has no history yet: run `triage train {repo}` first.")
    seen: set[int] = set()
    for remote in (remote for page in github.issue_pages(repo, "open") for remote in page):
        if remote.number in seen:  # It was updated while we were paging.
            continue
        seen.add(remote.number)
        progress("Reading open issues", len(seen), None)
        issue = remote.to_issue()
        found = recall(folder, issue, read_issue(issue), precision)
        similar = tuple(other for other in found.similar if other.confident)[:_MOST_DUPLICATES]
        if found.labels or similar:
            yield OpenIssue(number=remote.number, title=remote.title, labels=found.labels, similar=similar)


def chosen_labels(issues: Sequence[OpenIssue], answer: str) -> dict[int, list[str]]:
    """The labels for each issue, by a maintainer's answer. One that is only suggested needs its issue to be named."""
    numbers: set[int] = set()
    names: set[str] = set()
    offered = {label.name.casefold() for issue in issues for label in issue.labels}
    for part in filter(None, map(str.strip, answer.casefold().split(","))):
        if part in ("n", "no"):
            return {}
        if part in ("y", "yes"):
            names |= offered
        elif part in offered:
            names.add(part)
        elif re.fullmatch(r"(#?[0-9]{1,10}\b *)+", part):
            numbers.update(map(int, re.findall("[0-9]+", part)))
        else:
            raise TriageError(f"{part[:60]!r} is not y, n, a listed label or an issue's number.")
    if unknown := numbers - {issue.number for issue in issues}:
        raise TriageError(f"#{min(unknown)} has no label listed.")
    chosen: dict[int, list[str]] = {}
    for issue in issues:
        for label in issue.labels:
            if issue.number in numbers or (label.action == "apply" and label.name.casefold() in names):
                chosen.setdefault(issue.number, []).append(label.name)
    return chosen
