"""Brings a database to the schema of this release."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Engine

from bot.database.locking import exclusive
from classifiers.errors import TriageError

MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(engine: Engine) -> None:
    """All the steps are one transaction, and servers that start together take turns."""
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with exclusive(engine, "schema") as connection:
        current = MigrationContext.configure(connection).get_current_revision()
        if current is not None and current not in known:
            raise TriageError(
                f"The database has schema {current}, from a newer release; this one knows up to {max(known)}. "
                "Upgrade gpu-triage, or restore a backup."
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
