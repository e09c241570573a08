"""The App's credentials, as `triage setup` stores them."""

import json
import tempfile
from pathlib import Path
from typing import Literal

from pydantic import SecretStr, ValidationError

from classifiers.errors import TriageError
from classifiers.model import Model
from repro_runner.atomic import replacing


class Credentials(Model):
    format: Literal[1] = 1
    app_id: int
    slug: str
    private_key: SecretStr
    """PEM."""
    webhook_secret: SecretStr
    api_url: str
    """The REST API of the GitHub that the App is registered with."""
    html_url: str | None = None
    """The App's page. On NAME.ghe.com its address holds the owner too."""


def credentials_file(home: Path) -> Path:
    return home / "credentials.json"


def load_credentials(home: Path) -> Credentials | None:
    """None where `triage setup` has not been run."""
    path = credentials_file(home)
    try:
        text = path.read_bytes()
        exposed = path.stat().st_mode & 0o077
    except FileNotFoundError:
        return None
    except OSError as error:
        raise TriageError(f"Cannot read {path}: {error.strerror}.") from None
    if exposed:
        raise TriageError(f"{path} holds the App's key, and other users have access to it. Run: chmod 600 {path}")
    try:
        return Credentials.model_validate_json(text)
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("format",):
            raise TriageError(f"{path} was written by a newer release. Upgrade gpu-triage.") from None
        raise TriageError(f"{path} is damaged. Restore it, or remove it and run `triage setup`.") from None


def prepare_to_save(home: Path) -> None:
    """GitHub hands the key over once, so whatever would keep us from storing it must show beforehand."""
    path = credentials_file(home)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=home, buffering=0) as probe:
            probe.write(bytes(4096))
    except OSError as error:
        raise TriageError(f"Cannot write to {home}: {error.strerror}. Set TRIAGE_HOME to a folder of yours.") from None
    if path.exists():
        raise TriageError(f"An App is already registered in {path}. To register another, move that file away.")


def save_credentials(home: Path, credentials: Credentials) -> None:
    """The file appears whole or not at all, and is never readable by others."""
    fields = {name: value.get_secret_value() if isinstance(value, SecretStr) else value for name, value in credentials}
    with replacing(credentials_file(home)) as draft:
        draft.write_text(json.dumps(fields, indent=2))
