"""Opens the database. DBOS keeps its own tables in the same one, so that one transaction can cover both."""

import sqlite3
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import SecretStr
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from bot.database.locking import BUSY_SECONDS, give_way
from bot.database.schema import migrate
from classifiers.errors import TriageError

SQLITE_FILE = "triage.sqlite"


def database_url(home: Path, url: SecretStr | str | None = None) -> str:
    """The URL in full, with its driver and its password: for DBOS, never for a log."""
    return _parse(home, url).render_as_string(hide_password=False)


def open_database(home: Path, url: SecretStr | str | None = None) -> Engine:
    """The database at this release's schema: the one at `url`, or else a SQLite file under `home`."""
    parsed = _parse(home, url)
    try:
        engine = _open_sqlite(parsed) if parsed.drivername == "sqlite" else _open_postgresql(parsed)
        try:
            migrate(engine)
        except BaseException:
            engine.dispose()
            raise
    except (DBAPIError, OSError) as error:
        cause = str(error.orig if isinstance(error, DBAPIError) else error).strip().partition("\n")[0]
        raise TriageError(f"Cannot open the database {parsed.set(query={})}: {cause}") from None
    return engine


def sole_use(path: Path | str, advice: str) -> AbstractContextManager[object]:
    """Locks a SQLite file against any other server."""
    try:
        return FileLock(f"{path}.server").acquire(timeout=0)
    except Timeout:
        raise TriageError(f"Another server is using {path}. {advice}") from None


def _parse(home: Path, url: SecretStr | str | None) -> URL:
    text = url.get_secret_value() if isinstance(url, SecretStr) else url
    if not text:
        return URL.create("sqlite", database=str(home.absolute() / SQLITE_FILE))
    try:
        parsed = make_url(text)
    except (ArgumentError, ValueError):
        raise TriageError("The database URL is malformed. Write postgresql://USER:PASSWORD@HOST/NAME.") from None
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed.set(drivername="sqlite")
    raise TriageError("The database URL must start with postgresql://, or with sqlite:/// and a file's path.")


def _open_postgresql(url: URL) -> Engine:
    patience = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
    return create_engine(url, pool_pre_ping=True, hide_parameters=True, connect_args=patience)


def _open_sqlite(url: URL) -> Engine:
    path = Path(str(url.database))
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = create_engine(
        url, hide_parameters=True, connect_args={"timeout": BUSY_SECONDS, "isolation_level": "IMMEDIATE"}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        # A power cut may then undo the last steps of a job, which are simply done again. Deliveries use `urgent`.
        connection.execute("PRAGMA synchronous = NORMAL")

    event.listen(engine, "begin", give_way)

    # Changing the journal mode fails at once, with no wait, while another process does the same.
    with FileLock(path.with_name(path.name + ".opening")):
        if not path.exists():
            path.touch(mode=0o600)  # It will hold the text of private issues.
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")  # Readers then never wait for the writer.
    return engine
