"""The messages of the runner protocol, which docs/runner.md describes. Each side ignores unknown fields."""

from typing import Annotated, Any

from pydantic import Field, StringConstraints

from classifiers.model import Model
from repro_runner.result import Result

PREFIX = "/runner/v1"
MAX_RESULT_BYTES = 8 * 2**20
MAX_TEXT = 200

Line = Annotated[str, StringConstraints(max_length=MAX_TEXT, pattern=r"^[^\x00-\x1f\x7f]*$")]


class Machine(Model):
    """What a runner says of itself when it asks for work."""

    host: Line
    version: Line = ""
    gpus: tuple[Line, ...] = Field((), max_length=64)


class Offer(Model):
    lease: Line
    heartbeat_seconds: float = Field(gt=0)
    job: dict[str, Any]
    """Left unparsed, so that a runner which cannot read the job still has the lease to say so under."""


class Held(Model):
    lease: Line


class Heartbeat(Held):
    step: Line = ""


class Delivery(Held):
    result: Result


def as_line(text: str) -> str:
    """Any text, made fit for a `Line`."""
    return "".join(character if character.isprintable() else " " for character in text[:MAX_TEXT])
