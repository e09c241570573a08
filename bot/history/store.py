"""One repository's issues, in a SQLite file of its own. Transactions are short, so a webhook never waits long."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from bot.history.folder import DamagedError, HistoryFolder, NewerFormatError, UnusableError
from classifiers.issue import Issue, plausible
from repro_runner.atomic import replacing

FORMAT = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE issues (
    key INTEGER PRIMARY KEY, created REAL, updated REAL, state TEXT, labels TEXT, title TEXT, body TEXT
);
CREATE TABLE marks (key INTEGER, label TEXT COLLATE NOCASE, mark TEXT, PRIMARY KEY (key, label));
CREATE TABLE fixes (key INTEGER PRIMARY KEY, release TEXT);
CREATE TABLE recent (revision INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER UNIQUE, created REAL, bag BLOB);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# Webhooks come out of order, so an older view of an issue never replaces a newer one.
_PUT = """
INSERT INTO issues VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET
    created = coalesce(excluded.created, created), updated = coalesce(excluded.updated, updated),
    state = coalesce(excluded.state, state), labels = excluded.labels, title = excluded.title, body = excluded.body
WHERE coalesce(excluded.updated >= updated, 1)
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_WAIT_SECONDS = 30
_LONGEST_BODY = 65_536

State = Literal["open", "closed"]
Mark = Literal["applied", "removed"]
"""A label that we put on an issue, or that a person took off it."""


@dataclass(frozen=True, slots=True)
class PastIssue:
    issue: Issue
    state: State | None = None
    updated_at: datetime | None = None

    @property
    def key(self) -> int:
        """The issue's number. One without a number gets a negative key, which is the same on every import."""
        if self.issue.number is not None:
            return self.issue.number
        title, body = (zlib.crc32(text.encode(errors="replace")) for text in (self.issue.title, self.issue.body))
        return -1 - (title << 30 ^ body)


def seconds(moment: datetime | None) -> float | None:
    return None if moment is None else moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class HistoryStore:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def put(self, records: Iterable[PastIssue]) -> None:
        with self._db:
            self._db.executemany(_PUT, map(_row, records))

    def put_recent(self, record: PastIssue, bag: bytes) -> None:
        """Stores the issue, and makes it findable as a duplicate until the index is next built."""
        with self._db:
            if self._db.execute(_PUT, _row(record)).rowcount:
                entry = record.key, seconds(record.issue.created_at), bag
                self._db.execute("INSERT OR REPLACE INTO recent (key, created, bag) VALUES (?, ?, ?)", entry)

    def remove(self, key: int) -> None:
        with self._db:
            for table in ("issues", "marks", "fixes", "recent"):
                self._db.execute(f"DELETE FROM {table} WHERE key = ?", (key,))

    def get(self, key: int) -> PastIssue | None:
        row = self._db.execute("SELECT * FROM issues WHERE key = ?", (key,)).fetchone()
        with _decoding():
            return None if row is None else _record(*row)

    def newest_first(self) -> list[int]:
        """Every key."""
        return [key for (key,) in self._db.execute("SELECT key FROM issues ORDER BY created DESC, key DESC")]

    def mark(self, key: int, labels: Iterable[str], mark: Mark) -> None:
        with self._db:
            rows = [(key, label, mark) for label in labels]
            # A person's word replaces ours, and ours never theirs.
            conflict = "REPLACE" if mark == "removed" else "IGNORE"
            self._db.executemany(f"INSERT OR {conflict} INTO marks VALUES (?, ?, ?)", rows)

    def marked(self, key: int | None, mark: Mark) -> set[str]:
        rows = self._db.execute("SELECT label FROM marks WHERE key = ? AND mark = ?", (key, mark))
        return {label for (label,) in rows}

    def set_fix(self, key: int, release: str | None) -> None:
        with self._db:
            self._db.execute("INSERT OR REPLACE INTO fixes VALUES (?, ?)", (key, release))

    def standing(self, keys: Sequence[int]) -> dict[int, tuple[State | None, str | None]]:
        """The state and the fixing release of those issues that still exist."""
        query = "SELECT key, state, release FROM issues LEFT JOIN fixes USING (key) WHERE key IN ({})"
        rows = self._db.execute(query.format(", ".join("?" * len(keys))), keys)
        return {key: (state, release) for key, state, release in rows}

    def revision(self) -> int:
        """Grows with every `put_recent`."""
        return int(self._db.execute("SELECT coalesce(max(revision), 0) FROM recent").fetchone()[0])

    def recent(self) -> list[tuple[int, float | None, bytes]]:
        return self._db.execute("SELECT key, created, bag FROM recent").fetchall()

    def drop_recent(self, through_revision: int) -> None:
        with self._db:
            self._db.execute("DELETE FROM recent WHERE revision <= ?", (through_revision,))

    def check(self) -> None:
        """Reads all that is stored, so that any damage shows now."""
        if self._db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it failed its integrity check")
        for table, decode in KEPT_TABLES.items():
            for row in self._db.execute(f"SELECT * FROM {table}"):
                with _decoding():
                    decode(*row)

    def restore(self, table: str, rows: Iterable[tuple[Any, ...]]) -> int:
        """Takes those rows of a damaged file's table that make sense, and counts what it then holds."""
        with self._db:
            for row in rows:
                with suppress(sqlite3.IntegrityError, TypeError, ValueError):
                    KEPT_TABLES[table](*row)
                    self._db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        return int(self._db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    def note(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        with _decoding():
            return None if row is None else json.loads(row[0])

    def set_note(self, name: str, value: Any) -> None:
        with self._db:
            self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))


def create_store(folder: HistoryFolder) -> None:
    """Makes the file unless it is there. It appears whole. The caller holds the folder's lock."""
    if folder.issues.exists():
        return
    # A private repository's issues are kept here.
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with new_store(folder):
        pass


@contextmanager
def new_store(folder: HistoryFolder) -> Iterator[HistoryStore]:
    """An empty one, which takes the place of the folder's if the block ends well."""
    with replacing(folder.issues) as draft, closing(sqlite3.connect(draft)) as connection:
        connection.executescript(_SCHEMA)
        yield HistoryStore(connection)


@contextmanager
def open_store(folder: HistoryFolder) -> Iterator[HistoryStore]:
    """For one thread. It never creates the file, so a late webhook cannot bring a forgotten repository back."""
    address = f"{folder.issues.absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, _WAIT_SECONDS, isolation_level="IMMEDIATE", uri=True)) as connection:
            if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise NewerFormatError(folder.issues)
            yield HistoryStore(connection)
    except sqlite3.DatabaseError as error:
        if not folder.issues.exists():
            raise DamagedError(folder.issues, "is missing") from None
        # An error with no code is Python's own, such as for text that is not UTF-8.
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE:
            raise DamagedError(folder.issues, "is damaged") from None
        raise UnusableError(f"{folder.issues} cannot be used: {error}.") from None
    except UnicodeDecodeError:  # SQLite's message quotes a damaged schema.
        raise DamagedError(folder.issues, "is damaged") from None


@contextmanager
def _decoding() -> Iterator[None]:
    """SQLite has no checksums, so damage within a value shows only when we read it."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("it holds a value that cannot be read") from error


def _row(record: PastIssue) -> tuple[object, ...]:
    issue = record.issue
    title, body = (text[:_LONGEST_BODY].encode(errors="replace").decode() for text in (issue.title, issue.body))
    times = seconds(issue.created_at), seconds(record.updated_at)
    return record.key, *times, record.state, json.dumps(issue.labels), title, body


def _moment(at: float | None) -> datetime | None:
    """An earlier release stored any date that it was given."""
    try:
        return None if at is None else plausible(datetime.fromtimestamp(at, UTC))
    except (OverflowError, OSError, ValueError):
        return None


def _record(
    key: int, created: float | None, updated: float | None, state: State | None, labels: str, title: str, body: str
) -> PastIssue:
    created_at, updated_at = map(_moment, (created, updated))
    number = key if key >= 0 else None
    issue = Issue(title=title, body=body, number=number, created_at=created_at, labels=json.loads(labels))
    return PastIssue(issue, state, updated_at)


# The tables that a training cannot make again, each with a function that fails on a damaged row.
KEPT_TABLES: dict[str, Callable[..., object]] = {
    "issues": _record,
    "marks": lambda key, label, mark: str.casefold(label),
    "fixes": lambda key, release: release is None or str.strip(release),
    "notes": lambda name, value: json.loads(value),
}
