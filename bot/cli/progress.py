"""Live progress, always on standard error."""

import sys
from typing import TYPE_CHECKING

from bot.cli.streams import complain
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

    def say(self, line: str) -> None:
        """A line that stays."""
        self.close()
        print(printable(line), file=sys.stderr)

    def ask(self, question: str) -> str:
        """The answer comes from standard input, so that a script can give it."""
        self.close()
        print(question, end=" ", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip()

    def close(self) -> None:
        """Takes the spinner down until the next step, so that something else can be printed."""
        if self._status is not None:
            self._status.stop()
            self._status, self._milestone = None, ""


class Complaints:
    """Faults that are named as they come, and stop nothing."""

    def __init__(self, progress: ProgressLine) -> None:
        self._progress = progress
        self.count = 0

    def add(self, message: str) -> None:
        self.count += 1
        self._progress.close()
        complain(message)


def roughly(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    minutes = round(seconds / 60)
    return f"about {minutes} min" if minutes < 90 else f"about {minutes / 60:.1f} h"
