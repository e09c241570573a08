"""Where the database is."""

from pydantic import Field, SecretStr

from bot.settings import Settings


class DatabaseSettings(Settings):
    database_url: SecretStr | None = Field(
        None, description="A `postgresql://` URL. Without one, the database is a SQLite file under `TRIAGE_HOME`."
    )
