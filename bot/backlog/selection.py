"""Which issues to go through, and which of them to write to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.backlog.groups import GROUPS
from bot.report import Report
from classifiers.errors import TriageError
from classifiers.issue import Issue


@dataclass(frozen=True)
class Filter:
    labels: Sequence[str] = ()
    without_labels: Sequence[str] = ()
    older_than: int | None = None
    """In days since it was opened. An issue with no date has no age, and is left out."""
    newer_than: int | None = None
    limit: int | None = None

    def admits(self, issue: Issue) -> bool:
        has = {label.casefold() for label in issue.labels}
        if not has.issuperset(map(str.casefold, self.labels)) or has & set(map(str.casefold, self.without_labels)):
            return False
        if self.older_than is None and self.newer_than is None:
            return True
        if not issue.created_at:
            return False
        days = (datetime.now(UTC) - issue.created_at).days
        return days >= (self.older_than or 0) and (self.newer_than is None or days < self.newer_than)


@dataclass(frozen=True)
class Choice:
    """What `--post` names."""

    groups: frozenset[str]
    numbers: frozenset[int]

    @classmethod
    def read(cls, values: Sequence[str]) -> "Choice":
        words = set(re.findall(r"[^,\s]+", " ".join(values)))
        numbers = {word for word in words if re.fullmatch(r"#?[0-9]{1,10}", word)}
        if (unknown := words - numbers - GROUPS.keys()) or not words:
            wrong = min(unknown, default="")[:60]
            raise TriageError(f"--post takes issue numbers or groups ({', '.join(GROUPS)}), not {wrong!r}")
        return cls(frozenset(words - numbers), frozenset(int(word.lstrip("#")) for word in numbers))

    def covers(self, report: Report) -> bool:
        return report.group in self.groups or report.number in self.numbers
