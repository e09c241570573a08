"""An issue as it was written, wherever it came from."""

from datetime import UTC, datetime

from classifiers.model import Model

YEARS = range(1980, 3000)
"""A time outside these is a placeholder, or a number that was taken for seconds. Near year 1 or 9999, sums overflow."""


def plausible(moment: datetime | None) -> datetime | None:
    """The time in UTC, which is assumed where it has no zone. None where nothing can have been written then."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC) if moment and moment.year in YEARS else None


class Attachment(Model):
    """A script that the issue links to, already fetched."""

    name: str
    url: str
    text: str


class Issue(Model):
    title: str = ""
    body: str = ""
    follow_ups: tuple[str, ...] = ()
    """The reporter's own later comments, oldest first. Other people's comments are never evidence."""
    attachments: tuple[Attachment, ...] = ()
    number: int | None = None
    created_at: datetime | None = None
    labels: tuple[str, ...] = ()
    type: str | None = None
    """GitHub's issue type."""
