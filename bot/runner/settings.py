"""How a self-hosted runner finds its server."""

import ipaddress
import re
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, SecretStr

from bot.settings import Settings
from classifiers.errors import TriageError


class RunnerProcessSettings(Settings):
    server_url: str | None = Field(None, description="The address of the `triage serve` that a runner works for.")
    runner_token: SecretStr | None = Field(None, description="The runner's token, from `triage token create`.")
    runner_token_file: Path | None = Field(None, description="A file that holds that token. It wins over the variable.")
    allow_http: bool = Field(False, description="Let a runner send its token over plain HTTP to another machine.")


def read_token(settings: RunnerProcessSettings) -> str:
    if path := settings.runner_token_file:
        try:
            token = path.read_text(errors="replace").strip()
        except OSError as error:
            raise TriageError(f"Cannot read the runner token from {path}: {error.strerror}.") from None
    elif settings.runner_token:
        token = settings.runner_token.get_secret_value().strip()
    else:
        raise TriageError(
            "Set TRIAGE_RUNNER_TOKEN_FILE or TRIAGE_RUNNER_TOKEN. `triage token create NAME` on the server makes one."
        )
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,200}", token):
        raise TriageError("The runner token must be the one line that `triage token create` printed.")
    return token


def read_server_url(settings: RunnerProcessSettings) -> str:
    if not settings.server_url:
        raise TriageError("Name the server with --server or TRIAGE_SERVER_URL, as in https://triage.example.org.")
    try:
        url = urlsplit(settings.server_url)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or "@" in url.netloc or url.query or url.fragment:
        raise TriageError("The server's address must look like https://triage.example.org, with no password or query.")
    if url.scheme == "http" and not is_loopback(settings.server_url) and not settings.allow_http:
        raise TriageError(
            f"Plain HTTP would show the token to the network on the way to {url.hostname}. "
            "Use https://, or pass --allow-http where that network is private."
        )
    return url.geturl().rstrip("/")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
