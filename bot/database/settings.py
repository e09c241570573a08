"""Where the database is, and how long its queue waits and keeps things."""

from pydantic import Field, SecretStr

from bot.settings import Settings


class DatabaseSettings(Settings):
    database_url: SecretStr | None = Field(
        None, description="A `postgresql://` URL. Without one, the database is a SQLite file under `TRIAGE_HOME`."
    )
    lease_seconds: float = Field(
        60, gt=0, description="A runner that is silent for this long counts as offline, and its job is offered again."
    )
    gpu_wait_minutes: float = Field(
        30, ge=0, description="How long after a GPU runner was last online a GPU report is still kept from CPU runners."
    )
    keep_logs_days: float = Field(30, gt=0, description="How long a finished job's script and logs are kept.")
    keep_verdicts_days: float = Field(365, gt=0, description="How long a finished job's verdict is kept.")
