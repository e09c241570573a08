"""The runner's end of the protocol. Every connection is outbound."""

import logging
import ssl
import threading
from collections.abc import Iterator
from contextlib import suppress

import requests
from pydantic import ValidationError

from bot.runner.protocol import PREFIX, HandBack, Heartbeat, Machine, Offer, ResultMessage, SourceRequest, as_line
from bot.runner.settings import is_loopback
from bot.runner.worker import RefusedResultError, UnavailableError
from classifiers.errors import TriageError
from classifiers.model import Model
from repro_runner.lab import SourceError
from repro_runner.result import Result

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10
ANSWER_SECONDS = {"claim": 60, "heartbeat": 15, "release": 5, "result": 120, "source": 60}
CHUNK_BYTES = 2**16
MAX_RETRY_AFTER_SECONDS = 60


class HttpSource:
    def __init__(self, url: str, token: str, stop: threading.Event) -> None:
        self._url = url
        self._token = token
        self._stop = stop
        self._connected = False
        self._session = requests.Session()
        self._session.auth = self._sign  # Not a plain header, which an entry in ~/.netrc would replace.
        # A proxy that the environment names would be shown a token that was meant never to leave this machine.
        self._session.trust_env = not (url.startswith("http:") and is_loopback(url))

    def claim(self, machine: Machine) -> Offer | None:
        response = self._post("claim", machine)
        try:
            offer = None if response.status_code == 204 else Offer.model_validate_json(response.content)
        except ValidationError:
            raise self._unexpected(f"it answered a claim with {_describe(response)}") from None
        if not self._connected:
            log.info("Connected to %s with %s", self._url, ", ".join(machine.gpus) or "no GPU")
            self._connected = True
        if (pause := response.headers.get("Retry-After", "")).isdecimal():
            self._stop.wait(min(int(pause), MAX_RETRY_AFTER_SECONDS))
        return offer

    def heartbeat(self, lease: str, step: str, milestone: str = "") -> bool:
        return self._still_ours(self._post("heartbeat", Heartbeat(lease=lease, step=step, milestone=milestone)))

    def release(self, lease: str, fault: str = "") -> bool:
        return self._still_ours(self._post("release", HandBack(lease=lease, fault=fault)))

    def finish(self, lease: str, result: Result) -> bool:
        response = self._post("result", ResultMessage.model_construct(lease=lease, result=result))
        if response.status_code in (413, 422):
            raise RefusedResultError(_describe(response))
        return self._still_ours(response)

    def source(self, request: SourceRequest) -> Iterator[bytes]:
        """Nothing, while the server is still preparing it."""
        with self._post("source", request, stream=True) as response:
            if response.status_code not in (200, 202):
                raise SourceError(_refusal(response))
            try:
                yield from response.iter_content(CHUNK_BYTES) if response.status_code == 200 else ()
            except requests.RequestException as error:
                raise UnavailableError(f"{self._url} broke off: {_root_cause(error)}") from None

    def _post(self, verb: str, message: Model, stream: bool = False) -> requests.Response:
        try:
            response = self._session.post(
                f"{self._url}{PREFIX}/{verb}",
                data=message.model_dump_json().encode(),
                headers={"Content-Type": "application/json"},
                timeout=(CONNECT_SECONDS, ANSWER_SECONDS[verb]),
                allow_redirects=False,
                stream=stream,
            )
        except requests.RequestException as error:
            cause = _root_cause(error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                advice = "For a private authority, name its certificate in REQUESTS_CA_BUNDLE"
                raise self._unexpected(f"its certificate is not trusted ({cause.verify_message}). {advice}") from None
            raise UnavailableError(f"{self._url} cannot be reached: {cause}") from None
        if response.status_code == 401:
            raise TriageError(f"{self._url} refused the runner token. It is mistyped, or has been revoked.")
        if response.status_code >= 500 or response.status_code in (408, 429):
            raise UnavailableError(f"{self._url} answered {_describe(response)}")
        return response

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _still_ours(self, response: requests.Response) -> bool:
        if response.status_code not in (204, 409):
            raise self._unexpected(f"it answered {_describe(response)}")
        return response.status_code == 204

    def _unexpected(self, what: str) -> Exception:
        """At the start this is a wrong address. Later it is more likely a proxy, while the server restarts."""
        return (UnavailableError if self._connected else TriageError)(f"Cannot work for {self._url}: {what}.")


def _describe(response: requests.Response) -> str:
    is_json = response.headers.get("Content-Type", "").startswith("application/json")
    detail = response.headers.get("Location") or (response.text if is_json else "")
    return as_line(f"{response.status_code} {response.reason} {detail}").strip()


def _refusal(response: requests.Response) -> str:
    """A sentence that may be published, and so names no address."""
    if response.status_code == 424:
        with suppress(ValueError, KeyError, TypeError):
            return as_line(str(response.json()["error"]))
    log.warning("The source was refused: %s", _describe(response))
    return "The server did not send the repository."


def _root_cause(error: BaseException) -> BaseException:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return error
