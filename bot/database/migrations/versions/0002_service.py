"""The service: issues, commands, deliveries and upkeep."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "deliveries",
        sa.Column("fingerprint", sa.Text, primary_key=True),
        sa.Column("guid", sa.Text, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
    )
    op.create_index("deliveries_by_guid", "deliveries", ["guid"])
    op.create_index("deliveries_by_age", "deliveries", ["received_at"])
    op.create_table(
        "installations",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("paused_until", sa.Double, nullable=False),
        sa.Column("next_write_at", sa.Double, nullable=False),
    )
    op.create_table(
        "repositories",
        sa.Column("installation", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("train_at", sa.Double, nullable=False),
        sa.Column("trained_as", sa.Text),
    )
    op.create_table(
        "issues",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("installation", sa.BigInteger, nullable=False),
        sa.Column("repository", sa.BigInteger, nullable=False),
        sa.Column("number", sa.BigInteger, nullable=False),
        sa.Column("engaged", sa.Boolean, nullable=False),
        sa.Column("prompts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double),
        sa.Column("waiting", sa.Boolean, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("announced_comment", sa.BigInteger),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("is_open", sa.Boolean, nullable=False),
        sa.Column("verdict", sa.Text),
        sa.Column("new_release", sa.Text),
        sa.Column("memory", sa.Text),
    )
    op.create_index("issues_by_due", "issues", ["due_at"])
    op.create_index("issues_by_age", "issues", ["updated_at"])
    op.create_index("issues_by_repository", "issues", ["installation", "repository"])
    op.create_table(
        "commands",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("comment_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("command", sa.Text, nullable=False),
        sa.Column("reaction", sa.Text),
        sa.Column("acknowledged", sa.Boolean, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
    )
    op.create_table(
        "quota_uses",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("script_seen_at", sa.Double, primary_key=True),
        sa.Column("installation", sa.BigInteger, nullable=False),
        sa.Column("repository", sa.BigInteger, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("used_at", sa.Double, nullable=False),
    )
    op.create_table(
        "failures",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("error", sa.Text, nullable=False),
        sa.Column("failed_at", sa.Double, nullable=False),
    )
    op.create_table(
        "servers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("seen_at", sa.Double, nullable=False),
    )
    op.create_table(
        "chores",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("done_until", sa.Double, nullable=False),
    )
