"""Settings that every command shares, read from `TRIAGE_*` variables."""

import os
from datetime import date
from pathlib import Path
from typing import TypeVar

from pydantic import AliasChoices, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from classifiers.errors import TriageError
from classifiers.issue import YEARS

AnySettings = TypeVar("AnySettings", bound=BaseSettings)


def _default_home() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "gpu-triage"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TRIAGE_", env_ignore_empty=True, frozen=True, defer_build=True, populate_by_name=True
    )

    home: Path = Field(default_factory=_default_home, description="The folder that holds all state.")
    as_of: date | None = Field(
        None,
        ge=date(YEARS[0], 1, 1),
        le=date(YEARS[-1], 12, 31),
        description="Ignore releases after this day, so that a result can be repeated.",
    )
    github_api_url: str | None = Field(None, description="The REST API's address, where it is not github.com's.")
    source_mb: int = Field(1000, gt=0, description="The most that one repository's git history may take on disk.")
    github_token: SecretStr | None = Field(
        None, validation_alias=AliasChoices("GITHUB_TOKEN", "GH_TOKEN"), description="The CLI's token for GitHub."
    )


def load_settings(kind: type[AnySettings]) -> AnySettings:
    """Reads the settings, or names the variable that is wrong. Never repeats its value, which may be a secret."""
    try:
        return kind()
    except ValidationError as error:
        problem = error.errors()[0]
        variable = "TRIAGE_" + "__".join(map(str, problem["loc"])).upper()
        raise TriageError(f"{variable}: {problem['msg']}") from None
    except SettingsError as error:
        raise TriageError(f"A TRIAGE_* variable cannot be read: {error}") from None
