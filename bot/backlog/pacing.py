"""Keeps one command within GitHub's limits."""

import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

from bot.github.client import GitHub
from bot.github.errors import RateLimitedError
from bot.github.transport import Transport
from repro_runner.lab import Progress

T = TypeVar("T")
# GitHub asks for a second between writes, which also keeps under its 80 a minute, and allows 500 an hour.
_SECONDS_BETWEEN_WRITES = 1
_WRITES_AN_HOUR = 500
_HOUR = 3600
# A longer wait is for the hourly allowance, and a person would rather know.
_LONGEST_WAIT_SECONDS = 300
_WAITS = 3


class WritePacer:
    """Called before each request."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._writes: deque[float] = deque(maxlen=_WRITES_AN_HOUR)

    def __call__(self, method: str) -> None:
        if method == "GET":
            return
        now = due = time.monotonic()
        if self._writes:
            due = self._writes[-1] + _SECONDS_BETWEEN_WRITES
        if len(self._writes) == _WRITES_AN_HOUR and self._writes[0] + _HOUR > due:
            due = self._writes[0] + _HOUR
            if due - now >= 60:
                self._progress(f"Waiting {(due - now) / 60:.0f} min: GitHub allows {_WRITES_AN_HOUR} writes an hour")
        time.sleep(max(0.0, due - now))
        self._writes.append(time.monotonic())


def paced(github: GitHub, pacer: WritePacer) -> GitHub:
    """The same account, with its writes spaced out."""
    old = github.transport
    return GitHub(Transport(old.api_url, old.credentials, old.advice, pacer))


def patiently(action: Callable[[], T], progress: Progress) -> T:
    """Waits out a short rate limit. The action must be safe to do again."""
    for waits in range(_WAITS):
        try:
            return action()
        except RateLimitedError as error:
            if error.retry_after > _LONGEST_WAIT_SECONDS:
                raise
            seconds = error.retry_after * 2**waits
            progress(f"Waiting {seconds:.0f} s for GitHub's rate limit")
            time.sleep(seconds)
    return action()
