"""Every failed request is one of three kinds, by what the caller should do next."""

import time
from collections.abc import Mapping

from classifiers.errors import TriageError

# GitHub asks for at least a minute when it names no time.
_DEFAULT_WAIT_SECONDS = 60.0


class GitHubError(TriageError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class FinalError(GitHubError):
    """The same request would be refused again."""


class NotFoundError(FinalError):
    """Absent, deleted or hidden from these credentials: GitHub does not always say which."""


class DeletedError(NotFoundError):
    """GitHub says in so many words that it was deleted."""


class TransientError(GitHubError):
    """Worth trying again. A write that ends this way may have been carried out."""


class RateLimitedError(GitHubError):
    def __init__(self, message: str, status: int, retry_after: float) -> None:
        super().__init__(message, status)
        self.retry_after = retry_after


def classify(request: str, status: int, headers: Mapping[str, str], message: str, advice: str) -> GitHubError:
    """`headers` has lower-case names. `advice` is added where other credentials could help."""
    said = f"GitHub answered {status}{f' ({message})' if message else ''} to {request}."
    wait = _rate_limit_wait(status, headers, message)
    if wait is not None:
        return RateLimitedError(f"{said} The rate limit lifts in {wait:.0f} s. {advice}".strip(), status, wait)
    if status >= 500 or status == 408:
        return TransientError(f"{said} Try again later.", status)
    if status == 410:
        return _gone(said, message.lower())
    if status == 404:
        return NotFoundError(f"{said} It does not exist, or is private. {advice}".strip(), status)
    if status == 401:
        return FinalError(f"{said} The credentials are missing, wrong or expired. {advice}".strip(), status)
    if 300 <= status < 400:
        return FinalError(f"{said} The issue or its repository has moved: use its new address.", status)
    return FinalError(said, status)


def _gone(said: str, message: str) -> GitHubError:
    """410 also answers every request for a retired version of the API, so it deletes nothing by itself."""
    if "deleted" in message:
        return DeletedError(said, 410)
    if "disabled" in message:
        return NotFoundError(said, 410)
    return TransientError(f"{said} It may have retired the API version that we use: upgrade gpu-triage.", 410)


def _rate_limit_wait(status: int, headers: Mapping[str, str], message: str) -> float | None:
    if status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(1.0, int(headers["x-ratelimit-reset"]) - time.time() + 1)
    if status == 429 or "rate limit" in message.lower() or "abuse detection" in message.lower():
        return _DEFAULT_WAIT_SECONDS
    return None
