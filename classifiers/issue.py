"""An issue as it was written, wherever it came from."""

from datetime import datetime

from classifiers.model import Model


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
