"""The App's credentials, as `triage setup` stores them."""

import json
import os
import tempfile
from pathlib import Path
from typing import Literal

from pydantic import SecretStr, ValidationError

from classifiers.errors import TriageError
from classifiers.model import Model


class Credentials(Model):
    format: Literal[1] = 1
    app_id: int
    slug: str
    private_key: SecretStr
    """PEM."""
    webhook_secret: SecretStr
    api_url: str
    """The REST API of the GitHub that the App is registered with."""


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


def save_credentials(home: Path, credentials: Credentials) -> Path:
    """The file appears whole or not at all, and is never readable by others."""
    fields = {name: value.get_secret_value() if isinstance(value, SecretStr) else value for name, value in credentials}
    descriptor, draft = tempfile.mkstemp(dir=home, prefix=".credentials-")
    with os.fdopen(descriptor, "w") as file:
        json.dump(fields, file, indent=2)
        file.flush()
        os.fsync(descriptor)
    return Path(draft).replace(credentials_file(home))
