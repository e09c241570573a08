"""Counts the day's tokens. They are counted before they are spent, so that a crash cannot lose any."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from repro_runner.environments.records import read_record, write_record
from repro_runner.locks import Lock


class Ledger(Protocol):
    def add(self, day: str, tokens: int, limit: int | None = None) -> bool:
        """False, with nothing added, where that would pass the limit."""


@dataclass(frozen=True)
class FileLedger:
    """Shared by the commands that have one home."""

    path: Path

    def add(self, day: str, tokens: int, limit: int | None = None) -> bool:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with Lock(self.path.with_suffix(".lock")):
            days = {known: spent for known, spent in (read_record(self.path) or {}).items() if known >= day}
            total = days.get(day, 0) + tokens
            if limit is not None and total > limit:
                return False
            write_record(self.path, days | {day: max(total, 0)})
        return True
