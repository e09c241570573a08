"""One command's issues and reports, in a temporary database, so that memory does not grow with the backlog."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from bot.backlog.groups import GROUPS
from bot.report import Group, Report
from bot.sources import SavedIssue
from classifiers.model import Model
from repro_runner.result import Result

_CACHE_KB = 256


class Entry(Model):
    position: int
    """In the listing, from 1."""
    saved: SavedIssue
    report: Report
    hardware: str | None = None
    """What the report is about and this machine lacks, as in "a GPU"."""
    fault: str | None = None
    """What went wrong on this machine. The report is then neither kept nor posted."""


@dataclass(frozen=True)
class Waiting:
    position: int
    saved: SavedIssue
    key: str | None
    """What its result is to be kept under."""


class Spool:
    """For one thread."""

    def __init__(self) -> None:
        # With no name, SQLite makes a file that vanishes with the process.
        self._db = sqlite3.connect("", isolation_level=None)
        self._db.executescript(f"""
            PRAGMA cache_size = -{_CACHE_KB};
            PRAGMA journal_mode = OFF;
            CREATE TABLE waiting (position INTEGER PRIMARY KEY, alone, environment, key, saved);
            CREATE INDEX by_turn ON waiting (alone, environment);
            CREATE TABLE undecided (position INTEGER PRIMARY KEY, saved, result);
            CREATE TABLE entries (position INTEGER PRIMARY KEY, "group", entry);
            CREATE INDEX by_group ON entries ("group");
        """)

    def queue(self, waiting: Waiting, environment: str, *, alone: bool) -> None:
        row = (waiting.position, alone, environment, waiting.key, waiting.saved.model_dump_json())
        self._db.execute("INSERT INTO waiting VALUES (?, ?, ?, ?, ?)", row)

    def waiting(self, *, alone: bool) -> Iterator[Waiting]:
        """Those with one environment come together."""
        query = "SELECT position, saved, key FROM waiting WHERE alone = ? ORDER BY environment, position"
        for position, saved, key in self._db.execute(query, [alone]):
            yield Waiting(position, SavedIssue.model_validate_json(saved), key)

    def set_aside(self, position: int, saved: SavedIssue, result: Result) -> None:
        row = (position, saved.model_dump_json(), result.model_dump_json())
        self._db.execute("INSERT INTO undecided VALUES (?, ?, ?)", row)

    def undecided(self) -> Iterator[tuple[int, SavedIssue, Result]]:
        for position, saved, result in self._db.execute("SELECT * FROM undecided ORDER BY position"):
            yield position, SavedIssue.model_validate_json(saved), Result.model_validate_json(result)

    def add(self, entry: Entry) -> None:
        """In place of any earlier one for its position."""
        row = (entry.position, entry.report.group, entry.model_dump_json())
        self._db.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", row)

    def entries(self, group: Group | None = None) -> Iterator[Entry]:
        """In the listing's order."""
        where, values = ('WHERE "group" = ?', [group]) if group else ("", [])
        for (entry,) in self._db.execute(f"SELECT entry FROM entries {where} ORDER BY position", values):
            yield Entry.model_validate_json(entry)

    def totals(self) -> dict[Group, int]:
        return dict.fromkeys(GROUPS, 0) | dict(self._db.execute('SELECT "group", count(*) FROM entries GROUP BY 1'))

    def close(self) -> None:
        self._db.close()
