"""The move from SQLite to PostgreSQL. It is one transaction, and the SQLite file is left in place."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from pydantic import SecretStr
from sqlalchemy import Connection, Engine, Table, func, insert, inspect, select
from sqlalchemy.exc import DBAPIError

from bot.database.engine import SQLITE_FILE, database_url, open_database, sole_use
from bot.database.locking import exclusive
from bot.database.tables import metadata
from classifiers.errors import TriageError

ROWS_AT_ONCE = 100


@dataclass(frozen=True)
class Moved:
    rows: dict[str, int]
    tasks: int


def copy_to_postgresql(home: Path, url: SecretStr | None) -> Moved:
    path = home / SQLITE_FILE
    if not database_url(home, url).startswith("postgresql"):
        raise TriageError("Set TRIAGE_DATABASE_URL to the postgresql:// URL of the new, empty database.")
    if not path.exists():
        raise TriageError(f"There is no database at {path}. Set TRIAGE_HOME as it is set for the server.")
    with ExitStack() as stack:
        stack.enter_context(sole_use(path, "Stop it first, or its next changes would be lost."))
        source = open_database(home)
        stack.callback(source.dispose)
        target = open_database(home, url)
        stack.callback(target.dispose)
        try:
            return _copy(source, target)
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise TriageError(f"The copy failed, and nothing was copied: {cause}") from None


def _copy(source: Engine, target: Engine) -> Moved:
    DBOS.migrate(target.url.render_as_string(hide_password=False))
    with source.connect() as reading, exclusive(target, "schema") as writing:
        if used := [table.name for table in metadata.sorted_tables if writing.execute(select(table).limit(1)).first()]:
            raise TriageError(f"The PostgreSQL database already has rows in {', '.join(used)}. Create an empty one.")
        rows = {table.name: _copy_table(table, reading, writing) for table in metadata.sorted_tables}
        return Moved(rows, _queue_unfinished_tasks(source, writing))


def _copy_table(table: Table, reading: Connection, writing: Connection) -> int:
    count = 0
    for rows in reading.execute(select(table)).mappings().partitions(ROWS_AT_ONCE):
        writing.execute(insert(table), [dict(row) for row in rows])
        count += len(rows)
    if (serial := table.autoincrement_column) is not None:
        # Rows that come with their ids do not advance the sequence.
        writing.execute(select(func.setval(func.pg_get_serial_sequence(table.name, serial.name), func.max(serial))))
    return count


def _queue_unfinished_tasks(source: Engine, writing: Connection) -> int:
    """DBOS lays its tables out differently in each database, so its work is queued afresh. Any task can be repeated."""
    if not inspect(source).has_table("workflow_status"):  # No server has ever run here.
        return 0
    old, new = (
        DBOSClient(system_database_engine=engine, serializer=DBOSPortableJSONSerializer(), lazy=True)
        for engine in (source, writing.engine)
    )
    unfinished = old.list_workflows(name="task", status=["ENQUEUED", "PENDING", "DELAYED"], load_output=False)
    for task in unfinished:
        if not (task.input and task.queue_name and task.queue_partition_key and task.app_version):
            raise TriageError(f"The task {task.name} cannot be moved. Let the server finish it, and copy again.")
        options: EnqueueOptions = {
            "workflow_name": task.name,
            "workflow_id": task.workflow_id,
            "queue_name": task.queue_name,
            "queue_partition_key": task.queue_partition_key,
            "app_version": task.app_version,
            "application_name": task.application_name,
        }
        new.enqueue_in_transaction(writing, options, *task.input["args"], **task.input["kwargs"])
    return len(unfinished)
