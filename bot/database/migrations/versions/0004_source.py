"""Pull requests, the default branch's newest commit, and how far a search has come."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("issues", sa.Column("is_pull", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("issues", sa.Column("new_commit", sa.Text))
    op.add_column("run_jobs", sa.Column("milestone", sa.Text))
    op.add_column("run_jobs", sa.Column("milestone_at", sa.Double))
