"""The time that a search may take."""

import time


class BudgetSpentError(Exception):
    """Raised by a callback to end a search early. The search returns what it knows."""


class Budget:
    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def check(self) -> None:
        if time.monotonic() >= self._deadline:
            raise BudgetSpentError
