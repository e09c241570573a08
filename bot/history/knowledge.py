"""What a repository's history says about one issue."""

from pathlib import Path

from bot.history.folder import Folder
from classifiers.issue import Issue
from classifiers.learning.suggestions import Suggestions
from classifiers.reading import Reading


def suggest(home: Path, repo: str | None, issue: Issue, reading: Reading, precision: float = 0.9) -> Suggestions:
    if repo is None:
        return Suggestions(note="No repository was named, so labels come from signatures alone.")
    Folder.of(home, repo)
    return Suggestions(note=f"{repo} has no history yet, so labels come from signatures alone: run `triage train`.")
