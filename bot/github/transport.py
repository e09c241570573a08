"""Requests to the REST API. PyGithub's objects are not used: they hide extra requests and mistake redirects."""

import json
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Protocol, TypeVar
from urllib.parse import parse_qsl, urljoin, urlsplit

import requests
from github import Github
from pydantic import BaseModel, ValidationError
from urllib3 import Retry

from bot.github.errors import FinalError, TransientError, classify

log = logging.getLogger(__name__)

API_VERSION = "2022-11-28"
TIMEOUT_SECONDS = 15
PAGE_SIZE = 100
# PyGithub follows 301 by itself.
_REDIRECTS = (302, 307, 308)
_MOST_REDIRECTS = 3
# Only a read is safe to repeat unseen. Without this, a long listing would seldom outlast a bad minute.
READ_RETRY = Retry(
    status=2,
    connect=0,
    read=0,
    allowed_methods=["GET"],
    status_forcelist=range(500, 600),
    backoff_factor=0.25,
    raise_on_status=False,
    respect_retry_after_header=False,
)

AnyModel = TypeVar("AnyModel", bound=BaseModel)


class TokenSource(Protocol):
    def token(self) -> str: ...

    def renew(self) -> bool:
        """Called when GitHub refuses the token. Says whether the next one will be different."""


@dataclass(frozen=True)
class FixedToken:
    value: str = field(repr=False)

    def token(self) -> str:
        return self.value

    def renew(self) -> bool:
        return False


class Transport:
    """One connection, for one thread at a time."""

    def __init__(
        self,
        api_url: str,
        credentials: TokenSource | None = None,
        advice: str = "",
        before_request: Callable[[str], None] = lambda method: None,
    ) -> None:
        self.api_url = api_url.rstrip("/")
        self.credentials = credentials
        self.advice = advice
        self._before_request = before_request
        # PyGithub's own retry repeats a POST, which posts a comment twice, and its pacing is per client.
        self._requester = Github(
            base_url=self.api_url,
            user_agent="gpu-triage",
            timeout=TIMEOUT_SECONDS,
            retry=READ_RETRY,
            seconds_between_requests=None,
            seconds_between_writes=None,
            api_version=API_VERSION,
        ).requester

    def request(self, method: str, path: str, body: Any = None, query: dict[str, str] | None = None) -> Any:
        return self._exchange(method, path, body, query or {})[1]

    def get(self, kind: type[AnyModel], path: str) -> AnyModel:
        return parse(kind, self.request("GET", path))

    def query(self, text: str, **variables: object) -> dict[str, Any]:
        """The data of a GraphQL query, for the little that REST does not tell. Empty where the query is refused."""
        url = f"{self.api_url.removesuffix('/v3')}/graphql"
        try:
            answer = self.request("POST", url, {"query": text, "variables": variables})
        except FinalError:
            return {}
        return (answer.get("data") if isinstance(answer, dict) else None) or {}

    def pages(self, path: str, query: dict[str, str] | None = None, key: str | None = None) -> Iterator[list[Any]]:
        """Each page of a list. `key` names the list where GitHub wraps it in an object."""
        next_query: dict[str, str] | None = {"per_page": str(PAGE_SIZE), **(query or {})}
        while next_query is not None:
            headers, data = self._exchange("GET", path, None, next_query)
            page = data.get(key) if key and isinstance(data, dict) else data
            if not isinstance(page, list):
                raise FinalError(f"{self.api_url}{path} did not answer with a list. Is that GitHub's API?")
            yield page
            next_query = _next_query(headers.get("link", "")) if page else None

    def each(self, kind: type[AnyModel], path: str, query: dict[str, str] | None = None) -> Iterator[AnyModel]:
        return (parse(kind, item) for page in self.pages(path, query) for item in page)

    def close(self) -> None:
        self._requester.close()

    def _exchange(self, method: str, path: str, body: Any, query: dict[str, str]) -> tuple[dict[str, str], Any]:
        status, headers, text = self._follow(method, path, body, query)
        if status == 401 and self.credentials and self.credentials.renew():
            status, headers, text = self._follow(method, path, body, query)
        if "sunset" in headers:
            _warn_of_sunset(headers["sunset"])
        request = f"{method} {self.api_url if path.startswith('/') else ''}{path}"
        try:
            data = json.loads(text) if text else None
        except ValueError:
            if status < 300:
                raise TransientError(f"The answer to {request} is not JSON. Is that GitHub's API?") from None
            data = None
        if status >= 300:
            message = str(data.get("message", ""))[:200] if isinstance(data, dict) else ""
            raise classify(request, status, headers, message, self.advice)
        return headers, data

    def _follow(self, method: str, path: str, body: Any, query: dict[str, str]) -> tuple[int, dict[str, str], str]:
        """GitHub asks for a redirected request to be repeated as it was. The token stays on this API's host."""
        for _ in range(_MOST_REDIRECTS + 1):
            status, headers, text = self._send(method, path, body, query)
            if status not in _REDIRECTS or "location" not in headers:
                break
            asked = f"{self.api_url}{path}" if path.startswith("/") else path
            path, query = urljoin(asked, headers["location"]), {}
            if urlsplit(path)[:2] != urlsplit(self.api_url)[:2]:
                break
        return status, headers, text

    def _send(self, method: str, path: str, body: Any, query: dict[str, str]) -> tuple[int, dict[str, str], str]:
        self._before_request(method)
        headers = {"Accept": "application/vnd.github+json"}
        if self.credentials:
            headers["Authorization"] = f"Bearer {self.credentials.token()}"
        try:
            return self._requester.requestJson(method, path, query, headers, body)
        except requests.RequestException as error:
            # The error's own text can quote a header, and so a token.
            raise TransientError(f"Cannot reach {self.api_url} ({type(error).__name__}).") from None
        except RuntimeError as error:  # PyGithub refuses a redirect to another host
            raise FinalError(str(error)) from None


def parse(kind: type[AnyModel], data: Any) -> AnyModel:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise FinalError(f"GitHub's answer is not the expected {kind.__name__}: {where}: {problem['msg']}") from None


@lru_cache(maxsize=8)
def _warn_of_sunset(date: str) -> None:
    """Cached, since every answer repeats the header."""
    log.warning("GitHub will retire an API that this release uses on %a. Upgrade gpu-triage before then.", date[:40])


def _next_query(link_header: str) -> dict[str, str] | None:
    """Only the query of the next page is taken, so that a header cannot lead a token elsewhere."""
    for link in requests.utils.parse_header_links(link_header):
        if link.get("rel") == "next":
            return dict(parse_qsl(urlsplit(link["url"]).query))
    return None
