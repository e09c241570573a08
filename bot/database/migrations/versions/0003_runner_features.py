"""What each runner says that it can do."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("runners", sa.Column("features", sa.JSON))
