"""The messages of the runner protocol, which docs/runner.md describes. Each side ignores unknown fields."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, StringConstraints, field_validator

from classifiers.model import Model
from repro_runner.result import Result

PREFIX = "/runner/v1"
MAX_RESULT_BYTES = 8 * 2**20
MAX_RUNS = 1000
MAX_REASON = 10_000
MAX_TEXT = 200
MAX_HAVE = 5000
MAX_LISTING_BYTES = 32 * 2**20

AnyModel = TypeVar("AnyModel", bound=Model)
Line = Annotated[str, StringConstraints(max_length=MAX_TEXT, pattern=r"^[^\x00-\x1f\x7f]*$")]
Hash = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
RefName = Annotated[str, StringConstraints(pattern=r"^refs/[^\x00-\x20\x7f]+$")]


class Machine(Model):
    """What a runner says of itself when it asks for work."""

    host: Line
    version: Line = ""
    gpus: tuple[Line, ...] = Field((), max_length=64)
    features: tuple[Line, ...] = Field((), max_length=64)
    """Which of `repro_runner.job.FEATURES` it has. The first release sends none."""


class Offer(Model):
    lease: Line
    heartbeat_seconds: float = Field(gt=0)
    job: dict[str, Any]
    """Left unparsed, so that a runner which cannot read the job still has the lease to say so under."""


class Held(Model):
    lease: Line


class Heartbeat(Held):
    step: Line = ""
    milestone: Line = ""
    """The latest step that is worth showing in the comment."""


class HandBack(Held):
    fault: Line = ""
    """What is wrong with the runner's machine, if that is why. Only the operator sees it."""


class SourceRequest(Held):
    have: tuple[Hash, ...] = Field((), max_length=MAX_HAVE)
    """Objects that the runner holds, with all that they lead to."""


class Listing(Model):
    """The first line of a source. A git pack follows it."""

    format: Literal[1] = 1
    head: RefName
    refs: dict[RefName, Hash]


class ResultMessage(Held):
    result: Result

    @field_validator("result")
    @classmethod
    def _plausible(cls, result: Result) -> Result:
        if len(result.runs) > MAX_RUNS or len(result.reason) > MAX_REASON:
            raise ValueError(f"more than {MAX_RUNS} runs, or a reason of more than {MAX_REASON} characters")
        if not all(0 <= number < 1e9 for run in result.runs for number in (run.attempts, run.failures, run.seconds)):
            raise ValueError("a run's attempts, failures or seconds are out of range")
        return storable(result)


def as_line(text: str) -> str:
    """Any text, made fit for a `Line`."""
    return "".join(character if character.isprintable() else " " for character in text[:MAX_TEXT])


def storable(model: AnyModel) -> AnyModel:
    """The same, less NUL and lone surrogates: a script can print them, and UTF-8 or PostgreSQL cannot hold them."""
    return model.model_validate(
        with_texts(model.model_dump(), lambda text: re.sub(r"[\x00\ud800-\udfff]", "\ufffd", text))
    )


def deliverable(result: Result) -> Result:
    """The result within the size limit. The logs give way, each losing its middle."""
    result = storable(result)
    if result.symptom and len(result.symptom.model_dump_json().encode()) > MAX_RESULT_BYTES // 4:
        result = result.but(symptom=None)  # A search then replays first.
    keep = max((len(run.output) for run in result.runs), default=0)
    runs = result.runs
    while keep > 1000 and len(result.model_dump_json().encode()) > MAX_RESULT_BYTES - 2 * MAX_TEXT:
        keep //= 2
        cut = tuple(run.model_copy(update={"output": ends(run.output, keep)}) for run in runs)
        result = result.model_copy(update={"runs": cut})
    return result


def ends(text: str, keep: int) -> str:
    """The text less its middle. Cutting twice changes nothing, or each visit would edit the comment."""
    gap = "\n[cut to fit]\n"
    if len(text) <= keep or not keep:
        return text[:keep]
    return text[: keep // 3] + gap + text[-(keep - keep // 3 - len(gap)) :]


def with_texts(value: object, change: Callable[[str], str]) -> object:
    """A model's dump, with every text in it changed."""
    if isinstance(value, dict):
        return {with_texts(key, change): with_texts(each, change) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [with_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
