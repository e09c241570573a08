"""The tables of the run queue. A change here needs a new file in migrations/versions/.

Times are seconds since the epoch, which both databases store and compare alike.
"""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, MetaData, Table, Text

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
)

run_jobs = Table(
    "run_jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("subject", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("task", Text, nullable=False),
    Column("need", Text, nullable=False),  # any, prefers-gpu or gpu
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
    Index("run_jobs_by_subject", "subject", "digest"),
    Index("run_jobs_by_state", "state", "priority", "id"),
    Index("run_jobs_by_lease", "lease_hash"),
    Index("run_jobs_by_age", "finished_at"),
    # Otherwise SQLite reuses the ids of deleted rows, and an old link would show another issue's log.
    sqlite_autoincrement=True,
)
