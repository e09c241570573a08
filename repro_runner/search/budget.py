"""The time that a search may take."""

import time


class BudgetSpentError(Exception):
    """Raised by a callback to end a search early. The search returns what it knows."""


class Budget:
    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    @property
    def is_spent(self) -> bool:
        return time.monotonic() >= self._deadline

    def check(self) -> None:
        if self.is_spent:
            raise BudgetSpentError
