"""The operator's settings for `triage serve`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, SecretStr, StringConstraints, field_validator
from pydantic_settings import NoDecode

from bot.database.settings import DatabaseSettings
from bot.github.hosts import configured_api
from bot.github.registration.credentials import load_credentials
from classifiers.errors import TriageError

Account = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^\s*[A-Za-z0-9_-]+\s*$")]


class ServiceSettings(DatabaseSettings):
    app_id: int | None = Field(None, gt=0, description="The App's id. Unset, what `triage setup` stored is used.")
    private_key_file: Path | None = Field(None, description="The App's private key, a PEM file.")
    webhook_secret: SecretStr | None = Field(None, description="The secret that signs the App's webhooks.")
    operator_token: SecretStr | None = Field(
        None, description="The password of the operator's page. Unset, the page is off."
    )
    accounts: Annotated[tuple[Account, ...], NoDecode] = Field(
        (), description="The users and organisations that may use the App, as in `acme,globex`. Unset, all may."
    )
    run_for: Literal["writers", "everyone"] = Field(
        "writers", description="Whose repros run without `/triage run`: authors with write access, or `everyone`."
    )
    daily_quota: int = Field(
        3, ge=0, description="With `everyone`: runs in 24 hours for each author without write access, per installation."
    )
    workers: int = Field(4, ge=1, le=8, description="Issues that one server works on at a time.")
    write_interval_seconds: float = Field(
        1, ge=0, description="The pause between one installation's writes to GitHub, after a short burst. 0 is none."
    )
    sweep_minutes: float = Field(5, gt=0, description="How often GitHub is asked for deliveries that we missed.")
    takeover_seconds: float = Field(
        30, ge=2, description="A server that is silent for this long counts as dead, and the others take over its work."
    )
    train_days: float = Field(
        7, ge=0, description="How often each repository's labels are learned again. 0 turns learning in the App off."
    )
    watch_hours: float = Field(
        6, ge=0, description="How often releases and commits that may fix an issue are looked for. 0 is never."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least that is logged.")

    @field_validator("accounts", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        return given.split(",") if isinstance(given, str) else given

    def serves(self, name: str) -> bool:
        """`name` is an account, or one of its repositories."""
        return not self.accounts or name.partition("/")[0].lower() in self.accounts


@dataclass(frozen=True)
class AppCredentials:
    api_url: str
    app_id: int
    private_key: str = field(repr=False)
    webhook_secret: str = field(repr=False)


def app_credentials(settings: ServiceSettings) -> AppCredentials:
    """From the variables, or else from `triage setup`. The two are never mixed."""
    if settings.app_id and settings.private_key_file and settings.webhook_secret:
        try:
            key = settings.private_key_file.read_text(errors="replace")
        except OSError as error:
            # The name is left out, since people put the key itself in this variable.
            raise TriageError(f"TRIAGE_PRIVATE_KEY_FILE: cannot read the file: {error.strerror}.") from None
        secret = settings.webhook_secret.get_secret_value()
        return AppCredentials(configured_api(settings.github_api_url), settings.app_id, key, secret)
    names = ("app_id", "private_key_file", "webhook_secret")
    missing = [f"TRIAGE_{name.upper()}" for name in names if not getattr(settings, name)]
    if len(missing) < len(names):
        raise TriageError(f"Set {' and '.join(missing)} too: the App needs its id, its key and its webhook's secret.")
    stored = load_credentials(settings.home)
    if stored is None:
        raise TriageError(f"No GitHub App is set up. Run `triage setup`, or set {', '.join(missing)}.")
    return AppCredentials(
        configured_api(settings.github_api_url or stored.api_url),
        stored.app_id,
        stored.private_key.get_secret_value(),
        stored.webhook_secret.get_secret_value(),
    )
