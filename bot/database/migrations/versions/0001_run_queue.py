"""The run queue, its runners and their tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runner_tokens",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("token_hash", sa.Text, nullable=False, unique=True),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "runners",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("host", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("gpus", sa.JSON, nullable=False),
        sa.Column("seen_at", sa.Double, nullable=False),
    )
    op.create_table(
        "run_jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("need", sa.Text, nullable=False),
        sa.Column("priority", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("stranded", sa.Boolean, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("runner_name", sa.Text),
        sa.Column("runner_host", sa.Text),
        sa.Column("lease_hash", sa.Text),
        sa.Column("lease_until", sa.Double),
        sa.Column("step", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.Column("verdict", sa.Text),
        sa.Column("job", sa.Text),
        sa.Column("result", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("run_jobs_by_subject", "run_jobs", ["subject", "digest"])
    op.create_index("run_jobs_by_state", "run_jobs", ["state", "priority", "id"])
    op.create_index("run_jobs_by_lease", "run_jobs", ["lease_hash"])
    op.create_index("run_jobs_by_age", "run_jobs", ["finished_at"])
