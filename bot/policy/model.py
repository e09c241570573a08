"""The shape of `.github/triage.yml`. Its JSON Schema and its docs page are generated from these types."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints

from classifiers.model import Model
from classifiers.signatures.custom import CustomSignature
from repro_runner.job import Build, Limits

Who = Literal["writers", "everyone", "on-request", "nobody"]
NO_SCRIPTS = "This repository's policy runs no scripts."
PackageName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?$")]
LabelName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50)]


def _unquoted(value: object) -> object:
    """Other tools' files quote their version, so people do."""
    return int(value) if isinstance(value, str) and re.fullmatch("[0-9]{1,4}", value) else value


class Section(Model):
    model_config = ConfigDict(extra="forbid")


class RunLimits(Limits):
    model_config = ConfigDict(extra="forbid")


class BuildPolicy(Build):
    model_config = ConfigDict(extra="forbid")


class RunPolicy(Section):
    who: Who | None = Field(
        None,
        description="Whose repros start at once. `writers`: authors with write access. `everyone`: all authors, "
        "within their quota, if the operator allows it. `on-request`: none; each waits for `/triage run`. "
        "`nobody`: nothing is ever run. Unset, the operator's choice holds.",
    )
    daily_quota: int | None = Field(
        None, ge=0, description="Runs a day for each author without write access. It can only lower the operator's."
    )
    bisect: bool = Field(False, description="Bisect after every reproduction.")
    watch: bool = Field(True, description="Re-run open, reproduced issues when a new release appears.")
    draft: bool = Field(
        False, description="Send undecided bug reports to the App's model, if it has one, for a script to check."
    )
    limits: RunLimits = Field(RunLimits(), description="Limits of a run. They can only lower the operator's.")


class LearningPolicy(Section):
    apply: bool = Field(False, description="Apply learned labels that reach `precision`, instead of suggesting them.")
    precision: float = Field(0.9, ge=0.5, le=1, description="The measured precision that a label needs to be applied.")


class ProjectPolicy(Section):
    package: PackageName | None = Field(
        None,
        description="The distribution that the repository's issues are about. Unset, the one that its "
        "`pyproject.toml`, `setup.cfg` or `setup.py` names.",
    )
    source: bool = Field(True, description="Build the repository's own commits, and run them beside the releases.")
    build: BuildPolicy = Field(BuildPolicy(), description="What a build needs beyond the project's own metadata.")


class Policy(Section):
    version: Annotated[Literal[1], BeforeValidator(_unquoted)] = Field(1, description="The version of this format.")
    mode: Literal["comment", "label-only", "dry-run"] = Field(
        "comment", description="`comment` comments and labels, `label-only` only labels, `dry-run` writes nothing."
    )
    labels: dict[str, LabelName | Literal[False]] = Field(
        {}, description="One of our labels to the repository's own name for it, or to `false` to turn it off."
    )
    signatures: tuple[CustomSignature, ...] = Field((), max_length=100, description="The repository's own signatures.")
    project: ProjectPolicy = ProjectPolicy()
    run: RunPolicy = RunPolicy()
    learning: LearningPolicy = LearningPolicy()
