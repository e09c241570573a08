"""Issues from files and standard input."""

from bot.sources.files import read_history, read_issues, read_saved
from bot.sources.records import SavedIssue

__all__ = ["SavedIssue", "read_history", "read_issues", "read_saved"]
