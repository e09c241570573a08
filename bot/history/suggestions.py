"""Asks a repository's history about one issue. Without a history, NumPy is never imported."""

from pathlib import Path

from bot.history.folder import HistoryFolder, UnusableError
from classifiers.issue import Issue
from classifiers.learning.suggestions import Suggestions
from classifiers.reading import Reading


def suggest(home: Path, repo: str, issue: Issue, reading: Reading, precision: float = 0.9) -> Suggestions:
    """Safe to call from many threads. A history that cannot be used gives a note, and never stops a report."""
    folder = HistoryFolder.of(home, repo)
    if not folder.is_trained:
        return Suggestions(note=f"{repo} has no history yet, so labels come from signatures alone: run `triage train`.")
    from bot.history.recall import recall

    try:
        return recall(folder, issue, reading, precision)
    except UnusableError as error:
        return Suggestions(note=str(error), is_damaged=True)
