"""Mends a damaged file of issues. It holds corrections and imported issues, which no fetch can bring back."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bot.history.folder import DamagedError, HistoryFolder
from bot.history.store import KEPT_TABLES, new_store, open_store


def repair_store(folder: HistoryFolder) -> str | None:
    """Says what was done, if anything was wrong. The caller holds the folder's lock."""
    if not folder.issues.exists():
        return None
    with suppress(DamagedError), open_store(folder) as store:
        store.check()
        return None
    kept = folder.path / f"issues-damaged-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.sqlite"
    with new_store(folder) as store:
        saved = {table: store.restore(table, _readable(folder.issues, table)) for table in KEPT_TABLES}
        store.set_note("fetched until", None)
        shutil.copy(folder.issues, kept)
    return (
        f"The history was damaged. {saved['issues']:,} issues and {saved['marks']:,} records of labels were saved "
        f"from it, and the file is kept as {kept}. Issues that came from `--from` may need importing again."
    )


def _readable(path: Path, table: str) -> Iterator[tuple[Any, ...]]:
    """From each end as far as the damage. A row can come twice."""
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError), closing(sqlite3.connect(path)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            # Otherwise SQLite reads nothing of a file that was cut short.
            connection.execute("PRAGMA writable_schema = ON")
            yield from connection.execute(f"SELECT * FROM {table} ORDER BY rowid {order}")
