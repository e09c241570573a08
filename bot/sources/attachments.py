"""Fetches the script that an issue links to. The link is a stranger's, so only GitHub's own hosts are asked.

No credential is ever sent, and size, count and time are capped.
"""

import json
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from bot.sources.decoding import decode
from classifiers.issue import Attachment, Issue
from classifiers.repro.recover import recover_repro
from classifiers.text.blocks import split_issue
from classifiers.text.lazy_regex import Pattern

GITHUB_HOSTS = {
    host: f"https://{host}"
    for host in (
        "api.github.com",
        "gist.githubusercontent.com",
        "github.com",
        "objects.githubusercontent.com",
        "raw.githubusercontent.com",
    )
}
MAX_LINKS = 3
MAX_FILES = 5
MAX_REDIRECTS = 3
MAX_BYTES = 2_000_000

_GIST = Pattern(
    r"https?://(?:gist\.github\.com|colab\.(?:research|sandbox)\.google\.com/gist)/(?:[\w-]++/)?([0-9a-f]{5,40})(?![\w-])"
)
_IN_REPOSITORY = Pattern(
    r"https://(?:github\.com|colab\.(?:research|sandbox)\.google\.com/github)/([\w.-]++/[\w.-]++)/(?:blob|raw)/([^?#]++)"
)
_SCRIPT_ENDINGS = (".py", ".ipynb", ".py.txt", ".ipynb.txt")

_log = logging.getLogger(__name__)


class _FetchError(Exception):
    pass


class _OutOfReachError(_FetchError):
    """It says nothing of what is at the link."""


@dataclass(frozen=True, slots=True)
class Fetched:
    attachments: tuple[Attachment, ...] = ()
    is_whole: bool = True
    """False where a link was out of reach, and is worth another try."""


def with_attachments(issue: Issue) -> Issue:
    """The issue with the scripts that it links to. A failed fetch changes nothing."""
    return issue if issue.attachments else issue.but(attachments=fetch_attachments(issue).attachments)


def fetch_attachments(issue: Issue, held: Sequence[Attachment] = (), seconds: float = 10) -> Fetched:
    """The scripts that an issue links to, if it holds none that can run. `held` stands in for a link out of reach.

    `seconds` is for all the links together.
    """
    if not any("github" in text or "colab" in text for text in (issue.body, *issue.follow_ups)):
        return Fetched()
    deadline, is_whole = time.monotonic() + seconds, True
    attachments: list[Attachment] = []
    for link in recover_repro(split_issue(issue)).links[:MAX_LINKS]:
        try:
            attachments += islice(_scripts_at(link, deadline), max(0, MAX_FILES - len(attachments)))
        except _FetchError as error:
            _log.info("A linked script was not fetched: %s", error)
            if isinstance(error, _OutOfReachError):
                attachments += (each for each in held if each.url == link)
                is_whole = False
    return Fetched(tuple(attachments[:MAX_FILES]), is_whole)


def _scripts_at(link: str, deadline: float) -> Iterator[Attachment]:
    if gist := _GIST().match(link):
        yield from _gist_scripts(link, _download(f"https://api.github.com/gists/{gist[1]}", deadline))
        return
    stored = _IN_REPOSITORY().match(link)
    url = f"https://raw.githubusercontent.com/{stored[1]}/{stored[2]}" if stored else link
    name = unquote(url.partition("#")[0].partition("?")[0].rpartition("/")[2])
    if name.endswith(_SCRIPT_ENDINGS):
        yield Attachment(name=name, url=link, text=_download(url, deadline))


def _gist_scripts(link: str, reply: str) -> list[Attachment]:
    try:
        return [
            Attachment(name=name, url=link, text=file["content"])
            for name, file in json.loads(reply)["files"].items()
            if name.endswith(_SCRIPT_ENDINGS) and not file.get("truncated")
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise _FetchError("the reply does not describe a gist") from None


def _download(url: str, deadline: float) -> str:
    from requests import RequestException
    from urllib3.exceptions import HTTPError

    try:
        for _ in range(MAX_REDIRECTS + 1):
            location, content = _get(_address(url), deadline)
            if location is None:
                return decode(content)
            url = urljoin(url, location)
    except (RequestException, HTTPError, OSError) as error:
        raise _OutOfReachError(type(error).__name__) from None
    except ValueError as error:
        raise _FetchError(type(error).__name__) from None
    raise _FetchError("too many redirects")


def _address(url: str) -> str:
    """Built from our own origin, so that no two parsers can disagree about the host."""
    parts = urlsplit(url)
    if parts.scheme != "https" or parts.netloc not in GITHUB_HOSTS:
        raise _FetchError("it is not on one of GitHub's hosts")
    return f"{GITHUB_HOSTS[parts.netloc]}/{parts.path.lstrip('/')}" + (f"?{parts.query}" if parts.query else "")


def _get(address: str, deadline: float) -> tuple[str | None, bytes]:
    """Where the reply redirects to, or else its body."""
    import requests

    # A bare adapter, since a session would add credentials from .netrc and read a redirect's body without a limit.
    request = requests.Request("GET", address, headers={"User-Agent": "gpu-triage"}).prepare()
    with requests.Session() as session:
        network: Mapping[str, Any] = session.merge_environment_settings(address, {}, True, None, None)
        with closing(session.get_adapter(address).send(request, timeout=_time_left(deadline), **network)) as reply:
            if reply.is_redirect:
                return reply.headers["Location"], b""
            if reply.status_code != 200:
                # The API allows an address 60 requests an hour, and then answers 403.
                may_pass = reply.status_code in (403, 408, 429) or reply.status_code >= 500
                raise (_OutOfReachError if may_pass else _FetchError)(f"HTTP status {reply.status_code}")
            content = bytearray()
            while chunk := reply.raw.read1(65536, decode_content=False):
                content += chunk
                _time_left(deadline)
                if len(content) > MAX_BYTES:
                    raise _FetchError(f"it is larger than {MAX_BYTES:,} bytes")
            return None, bytes(content)


def _time_left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise _OutOfReachError("it took too long")
    return left
