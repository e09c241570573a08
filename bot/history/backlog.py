"""Suggestions for every open issue of a repository."""

from collections.abc import Iterator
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


class BacklogIssue(Model):
    number: int
    title: str
    labels: tuple[LearnedLabel, ...]
    similar: tuple[SimilarIssue, ...]
    """Only the confident ones."""


def backlog(
    home: Path, repo: str, github: GitHub, precision: float, progress: CountedProgress
) -> Iterator[BacklogIssue]:
    """The open issues for which there is a label to add or a likely duplicate."""
    folder = HistoryFolder.of(home, repo)
    if not folder.index.exists():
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
            yield BacklogIssue(number=remote.number, title=remote.title, labels=found.labels, similar=similar)
