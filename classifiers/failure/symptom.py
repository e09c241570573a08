"""The types that describe a failure."""

from typing import Literal

from classifiers.model import Model


class Failure(Model):
    kind: Literal["exception", "signal", "hang"]
    name: str = ""
    """The exception's type without its module, or the signal's name. Empty where the report does not say."""
    message: str = ""


class Symptom(Model):
    """What the reporter says happens, and what should: all that a run is judged against."""

    failure: Failure | None = None
