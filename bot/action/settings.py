"""The workflow's settings. Both jobs must be given the same."""

import os
from typing import Literal

from pydantic import Field

from bot.github.client import GitHub, connect
from bot.settings import Settings
from classifiers.errors import TriageError


class ActionSettings(Settings):
    run_for: Literal["writers", "everyone"] = Field(
        "writers", description="Whose repros run without `/triage run`: authors with write access, or `everyone`."
    )
    daily_quota: int = Field(
        3, ge=0, description="With `everyone`: runs in 24 hours for each author without write access."
    )
    login: str | None = Field(
        None, description="The account that `post` writes as, such as `my-app[bot]`, where it has a token of its own."
    )


def sign_in(settings: ActionSettings) -> GitHub:
    """Also takes the token out of the environment, so that no child of ours inherits it."""
    if settings.github_token is None:
        raise TriageError("GITHUB_TOKEN is not set. In a workflow, set it to ${{ github.token }}.")
    for name in ("GITHUB_TOKEN", "GH_TOKEN"):
        os.environ.pop(name, None)
    return connect(settings)
