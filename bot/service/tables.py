"""The service's tables. A change here needs a new file in bot/database/migrations/versions/.

Every visit that is still to do stands in these, whatever becomes of DBOS's own tables.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Connection, Double, Index, Integer, Table, Text
from sqlalchemy.dialects import postgresql, sqlite

from bot.database.tables import metadata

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
    Column("waiting", Boolean, nullable=False),  # the last visit failed, and nothing has happened since
    Column("attempts", Integer, nullable=False),
    Column("announced_comment", BigInteger),  # our comment, as the webhook last told of it
    Column("updated_at", Double, nullable=False),
    Column("is_open", Boolean, nullable=False),
    Column("verdict", Text),
    Column("new_release", Text),  # the releases that the last look found newer than any that was run
    Column("memory", Text),  # a Memory as JSON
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
    Column("due_at", Double, nullable=False),
    Column("done_until", Double, nullable=False),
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
