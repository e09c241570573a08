"""Which model the operator offers, and what it may cost."""

from importlib.util import find_spec

from pydantic import AnyHttpUrl, Field, SecretStr

from bot.settings import Settings, load_settings
from classifiers.errors import TriageError


class ModelSettings(Settings):
    model: str | None = Field(None, description="The model that drafts scripts, by its name at the endpoint.")
    model_url: AnyHttpUrl | None = Field(
        None, description="An OpenAI-compatible endpoint, up to `/chat/completions`, as in `http://localhost:8080/v1`."
    )
    model_key: SecretStr | None = Field(None, description="The endpoint's key, if it needs one.")
    model_temperature: float | None = Field(
        None, ge=0, le=2, description="Sent only if set, since reasoning models refuse one. Small models need it low."
    )
    model_attempts: int = Field(3, ge=1, le=10, description="Drafts for one issue.")
    model_tokens: int = Field(4000, gt=0, description="Tokens in one answer, reasoning included.")
    model_seconds: float = Field(120, gt=0, description="The wait for one answer.")
    model_daily_tokens: int = Field(1_000_000, ge=0, description="Tokens sent and received in one day, by UTC.")

    @property
    def key(self) -> str:
        return self.model_key.get_secret_value().strip() if self.model_key else ""


def offered_model() -> ModelSettings | None:
    """None where the operator names none. Raises TriageError where one is named and cannot be asked."""
    settings = load_settings(ModelSettings)
    if not (settings.model or settings.model_url):
        return None
    if not (settings.model and settings.model_url):
        raise TriageError(f"Set TRIAGE_MODEL{'_URL' if settings.model else ''} too: a draft needs a model and its URL.")
    if not (settings.key.isascii() and settings.key.isprintable()):
        raise TriageError("TRIAGE_MODEL_KEY holds a character that no header can carry.")
    if not find_spec("openai"):
        raise TriageError("Drafts need the `draft` extra: install gpu-triage[draft].")
    return settings
