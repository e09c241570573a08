"""The file that `run` hands to `post`. It comes from a machine that ran a stranger's code, so it is only a claim."""

from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from bot.comment.secrets import mask_secrets
from bot.runner.protocol import deliverable, with_texts
from classifiers.errors import TriageError
from classifiers.model import Model
from repro_runner.atomic import replacing
from repro_runner.job import Job, Task
from repro_runner.result import Result

MOST_BYTES = 50_000_000


class JobKey(Model):
    digest: str
    task: Task
    issue: int | None
    """Two issues of one pull request can have the same script."""

    @classmethod
    def of(cls, job: Job) -> "JobKey":
        return cls(digest=job.digest, task=job.task, issue=job.source.issue if job.source else None)


class Entry(Model):
    model_config = ConfigDict(extra="forbid")

    job: JobKey
    result: Result | None = None
    """None until the job ends."""


class Handover(Model):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    repository: int
    issue: int
    login: str
    """Whose comment `run` took for ours."""
    basis: str
    """Tells an issue that has moved on from a file that lies. Either way, no unasked result is used."""
    last_comment: int
    """The newest that `run` saw."""
    entries: tuple[Entry, ...] = Field((), max_length=20)


def publishable(result: Result) -> Result:
    """With credentials masked: an artifact can be downloaded, and our comment's hidden line can be unpacked."""
    return Result.model_validate(with_texts(deliverable(result.but(symptom=None)).model_dump(), mask_secrets))


def write_handover(path: Path, handover: Handover) -> None:
    """In one step, since the job may be stopped at any time."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(handover.model_dump_json(), encoding="utf-8")
    except OSError as error:
        raise TriageError(f"{path} cannot be written: {error.strerror}.") from None


def read_handover(path: Path) -> Handover:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise TriageError(f"{path} cannot be read: {error.strerror}. `triage action run` writes it.") from None
    if len(content) > MOST_BYTES:
        raise refusal(path, f"it is larger than {MOST_BYTES:,} bytes")
    try:
        return Handover.model_validate_json(content)
    except ValidationError as error:
        # None of the file's own words may reach the log, where a runner obeys some.
        problem = error.errors()[0]
        field = next((f" in `{part}`" for part in problem["loc"][:1] if part in Handover.model_fields), "")
        raise refusal(path, f"this release's `triage action run` did not write it ({problem['type']}{field})") from None


def refusal(path: Path, reason: str) -> TriageError:
    return TriageError(f"{path} was refused, and nothing was written: {reason}.")
