"""Which of an issue's labels are a person's judgement of it, and so worth learning."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from bot.history.store import HistoryStore, PastIssue
from bot.policy.labels import PREFIX

# How an issue ended is not for a bot to guess in public, however well it could.
_OUTCOME = re.compile(r"(?:^|[:/]|- |\*)\s?(?:duplicate|invalid|spam|stale|won.?t.?fix)$")


@dataclass(frozen=True, slots=True)
class TrainingLabels:
    labels: frozenset[str]
    corrections: frozenset[str]
    unconfirmed: frozenset[str]


class LearnableLabels:
    """The labels of one repository that may be learned."""

    def __init__(self, store: HistoryStore, ours: Collection[str]) -> None:
        self._store = store
        self.from_forms: tuple[str, ...] = tuple(store.note("form labels") or ())
        self._excluded = {name.casefold() for name in (*ours, *self.from_forms)}
        existing = store.note("labels")
        self._closed_list = existing is not None
        self._spellings: dict[str, str] = {name.casefold(): name for name in existing or ()}

    def allows(self, name: str) -> bool:
        folded = name.casefold()
        if self._closed_list and folded not in self._spellings:
            return False
        return bool(folded.strip()) and not (
            folded in self._excluded or folded.startswith(PREFIX) or _OUTCOME.search(folded)
        )

    def training_labels(self, key: int, record: PastIssue) -> TrainingLabels | None:
        """None for an open issue that nobody has labelled yet: its lack of labels means nothing."""
        present = self._spelled(record.issue.labels)
        applied = self._spelled(self._store.marked(key, "applied"))
        removed = self._spelled(self._store.marked(key, "removed"))
        # A label that was taken off and is there again was put back by a person: we never do that.
        taught = TrainingLabels(labels=present - applied, corrections=removed - present, unconfirmed=present & applied)
        return taught if taught.labels or taught.corrections or record.state != "open" else None

    def _spelled(self, names: Collection[str]) -> frozenset[str]:
        return frozenset(self._spellings.setdefault(name.casefold(), name) for name in names if self.allows(name))
