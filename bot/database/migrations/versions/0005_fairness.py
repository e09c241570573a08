"""Turns among installations, the hour's writes, and the faults of runners' machines."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("runners", sa.Column("fault", sa.Text))
    op.add_column("run_jobs", sa.Column("owner", sa.Text, nullable=False, server_default=""))
    op.add_column("run_jobs", sa.Column("faults", sa.Integer, nullable=False, server_default="0"))
    op.add_column("run_jobs", sa.Column("ready_at", sa.Double, nullable=False, server_default="0"))
    position = "strpos" if op.get_bind().dialect.name == "postgresql" else "instr"
    op.execute(f"UPDATE run_jobs SET owner = substr(subject, 1, {position}(subject || '/', '/') - 1)")
    op.create_table(
        "writes",
        sa.Column("installation", sa.BigInteger, nullable=False),
        sa.Column("written_at", sa.Double, nullable=False),
    )
    op.create_index("writes_by_installation", "writes", ["installation", "written_at"])
