"""Live progress, always on standard error."""

import sys
from typing import TYPE_CHECKING

from bot.comment.escaping import printable
from repro_runner.lab import Milestone

if TYPE_CHECKING:
    from rich.status import Status


class ProgressLine:
    """A spinner on a terminal. Elsewhere, a line for each step, or nothing."""

    def __init__(self, *, quiet_when_piped: bool) -> None:
        self._quiet_when_piped = quiet_when_piped
        self._status: Status | None = None
        self._milestone = ""

    def __call__(self, step: str) -> None:
        if not sys.stderr.isatty():
            if not self._quiet_when_piped:
                # One write, since runs report from several threads.
                sys.stderr.write(f"{printable(step)}\n")
            return
        from rich.console import Console
        from rich.text import Text

        if self._status is None:
            self._status = Console(stderr=True).status("")
            self._status.start()
        if isinstance(step, Milestone):
            self._milestone = f"{step}\n"
        self._status.update(Text(printable(self._milestone + ("" if isinstance(step, Milestone) else step)).strip()))

    def close(self) -> None:
        """Takes the spinner down until the next step, so that something else can be printed."""
        if self._status is not None:
            self._status.stop()
            self._status, self._milestone = None, ""
