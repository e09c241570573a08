"""Issues from files and standard input."""

from bot.sources.files import read_issue_lines, read_issues

__all__ = ["read_issue_lines", "read_issues"]
