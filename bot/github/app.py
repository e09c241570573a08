"""GitHub as the App sees it: its tokens, a client for each installation, and its webhook's deliveries."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial

from github import Auth

from bot.github.client import GitHub, repo_path
from bot.github.errors import FinalError, NotFoundError
from bot.github.models import Permissions
from bot.github.transport import Transport, parse
from classifiers.errors import TriageError
from classifiers.model import Model

# Tokens last 5 and 60 minutes. These leave room for clocks that differ.
_JWT_SECONDS = 180
_TOKEN_SECONDS = 50 * 60
# An App can be renamed, and its labels and reactions then show under the new name.
_LOGIN_SECONDS = 600

Pace = Callable[[str], None]
"""Called with the method before each request. It may wait, or raise `RateLimitedError`."""


class UninstalledError(FinalError):
    """The App is no longer installed there."""


class Delivery(Model):
    id: int
    guid: str
    delivered_at: datetime
    status_code: int | None = None


class _Identity(Model):
    slug: str


class _Installation(Model):
    id: int


class _Grant(Model):
    token: str
    permissions: Permissions = Permissions()


class _ExpiringToken:
    def __init__(self, fetch: Callable[[], str], lifetime: float) -> None:
        self._fetch, self._lifetime = fetch, lifetime
        self._lock = threading.Lock()
        self._value, self._expires_at = "", 0.0

    def token(self) -> str:
        with self._lock:
            if time.time() >= self._expires_at:
                self._value, self._expires_at = self._fetch(), time.time() + self._lifetime
            return self._value

    def renew(self) -> bool:
        self._expires_at = 0.0
        return True


class GitHubApp:
    """Threads may share it. Each client that it hands out is for one thread."""

    def __init__(self, api_url: str, app_id: int, private_key: str) -> None:
        self._api_url = api_url
        self._jwt = _ExpiringToken(lambda: Auth.AppAuth(app_id, private_key).create_jwt(), _JWT_SECONDS)
        self._tokens: dict[int, _ExpiringToken] = {}
        self._permissions: dict[int, Permissions] = {}
        self._login = _ExpiringToken(self._read_login, _LOGIN_SECONDS)
        try:
            self._jwt.token()
        except Exception:  # PyJWT and cryptography raise several kinds, and some quote the key
            raise TriageError("The App's private key is not an RSA key in PEM form, as GitHub gives it.") from None

    def login(self) -> str:
        return self._login.token()

    @contextmanager
    def installation(self, number: int, pace: Pace = lambda method: None) -> Iterator[GitHub]:
        with closing(Transport(self._api_url, self._token_of(number), before_request=pace)) as transport:
            yield GitHub(transport, self.login(), self._login_now)

    def permissions(self, number: int, recheck: bool = False) -> Permissions:
        """Those of the installation's token. A token keeps what it was given, so `recheck` gets a new one."""
        token = self._token_of(number)
        if recheck:
            token.renew()
        token.token()
        return self._permissions[number]

    def installation_on(self, repo: str) -> int | None:
        try:
            with self._as_app() as transport:
                return transport.get(_Installation, f"{repo_path(repo)}/installation").id
        except NotFoundError:
            return None

    def deliveries(self) -> Iterator[Delivery]:
        """Every attempt that GitHub still holds, newest first. Its own filter for failures misses timeouts."""
        with self._as_app() as transport:
            yield from transport.each(Delivery, "/app/hook/deliveries")

    def redeliver(self, delivery: Delivery) -> None:
        with self._as_app() as transport:
            transport.request("POST", f"/app/hook/deliveries/{delivery.id}/attempts")

    def _read_login(self) -> str:
        with self._as_app() as transport:
            return f"{transport.get(_Identity, '/app').slug}[bot]"

    def _login_now(self) -> str:
        self._login.renew()
        return self.login()

    def _token_of(self, number: int) -> _ExpiringToken:
        return self._tokens.setdefault(number, _ExpiringToken(partial(self._grant, number), _TOKEN_SECONDS))

    def _grant(self, number: int) -> str:
        try:
            with self._as_app() as transport:
                grant = parse(_Grant, transport.request("POST", f"/app/installations/{number}/access_tokens"))
        except NotFoundError:
            raise UninstalledError(f"Installation {number} of the App does not exist.", 404) from None
        self._permissions[number] = grant.permissions
        return grant.token

    def _as_app(self) -> closing[Transport]:
        return closing(Transport(self._api_url, self._jwt, advice="Check the App's id and key, and this clock."))
