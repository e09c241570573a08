"""Every table of ours. A change here needs a new file in migrations/versions/.

Times are seconds since the epoch, which both databases store and compare alike. `subject` is an issue's key.
Every visit that is still to do stands in these tables, whatever becomes of DBOS's own.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
)
from sqlalchemy.dialects import postgresql, sqlite

metadata = MetaData()

runner_tokens = Table(
    "runner_tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("token_hash", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
)

# A machine that has asked for work. `name` is its token's, which several hosts may share.
runners = Table(
    "runners",
    metadata,
    Column("name", Text, primary_key=True),
    Column("host", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("gpus", JSON, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("features", JSON),  # null for a runner last seen by the first release
    Column("fault", Text),  # why it handed a job back, until it next gives a result
)

run_jobs = Table(
    "run_jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("subject", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("task", Text, nullable=False),
    Column("need", Text, nullable=False),  # See fleet.need_of
    Column("priority", Integer, nullable=False),  # the lowest goes first
    Column("state", Text, nullable=False),  # queued, running, done, abandoned or cancelled
    Column("stranded", Boolean, nullable=False),  # queued, and no runner that is online would take it
    Column("attempts", Integer, nullable=False),
    Column("runner_name", Text),
    Column("runner_host", Text),
    Column("lease_hash", Text),
    Column("lease_until", Double),
    Column("step", Text),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("verdict", Text),
    Column("job", Text),  # a Job as JSON, until its logs expire
    Column("result", Text),  # a Result as JSON
    Column("milestone", Text),  # the one that the comment shows
    Column("milestone_at", Double),
    Column("owner", Text, nullable=False, server_default=""),  # whose turn it takes: the installation
    Column("faults", Integer, nullable=False, server_default="0"),  # how often a runner's machine failed it
    Column("ready_at", Double, nullable=False, server_default="0"),  # it is not offered before
    Index("run_jobs_by_subject", "subject", "digest"),
    Index("run_jobs_by_state", "state", "priority", "id"),
    Index("run_jobs_by_lease", "lease_hash"),
    Index("run_jobs_by_age", "finished_at"),
    # Otherwise SQLite reuses the ids of deleted rows, and an old link would show another issue's log.
    sqlite_autoincrement=True,
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("guid", Text, nullable=False),
    Column("received_at", Double, nullable=False),
    Index("deliveries_by_guid", "guid"),
    Index("deliveries_by_age", "received_at"),
)

installations = Table(
    "installations",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("paused_until", Double, nullable=False),  # by a rate limit
    Column("next_write_at", Double, nullable=False),
)

# Each write to GitHub of the last hour.
writes = Table(
    "writes",
    metadata,
    Column("installation", BigInteger, nullable=False),
    Column("written_at", Double, nullable=False),
    Index("writes_by_installation", "installation", "written_at"),
)

repositories = Table(
    "repositories",
    metadata,
    Column("installation", BigInteger, primary_key=True, autoincrement=False),
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("train_at", Double, nullable=False),
    Column("trained_as", Text),  # the name that its history is kept under
)

issues = Table(
    "issues",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("installation", BigInteger, nullable=False),
    Column("repository", BigInteger, nullable=False),
    Column("number", BigInteger, nullable=False),
    Column("engaged", Boolean, nullable=False),  # false while all that brought us here is a command not yet allowed
    Column("prompts", Integer, nullable=False),  # counts up, so that a visit knows whether more came in meanwhile
    Column("due_at", Double),  # null when the issue is up to date, else when to send for another visit
    Column("waiting", Boolean, nullable=False),  # no visit has been sent for: it is not due yet, or waits its turn
    Column("attempts", Integer, nullable=False),
    Column("announced_comment", BigInteger),  # our comment, as the webhook last told of it
    Column("updated_at", Double, nullable=False),
    Column("is_open", Boolean, nullable=False),
    Column("verdict", Text),
    Column("new_release", Text),  # the releases that the last look found newer than any that was run
    Column("memory", Text),  # an IssueState as JSON
    Column("is_pull", Boolean, nullable=False, server_default=false()),  # a pull request that was given a command
    Column("new_commit", Text),  # the default branch, where the last look found that it had moved
    Index("issues_by_due", "due_at"),
    Index("issues_by_age", "updated_at"),
    Index("issues_by_repository", "installation", "repository"),
)

commands = Table(
    "commands",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("comment_id", BigInteger, primary_key=True, autoincrement=False),
    Column("command", Text, nullable=False),  # a Command as JSON
    Column("reaction", Text),  # set once the command is decided
    Column("acknowledged", Boolean, nullable=False),
    Column("received_at", Double, nullable=False),
)

# Runs started for authors without write access.
quota_uses = Table(
    "quota_uses",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("script_seen_at", Double, primary_key=True),
    Column("installation", BigInteger, nullable=False),
    Column("repository", BigInteger, nullable=False),
    Column("author", Text, nullable=False),
    Column("used_at", Double, nullable=False),
)

failures = Table(
    "failures",
    metadata,
    Column("subject", Text, primary_key=True),  # an issue's, a repository's, or a chore's name
    Column("name", Text, nullable=False),
    Column("error", Text, nullable=False),
    Column("failed_at", Double, nullable=False),
)

model_questions = Table(
    "model_questions",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("key", Text, nullable=False),  # tells it from the issue's earlier questions
    Column("name", Text, nullable=False),
    Column("messages", Text, nullable=False),  # as JSON
    Column("asked_at", Double, nullable=False),
    Column("answer", Text),  # a Draft as JSON
    Column("faults", Integer, nullable=False),
    Column("retry_at", Double),  # set after a fault, until a visit asks again
)

model_spending = Table(
    "model_spending",
    metadata,
    Column("day", Text, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
)

servers = Table(
    "servers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen_at", Double, nullable=False),
)

chores = Table(
    "chores",
    metadata,
    Column("name", Text, primary_key=True),
    Column("due_at", Double, nullable=False),  # read only by the first release
    Column("done_until", Double, nullable=False),
)

ISSUES_WITH_NAMES = issues.join(
    repositories, (repositories.c.installation == issues.c.installation) & (repositories.c.id == issues.c.repository)
)


def insert_new(connection: Connection, table: Table, **values: Any) -> bool:
    """Inserts the row unless its key is taken, and says whether it did."""
    statement = _insert(connection, table).on_conflict_do_nothing().returning(*table.primary_key)
    return connection.execute(statement, values).first() is not None


def upsert(connection: Connection, table: Table, values: dict[str, Any], changes: dict[str, Any]) -> None:
    """Inserts `values`, or makes `changes` to the row that has their key."""
    key = list(table.primary_key)
    connection.execute(
        _insert(connection, table).values(values).on_conflict_do_update(index_elements=key, set_=changes)
    )


def _insert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
