"""GitHub's manifest flow: a browser posts app.yaml, GitHub redirects it with a code, and the code buys the key."""

import json
import re
import secrets
from dataclasses import dataclass, field
from hmac import compare_digest
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import requests
import yaml
from pydantic import SecretStr, ValidationError

from bot.github.registration.credentials import Credentials
from classifiers.errors import TriageError
from classifiers.model import Model

GITHUB_API_URL = "https://api.github.com"


class _Conversion(Model):
    id: int
    slug: str
    pem: SecretStr
    webhook_secret: SecretStr
    html_url: str | None = None


def read_manifest() -> dict[str, Any]:
    """A wheel carries app.yaml inside this package; a clone has it at the top."""
    package = Path(__file__).parents[2]
    path = package / "app.yaml" if (package / "app.yaml").exists() else package.parent / "app.yaml"
    return dict(yaml.safe_load(path.read_text()))


def website_of(api_url: str) -> str:
    """github.com and NAME.ghe.com have their API on the host `api.`; Enterprise Server has it under /api/v3."""
    url = urlsplit(api_url)
    return f"{url.scheme}://{url.netloc if url.path.strip('/') else url.netloc.removeprefix('api.')}"


@dataclass(frozen=True)
class Registration:
    server_url: str
    """Where GitHub will reach `triage serve`."""
    organization: str | None
    api_url: str
    state: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    """Ties GitHub's answer to this attempt, so that nobody can slip us an App of their own."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https://[^\s/?#@]+(/[^\s?#]*)?", self.server_url):
            raise TriageError("--url must be the server's public address, as in https://triage.example.org.")
        if self.organization is not None and not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", self.organization):
            raise TriageError("--org must be an organization's login, as in jax-ml.")

    def form(self, redirect_url: str) -> str:
        """The page whose button hands the manifest to GitHub."""
        home = self.server_url.rstrip("/").removesuffix("/webhook")
        urls = {"url": home, "hook_attributes": {"url": f"{home}/webhook"}, "redirect_url": redirect_url}
        manifest = json.dumps(read_manifest() | urls, separators=(",", ":"))
        owner = f"/organizations/{self.organization}" if self.organization else ""
        action = f"{website_of(self.api_url)}{owner}/settings/apps/new?state={self.state}"
        return (
            f'<!doctype html><title>gpu-triage</title><form method="post" action="{escape(action)}">'
            f'<input type="hidden" name="manifest" value="{escape(manifest)}">'
            "<button autofocus>Register the App on GitHub</button></form>"
        )

    def redeem(self, address: str) -> Credentials:
        """Trades the code in the address that GitHub redirected to. A code works once, within an hour."""
        query = parse_qs(address.strip().partition("?")[2])
        code, state = query.get("code", [""])[0], query.get("state", [""])[0]
        if not re.fullmatch(r"[A-Za-z0-9_-]+", code):
            raise TriageError("That address has no code. It should end like ?code=…&state=…")
        if not compare_digest(state.encode(errors="replace"), self.state.encode()):
            raise TriageError("That address belongs to another attempt at registration.")
        app = self._convert(code)
        return Credentials(
            app_id=app.id,
            slug=app.slug,
            private_key=app.pem,
            webhook_secret=app.webhook_secret,
            api_url=self.api_url,
            html_url=app.html_url,
        )

    def _convert(self, code: str) -> _Conversion:
        try:
            response = requests.post(
                f"{self.api_url}/app-manifests/{code}/conversions",
                headers={"Accept": "application/vnd.github+json"},
                timeout=30,
            )
        except requests.RequestException as error:
            # The error's text holds the code, which is as good as the key until it is used.
            raise TriageError(f"{self.api_url} cannot be reached ({type(error).__name__}). Try again.") from None
        by_hand = "If the App exists on GitHub, delete it and start again, or set its credentials by hand."
        if response.status_code == 404:
            raise TriageError(f"GitHub does not know this code: it was used, or is over an hour old. {by_hand}")
        if not response.ok:
            raise TriageError(f"GitHub answered {response.status_code} {response.reason}. Try again.")
        try:
            return _Conversion.model_validate_json(response.content)
        except ValidationError:
            raise TriageError(f"GitHub's answer lacks the App's id, key or webhook secret. {by_hand}") from None
