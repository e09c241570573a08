"""The operator's settings for the run queue."""

from pydantic import Field

from bot.settings import Settings


class QueueSettings(Settings):
    lease_seconds: float = Field(
        60, gt=0, description="A runner that is silent for this long counts as offline, and its job is offered again."
    )
    gpu_wait_minutes: float = Field(
        30, ge=0, description="How long after a GPU runner was last online a GPU report is still kept from CPU runners."
    )
    keep_logs_days: float = Field(30, gt=0, description="How long a finished job's script and logs are kept.")
    keep_verdicts_days: float = Field(365, gt=0, description="How long a finished job's verdict is kept.")
